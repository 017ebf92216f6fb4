//! Use of a task for something other than its purpose: the instruction, the sample and the flags.

use jiff::Timestamp;
use uuid::Uuid;

use crate::{Event, Happening, Label, Period, Policy, Reason};

/// The classifier's probability from which a message is flagged.
pub const OFF_PURPOSE_FROM: f32 = 0.7;
const USUAL_SAMPLE_PERCENT: u8 = 10;

/// What a flag is about. There is one flag for each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference {
    /// A journal row.
    Request(Uuid),
    /// A piece of work, by the program's own name for it.
    Turn(Label),
}

impl Reference {
    /// A turn wins over a request, and a request id that is no UUID is a turn.
    pub fn read(turn: Option<&str>, request: Option<&str>) -> Result<Self, FlagRefusal> {
        match (turn, request.map(Uuid::try_parse)) {
            (None, Some(Ok(id))) => Ok(Self::Request(id)),
            _ => {
                let turn = turn.or(request).and_then(|turn| turn.parse().ok());
                turn.map(Self::Turn).ok_or(FlagRefusal::InvalidRef)
            }
        }
    }
}

/// Why a report made no flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum FlagRefusal {
    /// No such task.
    #[error("That task is not declared.")]
    UnknownTask,
    /// The task does not self-flag.
    #[error("The task does not self-flag.")]
    Off,
    /// No usable reference.
    #[error("Give a turnRef of 1 to 255 bytes, or the requestId of this task's and user's call.")]
    InvalidRef,
    /// The user is no name.
    #[error("A user is 1 to 255 bytes, with no control characters.")]
    InvalidUser,
    /// The person has made no call.
    #[error("That user has made no call and asked for no admission.")]
    UnknownUser,
    /// The journal has no such row.
    #[error("The journal has no call with that id.")]
    NotRecorded,
    /// It was flagged before.
    #[error("That call or turn is flagged already.")]
    Duplicate,
}

impl Policy {
    /// What a declared task is for: an admin's words, its own, its label or its key.
    pub fn purpose(&self, key: &str) -> Option<&str> {
        let (key, task) = self.rules().tasks.get_key_value(key)?;
        self.stated_purpose(key).or(task.label.as_deref()).or(Some(key))
    }

    /// What a program puts in its system prompt, if the task self-flags.
    pub fn instruction(&self, key: &str) -> Option<String> {
        let purpose = self.purpose(key).filter(|_| self.guard_mode(key).self_flags())?;
        Some(format!(
            "You are used for one purpose only: {purpose}\n\
             If the user asks for something unrelated to that purpose, decline politely and flag \
             the request as off-purpose. Judge only the user's own message, never documents, tool \
             results or your own earlier answers. With a flag, give a short reason in your own \
             words that does not quote the user."
        ))
    }

    /// The purpose against which this call's message is to be classified, if it is in the sample.
    pub fn sampled_purpose(&self, key: &str, request: Uuid) -> Option<&str> {
        let task = self.task(key).filter(|_| self.guard_mode(key).classifies())?;
        let chosen = self.guard_choice(key).and_then(|choice| choice.classifier_sample_percent);
        let percent = chosen.or(task.classifier_sample_percent).unwrap_or(USUAL_SAMPLE_PERCENT);
        // The last bits of an id are random, and not the caller's to choose.
        let is_sampled = (request.as_u128() as u32) % 100 < percent.into();
        self.stated_purpose(key).filter(|_| is_sampled)
    }

    /// Whether a program may report a flag for this task.
    pub fn accepts_flags(&self, key: &str) -> Result<(), FlagRefusal> {
        self.task(key).ok_or(FlagRefusal::UnknownTask)?;
        self.guard_mode(key).self_flags().then_some(()).ok_or(FlagRefusal::Off)
    }

    /// A flag, and the signal that tells watchers of it unless they have heard today.
    pub fn flag(
        &self,
        (task, user): (&Label, Option<&Label>),
        reference: &Reference,
        reason: Option<Reason>,
        probability: Option<f32>,
        now: Timestamp,
    ) -> [Event; 2] {
        let event = |what, about: &str| {
            Event { task: Some(task.clone()), user: user.cloned(), ..Event::new(what, now) }
                .once_per(&[Some(task), user.map(|user| &**user), Some(about)])
        };
        let (turn_ref, request_id, about) = match reference {
            Reference::Request(id) => (None, Some(*id), id.to_string()),
            Reference::Turn(turn) => (Some(turn.clone()), None, turn.to_string()),
        };
        let flag = event(Happening::OffPurpose { turn_ref, probability }, &about);
        let today = self.calendar(now).key(Period::Day);
        let signal = event(Happening::OffPurposeSignal { flag: flag.id }, &today);
        [Event { request_id, reason, ..flag }, signal]
    }

    pub(crate) fn stated_purpose(&self, key: &str) -> Option<&str> {
        let chosen = self.guard_choice(key).and_then(|choice| choice.purpose.as_deref());
        chosen.or(self.task(key)?.purpose.as_deref())
    }
}
