//! What a job is, and what each kind may do.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use doorward_scan::Source;
use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;

use crate::Name;

/// What a job is for, which sets its caps and lifetime.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum JobKind {
    /// A long-lived program. It may do whatever it has no cap for.
    Service,
    /// The drafting of one agent. It may do only what it has a cap for.
    Draft,
    /// One run of an agent. It may do only what it has a cap for.
    Run,
}

impl JobKind {
    pub(super) fn usual_caps(self) -> BTreeMap<Meter, u32> {
        match self {
            Self::Service => BTreeMap::new(),
            Self::Draft => BTreeMap::from([
                (Meter::Search, 10),
                (Meter::Page, 60),
                (Meter::Registry, 60),
                (Meter::Description, 10),
                (Meter::Check, 10),
            ]),
            Self::Run => BTreeMap::from([(Meter::InputFile, 400)]),
        }
    }

    pub(super) fn usual_seconds(self) -> Option<NonZeroU32> {
        NonZeroU32::new(24 * 60 * 60).filter(|_| self != Self::Service)
    }
}

/// A kind of call that a cap counts: a search, a check, or a scan of one source.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Meter {
    /// Searches, with the scans of their results.
    Search,
    /// Checks of a package.
    Check,
    /// Scans of a description.
    Description,
    /// Scans of a search result that the job found for itself.
    SearchResult,
    /// Scans of a page.
    Page,
    /// Scans of a registry's listing.
    Registry,
    /// Scans of a file.
    InputFile,
}

impl From<Source> for Meter {
    fn from(source: Source) -> Self {
        match source {
            Source::Description => Self::Description,
            Source::SearchResult => Self::SearchResult,
            Source::Page => Self::Page,
            Source::Registry => Self::Registry,
            Source::InputFile => Self::InputFile,
        }
    }
}

/// A job to be made.
#[derive(Clone, Debug)]
pub struct NewJob {
    /// What it is for.
    pub kind: JobKind,
    /// What people call it.
    pub name: Option<Name>,
    /// Its lifetime, in place of the kind's.
    pub seconds: Option<NonZeroU32>,
    /// Caps that replace or add to the kind's.
    pub caps: BTreeMap<Meter, u32>,
}

impl From<JobKind> for NewJob {
    fn from(kind: JobKind) -> Self {
        Self { kind, name: None, seconds: None, caps: BTreeMap::new() }
    }
}

/// A job, without its credential.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Job {
    /// Names the job in commands and logs.
    pub id: Uuid,
    /// What it is for.
    pub kind: JobKind,
    /// What people call it.
    pub name: Option<Name>,
    /// Whether its credential works.
    pub state: JobState,
    /// When it was made.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created_at: Timestamp,
    /// When its credential stops working by itself.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub expires_at: Option<Timestamp>,
    /// Its caps, and how much of each is used.
    pub caps: BTreeMap<Meter, Cap>,
    /// What its answered calls have spent.
    pub spend: Spend,
}

/// Whether a job's credential works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum JobState {
    /// It does.
    Active,
    /// Its time ran out.
    Expired,
    /// Someone ended it.
    Ended,
}

/// A limit on one kind of call, over a job's whole life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Cap {
    /// The most calls.
    pub cap: u64,
    /// The calls so far.
    pub used: u64,
}

/// What one call, or all of a job's calls, spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Spend {
    /// Calls answered with a verdict.
    pub calls: u64,
    /// Requests made of the judge.
    pub requests: u64,
    /// Tokens that the judge read.
    pub input_tokens: u64,
    /// Texts and search results scanned.
    pub scanned: u64,
    /// Those that did not pass.
    pub withheld: u64,
    /// Searches that the provider answered.
    pub searches: u64,
}

/// The outcome of taking one call from a cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taken {
    /// The call may go ahead.
    Granted,
    /// All of the cap is used.
    UsedUp {
        /// The cap.
        cap: u64,
    },
    /// The job may not make such calls at all.
    NotAllowed,
}
