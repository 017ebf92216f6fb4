//! Finds the database, connects, and brings its schema up to date.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{AnyPool, AssertSqlSafe, Connection, Executor, SqlSafeStr};
use url::Url;

use crate::StoreError;

const MIGRATIONS: &[(&str, &str)] =
    &[("people and jobs", include_str!("../migrations/0001_people_and_jobs.sql"))];

/// With a write-ahead log, NORMAL loses nothing when the process is killed. A power cut can lose
/// the last moments but cannot damage the file.
const SQLITE_SETUP: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL";
const POSTGRES_SETUP: &str = "SET statement_timeout = '30s'";
const CONNECTION_WAIT: Duration = Duration::from_secs(5);

/// Where the records are.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum Location {
    /// An SQLite file, which is made if it is missing.
    Sqlite(PathBuf),
    /// A PostgreSQL URL, which may hold a password.
    Postgres(SecretString),
}

/// A text that names no database.
#[derive(Debug, thiserror::Error)]
#[error("a database URL must be postgres://user:password@host/name or sqlite:PATH")]
pub struct BadDatabaseUrl;

impl Location {
    /// The SQLite file in a data folder.
    pub fn in_folder(folder: &Path) -> Self {
        Self::Sqlite(folder.join("doorward.db"))
    }
}

impl FromStr for Location {
    type Err = BadDatabaseUrl;

    fn from_str(text: &str) -> Result<Self, BadDatabaseUrl> {
        let text = text.trim();
        match text.split_once(':') {
            Some(("postgres" | "postgresql", _)) if Url::parse(text).is_ok() => {
                Ok(Self::Postgres(text.into()))
            }
            Some(("sqlite", path)) => match path.strip_prefix("//").unwrap_or(path) {
                "" | ":memory:" => Err(BadDatabaseUrl),
                path if path.contains('?') => Err(BadDatabaseUrl),
                path => Ok(Self::Sqlite(path.into())),
            },
            _ => Err(BadDatabaseUrl),
        }
    }
}

impl TryFrom<String> for Location {
    type Error = BadDatabaseUrl;

    fn try_from(text: String) -> Result<Self, BadDatabaseUrl> {
        text.parse()
    }
}

/// An open database. It is cheap to clone.
#[derive(Clone)]
pub struct Store {
    pub(crate) reader: AnyPool,
    /// For SQLite a single connection, so that writers queue in order instead of polling a lock.
    pub(crate) writer: AnyPool,
}

impl Store {
    /// Connects and migrates. Several processes may do so at once.
    pub async fn open(location: &Location) -> Result<Self, StoreError> {
        sqlx::any::install_default_drivers();
        match location {
            Location::Sqlite(path) => {
                let owned = path.clone();
                let prepared = tokio::task::spawn_blocking(move || prepare_sqlite(&owned)).await;
                let (url, _lock) = (prepared.map_err(io::Error::other).flatten())
                    .map_err(|cause| StoreError::File { path: path.clone(), cause })?;
                let writer = connect(&url, 1, SQLITE_SETUP).await?;
                migrate(&writer).await?;
                Ok(Self { reader: connect(&url, 4, SQLITE_SETUP).await?, writer })
            }
            Location::Postgres(url) => {
                // A connection dies when the database restarts, and a fresh one must take over.
                let options = pool(16, POSTGRES_SETUP).test_before_acquire(true);
                let pool = options.connect(url.expose_secret()).await?;
                migrate(&pool).await?;
                Ok(Self { reader: pool.clone(), writer: pool })
            }
        }
    }

    /// Checks that the database answers.
    pub async fn ping(&self) -> Result<(), StoreError> {
        Ok(self.reader.acquire().await?.ping().await?)
    }

    /// Waits for work in progress, and disconnects.
    pub async fn close(&self) {
        self.reader.close().await;
        self.writer.close().await;
    }
}

async fn connect(url: &str, connections: u32, setup: &'static str) -> sqlx::Result<AnyPool> {
    pool(connections, setup).connect(url).await
}

fn pool(connections: u32, setup: &'static str) -> AnyPoolOptions {
    AnyPoolOptions::new()
        .max_connections(connections)
        .acquire_timeout(CONNECTION_WAIT)
        .test_before_acquire(false)
        .after_connect(move |connection, _| {
            Box::pin(async move { connection.execute(setup).await.map(drop) })
        })
}

async fn migrate(pool: &AnyPool) -> Result<(), StoreError> {
    let migrations = (1..).zip(MIGRATIONS).map(|(version, &(name, sql))| {
        // A checkout with CRLF line ends must not change the checksum.
        let sql = AssertSqlSafe(sql.replace("\r\n", "\n")).into_sql_str();
        Migration::new(version, name.into(), MigrationType::Simple, sql, false)
    });
    Ok(Migrator::with_migrations(migrations.collect()).run(pool).await?)
}

/// Makes the folder and the file, for their owner alone, and gives the file's URL. SQLite has no
/// lock for migrations, so this also takes one, which lasts until the returned file is dropped.
fn prepare_sqlite(path: &Path) -> io::Result<(String, File)> {
    let path = std::path::absolute(path)?;
    let (mut folder, mut file) = (fs::DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folder.mode(0o700);
        file.mode(0o600);
    }
    folder.recursive(true).create(path.parent().unwrap_or(&path))?;
    file.write(true).create(true);
    let lock = file.open(path.with_added_extension("migrating"))?;
    lock.lock()?;
    // Closing an existing database's file would drop this process's SQLite locks on it.
    if !path.try_exists()? {
        file.open(&path)?;
    }

    let path = path.to_str().ok_or_else(|| io::Error::other("the path is not UTF-8"))?;
    let escaped: String = url::form_urlencoded::byte_serialize(path.as_bytes()).collect();
    Ok((format!("sqlite:{}", escaped.replace('+', "%20")), lock))
}
