//! What can stop the keeper, a call, a flag or a change.

use std::io;
use std::path::PathBuf;

use doorward_guard::{Denied, FlagRefusal, Refusal};
use doorward_store::StoreError;

/// Why a [`Keeper`](crate::Keeper) did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// Settings contradict each other.
    #[error("{0}")]
    Settings(String),
    /// Counters are kept in memory, so two servers would each allow the whole of every limit.
    #[error("another server is using {}; stop it, or give this one its own --data-dir", .0.display())]
    InUse(PathBuf),
    /// The folder for calls that have yet to reach the database cannot be used.
    #[error("cannot use {}: {}", .0.display(), .1)]
    Spool(PathBuf, io::Error),
    /// The database failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The store is failing, or is too far behind. The cause has been logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("The database is unavailable, and no call is made that cannot be counted.")]
pub struct Unavailable;

impl From<StoreError> for Unavailable {
    fn from(error: StoreError) -> Self {
        tracing::error!(err = %error, "store.failed");
        Self
    }
}

/// Why a call or an admission may not go ahead.
#[derive(Debug)]
pub enum Stop {
    /// The guard refuses it.
    Refused {
        /// Why.
        refusal: Refusal,
        /// The seconds after which there should be room, if that is known.
        retry_after: Option<u64>,
    },
    /// It could not be checked.
    Unavailable,
}

/// Why a report made no flag.
#[derive(Debug)]
pub enum FlagError {
    /// The guard refuses it.
    Refused(FlagRefusal),
    /// It could not be recorded.
    Unavailable,
}

/// Why an admin's change was not made.
#[derive(Debug)]
pub enum ChangeError {
    /// The guard refuses it.
    Denied(Denied),
    /// It could not be recorded.
    Unavailable,
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused { refusal, retry_after: None }
    }
}

impl From<FlagRefusal> for FlagError {
    fn from(refusal: FlagRefusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Denied> for ChangeError {
    fn from(denied: Denied) -> Self {
        Self::Denied(denied)
    }
}

macro_rules! unavailable_when_the_store_fails {
    ($($error:ty),*) => {$(
        impl From<Unavailable> for $error {
            fn from(_: Unavailable) -> Self {
                Self::Unavailable
            }
        }

        impl From<StoreError> for $error {
            fn from(error: StoreError) -> Self {
                Unavailable::from(error).into()
            }
        }
    )*};
}

unavailable_when_the_store_fails!(Stop, FlagError, ChangeError);
