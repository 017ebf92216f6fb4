//! What can go wrong in the store.

use std::io;
use std::path::PathBuf;

use sqlx::migrate::MigrateError;

/// A failure of the store. It is safe to log, since no secret or scanned text reaches a query.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The data folder cannot be used.
    #[error("cannot use {}: {cause}", path.display())]
    File {
        /// The database file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A later release has changed the schema.
    #[error("the database was last used by a newer Doorward; upgrade this one")]
    FromNewerRelease,
    /// The schema could not be brought up to date.
    #[error("cannot update the database's schema: {0}")]
    Migration(MigrateError),
    /// The database failed or cannot be reached.
    #[error("the database failed: {0}")]
    Database(sqlx::Error),
    /// Another account has the name.
    #[error("an account with that name exists already")]
    NameTaken,
}

// Not `#[from]`: these errors print their causes, which a chain would then print again.
impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

impl From<MigrateError> for StoreError {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(_) => Self::FromNewerRelease,
            other => Self::Migration(other),
        }
    }
}
