//! A person shut out of a group of tasks, by another person. Nothing blocks automatically.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Actor, Denied, Event, Happening, Label, Policy, Reason};

/// A block. It is active until it is lifted, and the record stays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Block {
    /// Never changes.
    pub id: Uuid,
    /// The tasks that it closes.
    pub group: Label,
    /// To whom.
    pub user: Label,
    /// The task from which it was made.
    pub origin_task: Option<Label>,
    /// The flag or other event that led to it.
    pub origin_event: Option<Uuid>,
    /// Whether only managers see its reason.
    pub private: bool,
    /// Why.
    pub reason: Option<Reason>,
    /// The account that made it.
    pub blocked_by: Uuid,
    /// When.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub blocked_at: Timestamp,
    /// The account that lifted it.
    pub lifted_by: Option<Uuid>,
    /// When.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub lifted_at: Option<Timestamp>,
    /// Why.
    pub lift_note: Option<Reason>,
}

/// A request for a block.
#[derive(Clone, Debug)]
pub struct NewBlock<'a> {
    /// A task's key or a group's name.
    pub target: &'a str,
    /// Whom to block.
    pub user: &'a str,
    /// Why.
    pub reason: Option<&'a str>,
    /// What led to it. It is kept only if it concerns that person.
    pub origin: Option<&'a Event>,
}

impl Policy {
    /// Makes a block and its event. `owners` are the accounts of the Owners.
    pub fn block(
        &self,
        actor: &Actor,
        new: &NewBlock<'_>,
        owners: &[Uuid],
        now: Timestamp,
    ) -> Result<(Block, Event), Denied> {
        actor.may_manage()?;
        let tasks = &self.rules().tasks;
        let origin_task = tasks.get_key_value(new.target).map(|(key, _)| key.clone());
        let mut groups = tasks.keys().filter_map(|key| self.group_of(key));
        let group =
            self.group_of(new.target).or_else(|| groups.find(|name| &***name == new.target));
        let group = group.ok_or(Denied::UnknownTask)?.clone();
        let user: Label = new.user.parse().map_err(|_| Denied::InvalidUser)?;
        self.spare_owners(actor, &user, owners)?;

        let origin = new.origin.filter(|event| event.user.as_ref() == Some(&user));
        let block = Block {
            id: Uuid::now_v7(),
            private: self.is_private(&group),
            group: group.clone(),
            user,
            origin_task,
            origin_event: origin.map(|event| event.id),
            reason: new.reason.and_then(Reason::new),
            blocked_by: actor.account,
            blocked_at: now,
            lifted_by: None,
            lifted_at: None,
            lift_note: None,
        };
        let event = block.event(Happening::Blocked { group, block: block.id }, actor, now);
        Ok((block, event))
    }

    /// Lifts a block, and makes the event.
    pub fn lift(
        &self,
        actor: &Actor,
        block: Block,
        note: Option<&str>,
        owners: &[Uuid],
        now: Timestamp,
    ) -> Result<(Block, Event), Denied> {
        if block.lifted_at.is_some() {
            return Err(Denied::NotBlocked);
        }
        actor.may_manage()?;
        self.spare_owners(actor, &block.user, owners)?;
        if actor.may_own().is_err() && self.user_of(actor.account) == Some(&block.user) {
            return Err(Denied::OwnBlock);
        }
        let what = Happening::Unblocked { group: block.group.clone(), block: block.id };
        let event = block.event(what, actor, now);
        let (lifted_by, lift_note) = (Some(actor.account), note.and_then(Reason::new));
        Ok((Block { lifted_by, lifted_at: Some(now), lift_note, ..block }, event))
    }

    fn spare_owners(&self, actor: &Actor, user: &Label, owners: &[Uuid]) -> Result<(), Denied> {
        let is_owner = owners.iter().any(|&owner| self.user_of(owner) == Some(user));
        if is_owner { actor.may_own() } else { Ok(()) }
    }
}

impl Block {
    fn event(&self, what: Happening, actor: &Actor, now: Timestamp) -> Event {
        let (task, user) = (self.origin_task.clone(), Some(self.user.clone()));
        Event { task, user, actor: Some(actor.account), ..Event::new(what, now) }
    }
}
