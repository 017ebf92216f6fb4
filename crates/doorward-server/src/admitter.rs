//! How jobs are let in.

use std::any::Any;
use std::error::Error;

use async_trait::async_trait;
use doorward_scan::Source;
use doorward_store::Spend;

use crate::Problem;

/// A failure of an [`Admitter`] itself. It is logged, so it must not hold the credential.
pub type AdmitterError = Box<dyn Error + Send + Sync>;

/// Knows the jobs, and keeps their caps.
///
/// A call is identified, and then admitted if its body is valid. An admitted call is followed by
/// `release` if it did no work, by `record` if it got a verdict, and by neither if the search
/// provider failed it. All of that happens even if the client leaves.
#[async_trait]
pub trait Admitter: Send + Sync {
    /// Names the job that `credential` belongs to, if it may still make calls.
    async fn identify(&self, credential: &str) -> Result<Option<JobPass>, AdmitterError>;

    /// Takes `call` from the job's caps, or refuses it in the admitter's own status and words.
    /// Calls arrive in parallel, so test and count in one step.
    async fn admit(&self, job: &JobPass, call: Call) -> Result<Result<(), Problem>, AdmitterError>;

    /// Gives back what `admit` took.
    async fn release(&self, job: &JobPass, call: Call) -> Result<(), AdmitterError>;

    /// Hears what the call spent.
    async fn record(&self, job: &JobPass, call: Call, spend: Spend) -> Result<(), AdmitterError>;
}

/// A job that an [`Admitter`] has recognised, for the length of one call.
pub struct JobPass {
    /// Names the job in logs and in its budget of calls a minute.
    pub id: String,
    /// Whether it is a long-lived service, whose scans on the built-in judge have no such budget.
    pub is_service: bool,
    /// Whatever the admitter looked up and will need again.
    pub details: Box<dyn Any + Send + Sync>,
}

/// What a job asks for. An admitter never sees the text or the query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Call {
    /// A scan.
    Scan {
        /// Where the text came from.
        source: Source,
        /// Its length.
        bytes: usize,
    },
    /// A search.
    Search {
        /// The most results, 1 to 10.
        count: usize,
    },
}

impl Call {
    /// The operation's name in logs and metrics.
    pub fn op(self) -> &'static str {
        match self {
            Self::Scan { .. } => "scan",
            Self::Search { .. } => "search",
        }
    }

    /// The source of what is scanned.
    pub fn source(self) -> Source {
        match self {
            Self::Scan { source, .. } => source,
            Self::Search { .. } => Source::SearchResult,
        }
    }
}
