//! A task's limits and the site's budget, as people write them. Zero allows nothing, and an amount
//! that is absent is no cap.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Money, Period};

/// Whose calls a task's limit counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    /// All the task's.
    Task,
    /// One person's in the task.
    User,
}

/// What a limit counts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Unit {
    /// Cost.
    Money,
    /// Calls.
    Requests,
    /// Input and output together.
    Tokens,
}

/// An amount of some [`Unit`], for people to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(untagged)]
pub enum Quantity {
    /// Requests or tokens.
    Count(u64),
    /// Money.
    Dollars(Money),
}

impl Unit {
    /// `amount` of this unit.
    pub fn quantity(self, amount: u64) -> Quantity {
        match self {
            Self::Money => Quantity::Dollars(Money(amount)),
            Self::Requests | Self::Tokens => Quantity::Count(amount),
        }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => count.fmt(formatter),
            Self::Dollars(money) => money.fmt(formatter),
        }
    }
}

/// An amount for each period.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ByPeriod<T> {
    /// For a day.
    pub day: Option<T>,
    /// For a month.
    pub month: Option<T>,
}

impl<T: Copy> ByPeriod<T> {
    fn get(&self, period: Period) -> Option<T> {
        match period {
            Period::Day => self.day,
            Period::Month => self.month,
        }
    }
}

/// The six amounts of one scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Amounts {
    /// In dollars.
    #[cfg_attr(feature = "openapi", schema(value_type = ByPeriod<f64>))]
    pub money: ByPeriod<Money>,
    /// In calls.
    pub requests: ByPeriod<u64>,
    /// In tokens.
    pub tokens: ByPeriod<u64>,
}

impl Amounts {
    /// One amount; money is in millionths.
    pub fn get(&self, unit: Unit, period: Period) -> Option<u64> {
        match unit {
            Unit::Money => self.money.get(period).map(|money| money.0),
            Unit::Requests => self.requests.get(period),
            Unit::Tokens => self.tokens.get(period),
        }
    }

    /// Whether it sets none.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A task's limits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = TaskLimits))]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// For all its calls together.
    pub task: Amounts,
    /// For each person's.
    pub user: Amounts,
}

/// One of the budget's caps, in the order in which they are checked.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BudgetScope {
    /// All money in the last 24 hours.
    Global,
    /// All money this month.
    GlobalMonth,
    /// One endpoint's money in the last 24 hours.
    Endpoint,
    /// One person's money in the last 24 hours.
    User,
    /// One person's calls in the last 24 hours.
    UserCalls,
}

/// Caps on the whole site, whatever the task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// Dollars in any 24 hours.
    pub daily: Option<Money>,
    /// Dollars in a calendar month.
    pub monthly: Option<Money>,
    /// Dollars for each endpoint in any 24 hours.
    pub daily_per_endpoint: Option<Money>,
    /// Dollars for each person in any 24 hours.
    pub daily_per_user: Option<Money>,
    /// Calls for each person in any 24 hours.
    pub daily_calls_per_user: Option<u64>,
    /// The share of a cap at which the log warns; 80 unless given.
    pub warn_percent: Option<u8>,
}
