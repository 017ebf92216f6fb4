//! The counters: whose they are, and what one call adds to which.

use std::ops::{AddAssign, SubAssign};

use serde::{Deserialize, Serialize};

use crate::{Label, Money, Span, Unit};

/// An amount in every unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Tally {
    /// Cost.
    pub money: Money,
    /// Calls.
    pub requests: u64,
    /// Input and output.
    pub tokens: u64,
}

impl Tally {
    /// The amount in one unit; money is in millionths.
    pub fn get(&self, unit: Unit) -> u64 {
        match unit {
            Unit::Money => self.money.0,
            Unit::Requests => self.requests,
            Unit::Tokens => self.tokens,
        }
    }

    fn combine(&mut self, other: Self, with: fn(u64, u64) -> u64) {
        self.money.0 = with(self.money.0, other.money.0);
        self.requests = with(self.requests, other.requests);
        self.tokens = with(self.tokens, other.tokens);
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.combine(other, u64::saturating_add);
    }
}

impl SubAssign for Tally {
    fn sub_assign(&mut self, other: Self) {
        self.combine(other, u64::saturating_sub);
    }
}

/// Whose use is counted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Account {
    /// Everyone's.
    Site,
    /// One endpoint's.
    Endpoint(Label),
    /// One task's.
    Task(Label),
    /// One person's, in all tasks.
    User(Label),
    /// In one task, one person's.
    TaskUser(Label, Label),
}

impl Account {
    /// Every account that a call is counted in. Whether any limit is set makes no difference, so
    /// that one set at noon knows about the morning.
    pub fn all_of(
        endpoint: Option<&Label>,
        task: Option<&Label>,
        user: Option<&Label>,
    ) -> impl Iterator<Item = Self> + use<> {
        let accounts = [
            Some(Self::Site),
            endpoint.cloned().map(Self::Endpoint),
            task.cloned().map(Self::Task),
            user.cloned().map(Self::User),
            task.zip(user).map(|(task, user)| Self::TaskUser(task.clone(), user.clone())),
        ];
        accounts.into_iter().flatten()
    }

    /// The account that a task's limits count: the task's own, or a person's in it.
    pub fn in_task(task: &Label, user: Option<&Label>) -> Self {
        user.map_or_else(
            || Self::Task(task.clone()),
            |user| Self::TaskUser(task.clone(), user.clone()),
        )
    }

    /// The spans over which some cap may add this account up.
    pub fn spans(&self) -> &'static [Span] {
        match self {
            Self::Site => &[Span::Month, Span::Trailing],
            Self::Endpoint(_) | Self::User(_) => &[Span::Trailing],
            Self::Task(_) | Self::TaskUser(..) => &[Span::Day, Span::Month],
        }
    }

    /// Its endpoint, if it has one.
    pub fn endpoint(&self) -> Option<&Label> {
        if let Self::Endpoint(endpoint) = self { Some(endpoint) } else { None }
    }

    /// Its task, if it has one.
    pub fn task(&self) -> Option<&Label> {
        if let Self::Task(task) | Self::TaskUser(task, _) = self { Some(task) } else { None }
    }

    /// Its person, if it has one.
    pub fn user(&self) -> Option<&Label> {
        if let Self::User(user) | Self::TaskUser(_, user) = self { Some(user) } else { None }
    }
}

/// Use in one bucket of an account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Posting {
    /// What kind of bucket.
    pub span: Span,
    /// Which one: see [`Span`].
    pub bucket: i64,
    /// How much.
    pub tally: Tally,
}
