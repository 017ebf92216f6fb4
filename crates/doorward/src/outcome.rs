//! How a command ended, and the exit code that says so.

use std::process::ExitCode;

use doorward_scan::Verdict;

/// In rising order of precedence: a run over several inputs ends with the highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Pass,
    NotScanned,
    Withheld,
    /// Wrong use, or an input that could not be read.
    Failed,
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Withheld => Self::Withheld,
            Verdict::NotScanned => Self::NotScanned,
        }
    }
}

impl From<Outcome> for ExitCode {
    fn from(outcome: Outcome) -> Self {
        Self::from(match outcome {
            Outcome::Pass => 0,
            Outcome::Withheld => 1,
            Outcome::Failed => 2,
            Outcome::NotScanned => 3,
        })
    }
}
