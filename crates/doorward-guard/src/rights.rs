//! Who may change the guard, and who may read a private task's reasons.

use uuid::Uuid;

use crate::{Block, Event, Label, Policy};

/// An account's standing. Each may do all that the one before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Reads (the `ai` permission).
    Viewer,
    /// Also changes the guard (`ai.manage`).
    Manager,
    /// Also blocks Owners, and lifts any block.
    Owner,
}

/// An account, with its rank at this moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Actor {
    /// Its id.
    pub account: Uuid,
    /// Its rank.
    pub rank: Rank,
}

/// Why a change was not made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Denied {
    #[error("Changing the guard needs the role of manager or above.")]
    Forbidden,
    #[error("Only an Owner may do that.")]
    OwnerOnly,
    #[error("A manager cannot lift their own block.")]
    OwnBlock,
    #[error("No declared task or block group has that name.")]
    UnknownTask,
    #[error("No endpoint has that name.")]
    UnknownEndpoint,
    #[error("No account has that id.")]
    UnknownAccount,
    #[error("A user is 1 to 255 bytes, with no control characters.")]
    InvalidUser,
    #[error("That user has made no call and asked for no admission.")]
    UnknownUser,
    #[error("That user is blocked from that group already.")]
    AlreadyBlocked,
    #[error("No block has that id.")]
    NotFound,
    #[error("That block has been lifted already.")]
    NotBlocked,
    #[error("This task is declared with user_limits = false.")]
    UserLimitsOff,
    #[error("A percentage must be from 1 to 100.")]
    InvalidPercent,
    #[error("A classifier mode needs the task to have a purpose.")]
    InvalidMode,
    #[error("A purpose is at most 500 characters.")]
    InvalidPurpose,
    #[error("json is not a hard capability, so it cannot be declared here.")]
    InvalidCapability,
}

impl Actor {
    /// Whether they may change the guard.
    pub fn may_manage(&self) -> Result<(), Denied> {
        (self.rank >= Rank::Manager).then_some(()).ok_or(Denied::Forbidden)
    }

    /// Whether they may do what is kept for Owners.
    pub fn may_own(&self) -> Result<(), Denied> {
        self.may_manage()?;
        (self.rank == Rank::Owner).then_some(()).ok_or(Denied::OwnerOnly)
    }
}

impl Policy {
    /// An event as `actor` may see it. A task that is no longer declared may have been private.
    pub fn event_for(&self, actor: &Actor, event: Event) -> Event {
        let is_private = |key| self.task(key).is_none_or(|task| task.private);
        let hides = actor.may_manage().is_err() && event.task.as_deref().is_some_and(is_private);
        if hides { event.as_notice() } else { event }
    }

    /// The tasks whose journal rows `actor` may not see. A flag's person and time lead to its row,
    /// so a private task's rows are all hidden.
    pub fn tasks_hidden_from(&self, actor: &Actor) -> Vec<Label> {
        let tasks = self.rules().tasks.iter();
        let hidden = tasks.filter(|(_, task)| task.private && actor.may_manage().is_err());
        hidden.map(|(key, _)| key.clone()).collect()
    }

    /// A block as `actor` may see it.
    pub fn block_for(&self, actor: &Actor, block: Block) -> Block {
        match actor.may_manage().is_err() && (block.private || self.is_private(&block.group)) {
            true => Block { reason: None, lift_note: None, origin_event: None, ..block },
            false => block,
        }
    }

    /// Whether any task of a group is private.
    pub(crate) fn is_private(&self, group: &str) -> bool {
        let mut private = self.rules().tasks.iter().filter(|(_, task)| task.private);
        private.any(|(key, _)| self.group_of(key).is_some_and(|own| &**own == group))
    }
}
