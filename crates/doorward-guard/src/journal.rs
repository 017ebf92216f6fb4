//! The record of one call. It holds names and numbers, never a prompt or an answer.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Account, Label, Money, Needs, Tally, Usage, Verb};

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = CallStatus))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// The whole answer came.
    Success,
    /// It was refused, failed, or was cut short.
    Error,
    /// The provider took too long.
    Timeout,
}

/// Some parts of a call that were of one kind, and met one fate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Note {
    /// What they were, such as `tool_result` or `image`.
    pub part: Cow<'static, str>,
    /// `pass`, `withheld`, `not_scanned`, or `unscannable` for what is not text or not in sight.
    pub verdict: Cow<'static, str>,
    /// How many.
    pub count: u32,
}

/// One row of the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = JournalEntry))]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// The call's `X-Doorward-Request-Id`.
    pub id: Uuid,
    /// When it was checked.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub at: Timestamp,
    /// What it asked for.
    pub verb: Verb,
    /// How it ended.
    pub status: Status,
    /// The application key that made it.
    pub key: Option<Uuid>,
    /// Where it went.
    pub endpoint: Option<Label>,
    /// The model that was sent, or the fallback that answered.
    pub model: Option<Label>,
    /// Its task.
    pub task: Option<Label>,
    /// Its person.
    pub user: Option<Label>,
    /// The part of the application that made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Label>,
    /// The turn of the admission that it carried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn_ref: Option<Label>,
    /// Why it did not succeed, as a fixed word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Cow<'static, str>>,
    /// Whether the guard or the scan refused it.
    pub refused: bool,
    /// Whether it counts toward limits and the budget, as all does that the provider may bill.
    pub counted: bool,
    /// Whether the usage is our estimate, since the provider gave none or only a part.
    pub estimated: bool,
    /// What it used.
    pub usage: Usage,
    /// What it cost, if the price is known.
    pub cost: Option<Money>,
    /// From the check to the end of the answer.
    pub latency_ms: u32,
    /// The provider's HTTP status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_status: Option<u16>,
    /// The soft needs that the model lacks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guard_warnings: Needs,
    /// The parameters that were left out of the request, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stripped_params: Vec<Cow<'static, str>>,
    /// The parameters that were added to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub added_params: Vec<Cow<'static, str>>,
    /// What became of its outside text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scan: Vec<Note>,
    /// Whether the scan only observed, so that parts which did not pass reached the model.
    #[serde(default, skip_serializing_if = "is_default")]
    pub observed: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Entry {
    /// The row of a call that has got nowhere yet.
    pub fn new(id: Uuid, at: Timestamp, verb: Verb) -> Self {
        Self {
            id,
            at,
            verb,
            status: Status::Error,
            key: None,
            endpoint: None,
            model: None,
            task: None,
            user: None,
            source: None,
            turn_ref: None,
            error: None,
            refused: false,
            counted: false,
            estimated: false,
            usage: Usage::default(),
            cost: None,
            latency_ms: 0,
            provider_status: None,
            guard_warnings: Needs::default(),
            stripped_params: Vec::new(),
            added_params: Vec::new(),
            scan: Vec::new(),
            observed: false,
        }
    }

    /// What it adds to each of its [`accounts`](Self::accounts).
    pub fn tally(&self) -> Tally {
        let money = self.cost.unwrap_or_default();
        let tally = Tally { money, requests: 1, tokens: self.usage.total_tokens() };
        if self.counted { tally } else { Tally::default() }
    }

    /// The accounts that it is counted in.
    pub fn accounts(&self) -> impl Iterator<Item = Account> + use<> {
        Account::all_of(self.endpoint.as_ref(), self.task.as_ref(), self.user.as_ref())
    }

    /// Adds `count` parts to the scan's notes.
    pub fn note(&mut self, part: &'static str, verdict: &'static str, count: u32) {
        match self.scan.iter_mut().find(|note| note.part == part && note.verdict == verdict) {
            Some(note) => note.count += count,
            None => self.scan.push(Note { part: part.into(), verdict: verdict.into(), count }),
        }
    }
}
