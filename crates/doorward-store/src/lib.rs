//! Doorward's records: accounts and their sessions, application keys, and jobs.
//!
//! A [`Store`] is one SQLite file or a PostgreSQL database, behind the same SQL. It keeps digests
//! of secrets, never the secrets, and never any text that was scanned. Methods that depend on the
//! time are given it.

mod accounts;
mod columns;
mod error;
mod jobs;
mod keys;
mod name;
mod open;
mod password;
mod secret;

pub use accounts::{Account, Role, Session};
pub use error::StoreError;
pub use jobs::{Cap, Job, JobKind, JobState, Meter, NewJob, Spend, Taken};
pub use keys::Key;
pub use name::{BadName, Name};
pub use open::{BadDatabaseUrl, Location, Store};
pub use password::{BadPassword, PasswordHash};
pub use secret::SecretKind;

/// A stretch of a list that runs from newest to oldest.
#[derive(Clone, Copy, Debug)]
pub struct Page {
    /// The last id of the stretch before, if there was one.
    pub before: Option<uuid::Uuid>,
    /// The most records wanted.
    pub limit: u16,
}

impl Page {
    fn upper_id(self) -> String {
        self.before.unwrap_or(uuid::Uuid::max()).to_string()
    }
}
