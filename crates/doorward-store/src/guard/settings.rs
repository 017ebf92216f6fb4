//! What admins have done: settings and blocks, each written with its line in the activity log.

use doorward_guard::{Activity, Block, Change, Label, Setting};
use jiff::Timestamp;
use sqlx::{AnyConnection, query};
use uuid::Uuid;

use super::events::{Telling, tell};
use super::statement::{json, newest, records};
use crate::columns::Columns;
use crate::{Page, Store, StoreError};

impl Store {
    /// Makes a change, with its event if it has one.
    pub async fn change_guard(
        &self,
        change: &Change,
        telling: Option<&Telling>,
    ) -> Result<(), StoreError> {
        let mut transaction = self.writer.begin().await?;
        let name = change.setting.key();
        let write = match change.setting.is_blank() {
            true => query("DELETE FROM guard_settings WHERE name = $1").bind(name),
            false => query(
                "INSERT INTO guard_settings (name, record) VALUES ($1, $2)
                 ON CONFLICT (name) DO UPDATE SET record = excluded.record",
            )
            .bind(name)
            .bind(json(&change.setting)),
        };
        write.execute(&mut *transaction).await?;
        for line in &change.activity {
            log(&mut transaction, line).await?;
        }
        if let Some(telling) = telling {
            tell(&mut transaction, telling).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Everything that admins have set.
    pub async fn guard_settings(&self) -> Result<Vec<Setting>, StoreError> {
        records(&query("SELECT record FROM guard_settings").fetch_all(&self.reader).await?)
    }

    /// Makes or lifts a block, and says whether that changed anything. A person has one active
    /// block in a group at most, and a block is lifted once.
    pub async fn save_block(&self, block: &Block, telling: &Telling) -> Result<bool, StoreError> {
        let write = match block.lifted_at.map(Timestamp::as_millisecond) {
            None => query(
                "INSERT INTO blocks (block_group, person, record, id) VALUES ($1, $2, $3, $4)
                 ON CONFLICT DO NOTHING",
            )
            .bind(&*block.group)
            .bind(&*block.user),
            Some(lifted_at) => query(
                "UPDATE blocks SET lifted_at = $1, record = $2 WHERE id = $3 AND lifted_at IS NULL",
            )
            .bind(lifted_at),
        };
        let mut transaction = self.writer.begin().await?;
        let done =
            write.bind(json(block)).bind(block.id.to_string()).execute(&mut *transaction).await?;
        let has_changed = done.rows_affected() == 1 && tell(&mut transaction, telling).await?;
        transaction.commit().await?;
        Ok(has_changed)
    }

    /// One block.
    pub async fn block(&self, id: Uuid) -> Result<Option<Block>, StoreError> {
        let find = query("SELECT record FROM blocks WHERE id = $1").bind(id.to_string());
        Ok(records(&find.fetch_all(&self.reader).await?)?.pop())
    }

    /// Blocks, newest first: all of them, or only the active ones.
    pub async fn blocks(
        &self,
        user: Option<&str>,
        only_active: bool,
        page: Page,
    ) -> Result<Vec<Block>, StoreError> {
        let condition = if only_active { "lifted_at IS NULL" } else { "TRUE" };
        newest(&self.reader, ["blocks", condition], &[("person", user)], page).await
    }

    /// The group and the person of every active block.
    pub async fn blocked(&self) -> Result<Vec<(Label, Label)>, StoreError> {
        let list = query("SELECT block_group, person FROM blocks WHERE lifted_at IS NULL");
        let rows = list.fetch_all(&self.reader).await?;
        rows.iter().map(|row| Ok((row.parsed("block_group")?, row.parsed("person")?))).collect()
    }

    /// The activity log, newest first.
    pub async fn activity(&self, page: Page) -> Result<Vec<Activity>, StoreError> {
        newest(&self.reader, ["activity", "TRUE"], &[], page).await
    }
}

pub(super) async fn log(connection: &mut AnyConnection, line: &Activity) -> sqlx::Result<()> {
    let insert = query("INSERT INTO activity (id, record) VALUES ($1, $2)");
    insert.bind(line.id.to_string()).bind(json(line)).execute(connection).await.map(drop)
}
