//! Catalogues as last fetched, and which endpoints fitted which tasks by them.

use std::collections::{BTreeMap, BTreeSet};

use doorward_guard::{Facts, Label};
use jiff::Timestamp;
use sqlx::query;

use super::statement::{insert_all, json};
use crate::columns::Columns;
use crate::{Store, StoreError};

type Catalogue = BTreeMap<Label, Facts>;

impl Store {
    /// Keeps a catalogue in place of the last one from its source.
    pub async fn save_catalogue(
        &self,
        source: &str,
        catalogue: &Catalogue,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let save = query(
            "INSERT INTO catalogues (source, fetched_at, record) VALUES ($1, $2, $3)
             ON CONFLICT (source) DO UPDATE
             SET fetched_at = excluded.fetched_at, record = excluded.record",
        );
        let save = save.bind(source).bind(now.as_millisecond()).bind(json(catalogue));
        Ok(save.execute(&self.writer).await.map(drop)?)
    }

    /// A source's catalogue, and when it was fetched.
    pub async fn catalogue(
        &self,
        source: &str,
    ) -> Result<Option<(Catalogue, Timestamp)>, StoreError> {
        let find =
            query("SELECT record, fetched_at FROM catalogues WHERE source = $1").bind(source);
        let Some(row) = find.fetch_optional(&self.reader).await? else { return Ok(None) };
        Ok(Some((row.record()?, row.time("fetched_at")?)))
    }

    /// The tasks and endpoints that fitted each other when last looked at.
    pub async fn fitting(&self) -> Result<BTreeSet<(Label, Label)>, StoreError> {
        let rows = query("SELECT task, endpoint FROM fitting").fetch_all(&self.reader).await?;
        rows.iter().map(|row| Ok((row.parsed("task")?, row.parsed("endpoint")?))).collect()
    }

    /// Replaces them.
    pub async fn set_fitting(&self, pairs: &BTreeSet<(Label, Label)>) -> Result<(), StoreError> {
        let mut transaction = self.writer.begin().await?;
        query("DELETE FROM fitting").execute(&mut *transaction).await?;
        let sql = ["INSERT INTO fitting (task, endpoint)", "ON CONFLICT DO NOTHING"];
        insert_all(&mut transaction, sql, &Vec::from_iter(pairs), |insert, (task, endpoint)| {
            insert.bind(&**task).bind(&**endpoint)
        })
        .await?;
        Ok(transaction.commit().await?)
    }
}
