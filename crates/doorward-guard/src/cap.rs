//! One limit or budget as it applies to a call, and how full it is.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Account, BudgetScope, Period, Scope, Span, Unit};

/// Which rule a [`Cap`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(untagged)]
pub enum Ceiling {
    /// A task's limit.
    Limit {
        /// Whose calls it counts.
        scope: Scope,
        /// Over what time.
        period: Period,
    },
    /// The site's budget.
    Budget {
        /// Which of its caps.
        #[serde(rename = "budget")]
        scope: BudgetScope,
    },
}

/// The most that one account may use in one span.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cap {
    /// Where it comes from.
    pub ceiling: Ceiling,
    /// Whose use.
    pub account: Account,
    /// Counted in what.
    pub unit: Unit,
    /// How much; money is in millionths.
    pub amount: u64,
    /// The share at which to warn.
    pub warn_percent: u8,
    /// When the account was last forgiven in this span, and how much it had used by then.
    pub forgiven: Option<(Timestamp, u64)>,
}

impl Cap {
    /// The time over which it counts.
    pub fn span(&self) -> Span {
        self.period().map_or(Span::Trailing, Span::from)
    }

    /// Its calendar window, unless it trails.
    pub fn period(&self) -> Option<Period> {
        match self.ceiling {
            Ceiling::Limit { period, .. } => Some(period),
            Ceiling::Budget { scope: BudgetScope::GlobalMonth } => Some(Period::Month),
            Ceiling::Budget { .. } => None,
        }
    }
}

/// How full a [`Cap`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// The cap.
    pub cap: Cap,
    /// What settled calls have used, since any forgiving.
    pub used: u64,
    /// What calls in flight hold.
    pub held: u64,
}

impl Reading {
    /// Whether another call must be refused.
    pub fn is_full(&self) -> bool {
        self.used.saturating_add(self.held) >= self.cap.amount
    }

    /// Whether there would be room if no call were in flight. Trying again soon may then work.
    pub fn is_only_held(&self) -> bool {
        self.used < self.cap.amount
    }

    /// Whether it is time to warn.
    pub fn is_near(&self) -> bool {
        let share = u128::from(self.cap.amount) * u128::from(self.cap.warn_percent);
        self.cap.amount > 0 && u128::from(self.used) * 100 >= share
    }
}

impl fmt::Display for Cap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = match self.ceiling {
            Ceiling::Limit { scope: Scope::Task, .. } => "task's limit",
            Ceiling::Limit { scope: Scope::User, .. } => "user's limit in this task",
            Ceiling::Budget { scope: BudgetScope::Endpoint } => "endpoint's budget",
            Ceiling::Budget { scope: BudgetScope::User | BudgetScope::UserCalls } => {
                "user's budget"
            }
            Ceiling::Budget { .. } => "site's budget",
        };
        write!(formatter, "{whose} of {}", self.unit.quantity(self.amount))?;
        if self.unit != Unit::Money {
            write!(formatter, " {}", self.unit)?;
        }
        match self.period() {
            Some(period) => write!(formatter, " a {period}"),
            None => formatter.write_str(" in 24 hours"),
        }
    }
}
