//! The keys by which applications are known.

use jiff::Timestamp;
use secrecy::SecretString;
use serde::Serialize;
use sqlx::any::AnyRow;
use sqlx::query;
use uuid::Uuid;

use crate::columns::{Columns, as_stored};
use crate::secret::digest;
use crate::{Name, Page, SecretKind, Store, StoreError};

/// An application key, without its secret.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Key {
    /// Names the key in commands and records.
    pub id: Uuid,
    /// What it is for.
    pub name: Name,
    /// When it was made.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created_at: Timestamp,
    /// When it stopped working.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub revoked_at: Option<Timestamp>,
}

impl Store {
    /// Makes a key. Its secret cannot be had again.
    pub async fn create_key(
        &self,
        name: Name,
        now: Timestamp,
    ) -> Result<(Key, SecretString), StoreError> {
        let (secret, digest) = SecretKind::Key.mint();
        let key = Key { id: Uuid::now_v7(), name, created_at: as_stored(now), revoked_at: None };
        query(
            "INSERT INTO application_keys (id, digest, name, created_at) VALUES ($1, $2, $3, $4)",
        )
        .bind(key.id.to_string())
        .bind(digest)
        .bind(key.name.as_str())
        .bind(now.as_millisecond())
        .execute(&self.writer)
        .await?;
        Ok((key, secret))
    }

    /// The key with this secret, unless it is revoked.
    pub async fn live_key(&self, secret: &str) -> Result<Option<Key>, StoreError> {
        let find = query("SELECT * FROM application_keys WHERE digest = $1 AND revoked_at IS NULL");
        let row = find.bind(digest(secret)).fetch_optional(&self.reader).await?;
        Ok(row.as_ref().map(key).transpose()?)
    }

    /// Keys, newest first.
    pub async fn keys(&self, page: Page) -> Result<Vec<Key>, StoreError> {
        let list = query("SELECT * FROM application_keys WHERE id < $1 ORDER BY id DESC LIMIT $2");
        let rows =
            list.bind(page.upper_id()).bind(i64::from(page.limit)).fetch_all(&self.reader).await?;
        Ok(rows.iter().map(key).collect::<Result<_, _>>()?)
    }

    /// Stops a key working, and says whether there is such a key.
    pub async fn revoke_key(&self, id: Uuid, now: Timestamp) -> Result<bool, StoreError> {
        let revoke = query(
            "UPDATE application_keys SET revoked_at = COALESCE(revoked_at, $1) WHERE id = $2",
        );
        let done =
            revoke.bind(now.as_millisecond()).bind(id.to_string()).execute(&self.writer).await?;
        Ok(done.rows_affected() == 1)
    }
}

fn key(row: &AnyRow) -> sqlx::Result<Key> {
    Ok(Key {
        id: row.parsed("id")?,
        name: row.parsed("name")?,
        created_at: row.time("created_at")?,
        revoked_at: row.time_or_null("revoked_at")?,
    })
}
