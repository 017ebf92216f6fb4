//! The people who run Doorward, and their sign-ins.

use jiff::{SignedDuration, Timestamp};
use secrecy::SecretString;
use serde::Serialize;
use sqlx::any::AnyRow;
use sqlx::{Row, query};
use uuid::Uuid;

use crate::columns::{Columns, as_stored};
use crate::secret::digest;
use crate::{Name, PasswordHash, SecretKind, Store, StoreError};

/// What a member of staff may do. Each role may do all that the one before it may.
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
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// Reads and scans, and changes nothing (the `ai` permission).
    Viewer,
    /// Also makes changes (`ai.manage`).
    Manager,
    /// Answers for the whole deployment.
    Owner,
}

/// A person who can sign in.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Account {
    /// Never changes.
    pub id: Uuid,
    /// What they sign in as, in any case.
    pub name: Name,
    /// With no role they are not staff, and may do nothing.
    pub role: Option<Role>,
    /// When the account was made.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created_at: Timestamp,
}

/// A new sign-in.
#[derive(Debug)]
pub struct Session {
    /// What the person's client presents. It cannot be had again.
    pub secret: SecretString,
}

impl Session {
    /// How long a sign-in lasts.
    pub const LIFETIME: SignedDuration = SignedDuration::from_hours(12);
}

impl Store {
    /// Makes an account.
    pub async fn create_account(
        &self,
        name: Name,
        role: Role,
        password: &PasswordHash,
        now: Timestamp,
    ) -> Result<Account, StoreError> {
        let account =
            Account { id: Uuid::now_v7(), name, role: Some(role), created_at: as_stored(now) };
        let done = query(
            "INSERT INTO accounts (id, name, folded_name, role, password_hash, created_at)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (folded_name) DO NOTHING",
        )
        .bind(account.id.to_string())
        .bind(account.name.as_str())
        .bind(account.name.folded())
        .bind(role.to_string())
        .bind(&password.0)
        .bind(now.as_millisecond())
        .execute(&self.writer)
        .await?;
        if done.rows_affected() == 1 { Ok(account) } else { Err(StoreError::NameTaken) }
    }

    /// Every account, oldest first.
    pub async fn accounts(&self) -> Result<Vec<Account>, StoreError> {
        let rows = query("SELECT * FROM accounts ORDER BY id").fetch_all(&self.reader).await?;
        Ok(rows.iter().map(account).collect::<Result<_, _>>()?)
    }

    /// The account with this name, and the hash to check its password against.
    pub async fn account_named(
        &self,
        name: &Name,
    ) -> Result<Option<(Account, PasswordHash)>, StoreError> {
        let find = query("SELECT * FROM accounts WHERE folded_name = $1").bind(name.folded());
        let Some(row) = find.fetch_optional(&self.reader).await? else { return Ok(None) };
        Ok(Some((account(&row)?, PasswordHash(row.try_get("password_hash")?))))
    }

    /// Changes a role, or takes it away. Open sessions follow at once.
    pub async fn set_role(&self, account: Uuid, role: Option<Role>) -> Result<(), StoreError> {
        query("UPDATE accounts SET role = $1 WHERE id = $2")
            .bind(role.map(|role| role.to_string()))
            .bind(account.to_string())
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Changes a password, and ends the account's sessions.
    pub async fn set_password(
        &self,
        account: Uuid,
        password: &PasswordHash,
    ) -> Result<(), StoreError> {
        let id = account.to_string();
        let mut transaction = self.writer.begin().await?;
        let change = query("UPDATE accounts SET password_hash = $1 WHERE id = $2");
        change.bind(&password.0).bind(&id).execute(&mut *transaction).await?;
        query("DELETE FROM sessions WHERE account_id = $1")
            .bind(&id)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }

    /// Signs an account in, unless its password has changed since `verified` was checked.
    pub async fn start_session(
        &self,
        account: Uuid,
        verified: &PasswordHash,
        now: Timestamp,
    ) -> Result<Option<Session>, StoreError> {
        let sweep = query("DELETE FROM sessions WHERE expires_at <= $1").bind(now.as_millisecond());
        sweep.execute(&self.writer).await?;
        let (secret, digest) = SecretKind::Session.mint();
        let done = query(
            "INSERT INTO sessions (digest, account_id, created_at, expires_at)
             SELECT $1, id, $2, $3 FROM accounts WHERE id = $4 AND password_hash = $5",
        )
        .bind(digest)
        .bind(now.as_millisecond())
        .bind((now + Session::LIFETIME).as_millisecond())
        .bind(account.to_string())
        .bind(&verified.0)
        .execute(&self.writer)
        .await?;
        Ok((done.rows_affected() == 1).then_some(Session { secret }))
    }

    /// The account that a live session belongs to, with its rights as they are now.
    pub async fn signed_in(
        &self,
        secret: &str,
        now: Timestamp,
    ) -> Result<Option<Account>, StoreError> {
        let find = query(
            "SELECT accounts.* FROM sessions JOIN accounts ON accounts.id = sessions.account_id
             WHERE digest = $1 AND expires_at > $2",
        );
        let find = find.bind(digest(secret)).bind(now.as_millisecond());
        Ok(find.fetch_optional(&self.reader).await?.as_ref().map(account).transpose()?)
    }

    /// Signs out.
    pub async fn end_session(&self, secret: &str) -> Result<(), StoreError> {
        query("DELETE FROM sessions WHERE digest = $1")
            .bind(digest(secret))
            .execute(&self.writer)
            .await?;
        Ok(())
    }
}

fn account(row: &AnyRow) -> sqlx::Result<Account> {
    Ok(Account {
        id: row.parsed("id")?,
        name: row.parsed("name")?,
        role: row.parsed_or_null("role")?,
        created_at: row.time("created_at")?,
    })
}
