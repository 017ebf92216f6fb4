//! Events, and the inboxes and webhooks through which people are told of them.

use doorward_guard::{Event, Label};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, query};
use uuid::Uuid;

use super::settings::log;
use super::statement::{json, newest, records};
use crate::columns::Columns;
use crate::{Page, Store, StoreError};

/// An event, and who is told if it is the first with its dedupe key.
#[derive(Debug)]
pub struct Telling {
    /// The event.
    pub event: Event,
    /// The accounts whose inboxes get it.
    pub accounts: Vec<Uuid>,
    /// The names of the webhooks that get it.
    pub webhooks: Vec<Label>,
}

/// Which events are wanted.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct EventFilter {
    /// Only this kind, such as `off_purpose` for flags.
    pub kind: Option<Label>,
    /// Only this task's.
    pub task: Option<Label>,
    /// Only this person's.
    pub user: Option<Label>,
}

/// An event in someone's inbox.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Notice {
    /// The event, with no reason.
    pub event: Event,
    /// It in a sentence.
    pub summary: String,
    /// Whether they have marked it as read.
    pub read: bool,
}

/// A webhook's event that has yet to be taken.
#[derive(Clone, Debug)]
pub struct Delivery {
    /// The event, with no reason.
    pub event: Event,
    /// How many attempts there have been.
    pub attempts: u32,
}

impl Store {
    /// Records events together. If the first has been recorded before, none is, and this says so.
    pub async fn add_events(&self, tellings: &[Telling]) -> Result<bool, StoreError> {
        let mut transaction = self.writer.begin().await?;
        for (index, telling) in tellings.iter().enumerate() {
            if !tell(&mut transaction, telling).await? && index == 0 {
                transaction.rollback().await?;
                return Ok(false);
            }
        }
        transaction.commit().await?;
        Ok(true)
    }

    /// One event.
    pub async fn event(&self, id: Uuid) -> Result<Option<Event>, StoreError> {
        let find = query("SELECT record FROM events WHERE id = $1").bind(id.to_string());
        Ok(records(&find.fetch_all(&self.reader).await?)?.pop())
    }

    /// Events, newest first, with their reasons.
    pub async fn events(&self, filter: &EventFilter, page: Page) -> Result<Vec<Event>, StoreError> {
        let EventFilter { kind, task, user } = filter;
        let values =
            [("kind", kind.as_deref()), ("task", task.as_deref()), ("person", user.as_deref())];
        newest(&self.reader, ["events", "TRUE"], &values, page).await
    }

    /// The events of which a person is to be told, newest first: all, or one task's.
    pub async fn notices_for(
        &self,
        user: &str,
        task: Option<&str>,
        page: Page,
    ) -> Result<Vec<Event>, StoreError> {
        let wanted = ["events", "tells_person = 1"];
        let values = [("person", Some(user)), ("task", task)];
        let events: Vec<Event> = newest(&self.reader, wanted, &values, page).await?;
        Ok(events.iter().map(Event::as_notice).collect())
    }

    /// An account's inbox, newest first.
    pub async fn inbox(&self, account: Uuid, page: Page) -> Result<Vec<Notice>, StoreError> {
        let list = query(
            "SELECT record, read_at FROM inbox JOIN events ON events.id = event_id
             WHERE account_id = $1 AND event_id < $2 ORDER BY event_id DESC LIMIT $3",
        );
        let list = list.bind(account.to_string()).bind(page.upper_id()).bind(i64::from(page.limit));
        let rows = list.fetch_all(&self.reader).await?;
        let notices = rows.iter().map(|row| {
            let (event, read) = (row.record::<Event>()?.as_notice(), row.time_or_null("read_at")?);
            Ok(Notice { summary: event.to_string(), event, read: read.is_some() })
        });
        notices.collect()
    }

    /// Marks an account's notices as read, up to and including the event `through`.
    pub async fn read_inbox(
        &self,
        account: Uuid,
        through: Uuid,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let mark = query(
            "UPDATE inbox SET read_at = $1 WHERE account_id = $2 AND event_id <= $3 AND read_at IS NULL",
        );
        let mark =
            mark.bind(now.as_millisecond()).bind(account.to_string()).bind(through.to_string());
        Ok(mark.execute(&self.writer).await.map(drop)?)
    }

    /// A webhook's delivery that has been due the longest.
    pub async fn due_delivery(
        &self,
        webhook: &str,
        now: Timestamp,
    ) -> Result<Option<Delivery>, StoreError> {
        let find = query(
            "SELECT record, attempts FROM deliveries JOIN events ON events.id = event_id
             WHERE webhook = $1 AND due_at <= $2 ORDER BY due_at, event_id LIMIT 1",
        );
        let row =
            find.bind(webhook).bind(now.as_millisecond()).fetch_optional(&self.reader).await?;
        let Some(row) = row else { return Ok(None) };
        let attempts = row.count("attempts")?.try_into().unwrap_or(u32::MAX);
        Ok(Some(Delivery { event: row.record::<Event>()?.as_notice(), attempts }))
    }

    /// Counts an attempt, and sets the time of the next. With none, the delivery is over.
    pub async fn attempted_delivery(
        &self,
        webhook: &str,
        event: Uuid,
        again_at: Option<Timestamp>,
    ) -> Result<(), StoreError> {
        let write = match again_at {
            None => query("DELETE FROM deliveries WHERE webhook = $1 AND event_id = $2"),
            Some(at) => query(
                "UPDATE deliveries SET attempts = attempts + 1, due_at = $1
                 WHERE webhook = $2 AND event_id = $3",
            )
            .bind(at.as_millisecond()),
        };
        Ok(write.bind(webhook).bind(event.to_string()).execute(&self.writer).await.map(drop)?)
    }
}

/// Only the insert that wins tells anyone.
pub(super) async fn tell(connection: &mut AnyConnection, telling: &Telling) -> sqlx::Result<bool> {
    let (event, id) = (&telling.event, telling.event.id.to_string());
    let done = query(
        "INSERT INTO events (id, kind, task, person, tells_person, dedupe_key, record)
         VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
    )
    .bind(&id)
    .bind(event.kind())
    .bind(event.task.as_deref())
    .bind(event.user.as_deref())
    .bind(i64::from(event.audience().user))
    .bind(event.dedupe_key.as_deref())
    .bind(json(event))
    .execute(&mut *connection)
    .await?;
    if done.rows_affected() == 0 {
        return Ok(false);
    }
    for account in &telling.accounts {
        let post = query("INSERT INTO inbox (account_id, event_id) VALUES ($1, $2)");
        post.bind(account.to_string()).bind(&id).execute(&mut *connection).await?;
    }
    for webhook in &telling.webhooks {
        let queue = query(
            "INSERT INTO deliveries (webhook, event_id, attempts, due_at) VALUES ($1, $2, 0, $3)",
        );
        let queue = queue.bind(&**webhook).bind(&id).bind(event.at.as_millisecond());
        queue.execute(&mut *connection).await?;
    }
    if let Some(line) = event.activity() {
        log(connection, &line).await?;
    }
    Ok(true)
}
