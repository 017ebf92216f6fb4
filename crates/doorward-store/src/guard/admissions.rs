//! Admissions, by the digests of their tokens.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use doorward_guard::Admission;
use secrecy::SecretString;
use sqlx::query;

use crate::columns::Columns;
use crate::secret::{digest, random};
use crate::{Store, StoreError};

impl Store {
    /// Keeps an admission, and gives its token. Its person is known from now on.
    pub async fn create_admission(
        &self,
        admission: &Admission,
    ) -> Result<SecretString, StoreError> {
        let token = URL_SAFE_NO_PAD.encode(random::<24>());
        let mut transaction = self.writer.begin().await?;
        query(
            "INSERT INTO admissions (digest, task, person, turn_ref, expires_at, calls_left)
             VALUES ($1, $2, $3, $4, $5, $6)",
        )
        .bind(digest(&token))
        .bind(&*admission.task)
        .bind(admission.user.as_deref())
        .bind(admission.turn_ref.as_deref())
        .bind(admission.expires_at.as_millisecond())
        .bind(i64::from(admission.calls_left))
        .execute(&mut *transaction)
        .await?;
        if let Some(user) = admission.user.as_deref() {
            let know = query("INSERT INTO people (person) VALUES ($1) ON CONFLICT DO NOTHING");
            know.bind(user).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(token.into())
    }

    /// The admission that has this token, valid or not.
    pub async fn admission(&self, token: &str) -> Result<Option<Admission>, StoreError> {
        let find = query("SELECT * FROM admissions WHERE digest = $1").bind(digest(token));
        let Some(row) = find.fetch_optional(&self.reader).await? else { return Ok(None) };
        Ok(Some(Admission {
            task: row.parsed("task")?,
            user: row.parsed_or_null("person")?,
            turn_ref: row.parsed_or_null("turn_ref")?,
            expires_at: row.time("expires_at")?,
            calls_left: row.count("calls_left")?.try_into().unwrap_or(u32::MAX),
        }))
    }

    /// Uses one of an admission's calls, and says whether one was left.
    pub async fn use_admission(&self, token: &str) -> Result<bool, StoreError> {
        let take = query(
            "UPDATE admissions SET calls_left = calls_left - 1 WHERE digest = $1 AND calls_left > 0",
        );
        Ok(take.bind(digest(token)).execute(&self.writer).await?.rows_affected() == 1)
    }
}
