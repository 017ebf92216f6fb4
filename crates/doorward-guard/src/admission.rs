//! Leave, asked once, for all the calls of one piece of work.

use std::num::NonZeroU32;

use jiff::{SignedDuration, Timestamp};

use crate::{Cap, Label, Policy, Refusal};

/// Lets calls skip blocks and the task's limits, so that work once begun can end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Admission {
    /// The only task that it is for.
    pub task: Label,
    /// The only person that it is for.
    pub user: Option<Label>,
    /// The program's name for the piece of work.
    pub turn_ref: Option<Label>,
    /// It is valid strictly before this.
    pub expires_at: Timestamp,
    /// How many more calls it covers.
    pub calls_left: u32,
}

impl Admission {
    /// Whether it is valid for this call.
    pub fn covers(&self, task: Option<&Label>, user: Option<&Label>, now: Timestamp) -> bool {
        Some(&self.task) == task
            && self.user.as_ref() == user
            && now < self.expires_at
            && self.calls_left > 0
    }
}

impl Policy {
    /// Checks the task and blocks. The admission may be given if the caps have room.
    pub fn plan_admission(
        &self,
        task: Option<&Label>,
        user: Option<Label>,
        turn_ref: Option<Label>,
        seconds: NonZeroU32,
        now: Timestamp,
    ) -> Result<(Admission, Vec<Cap>), Refusal> {
        let task = self.task_of(task)?.ok_or(Refusal::TaskRequired)?;
        let caps = self.entry_checks(Some(&task), user.as_ref(), false, &self.calendar(now))?;
        let most = &self.rules().guard;
        let lifetime = SignedDuration::from_secs(seconds.min(most.admission_seconds).get().into());
        let (expires_at, calls_left) = (now + lifetime, most.admission_calls.get());
        Ok((Admission { task, user, turn_ref, expires_at, calls_left }, caps))
    }
}
