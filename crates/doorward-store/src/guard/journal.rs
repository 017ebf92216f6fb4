//! The journal, which is written a group of calls at a time.

use std::collections::{BTreeMap, BTreeSet};

use doorward_guard::{Account, Entry, Label, Span, Status, Tally, Verb};
use jiff::SignedDuration;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sqlx::query;
use uuid::{Builder, Uuid};

use super::statement::{insert_all, newest_outside, records, signed};
use super::tallies;
use crate::columns::Columns;
use crate::{Page, Store, StoreError};

const HOUR: SignedDuration = SignedDuration::from_hours(1);

/// Calls that are written together, or not at all.
#[derive(Debug, Default)]
pub struct Group<'a> {
    /// Writing a group twice changes nothing, until a later one names it as its `previous`.
    pub id: Uuid,
    /// The group before, which will never be sent again.
    pub previous: Option<Uuid>,
    /// The calls that have ended, each with itself in JSON.
    pub entries: Vec<(&'a Entry, &'a str)>,
    /// The people who made any of the group's calls.
    pub people: BTreeSet<&'a str>,
    /// What the ended calls add to each bucket.
    pub sums: BTreeMap<(Account, Span, i64), Tally>,
    /// The calls that have begun and may never be heard of again, each with its JSON.
    pub opened: Vec<(Uuid, &'a str)>,
    /// The ones that were opened in earlier groups, and have ended.
    pub closed: Vec<Uuid>,
}

/// How a call ended, with refusals apart from other errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// The whole answer came.
    Success,
    /// It failed or was cut short.
    Error,
    /// The provider took too long.
    Timeout,
    /// The guard or the scan refused it.
    Refused,
}

impl From<&Entry> for Outcome {
    fn from(entry: &Entry) -> Self {
        match entry.status {
            _ if entry.refused => Self::Refused,
            Status::Success => Self::Success,
            Status::Error => Self::Error,
            Status::Timeout => Self::Timeout,
        }
    }
}

/// Which rows of the journal are wanted.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct JournalFilter {
    /// Only this task's.
    pub task: Option<Label>,
    /// Only this person's.
    pub user: Option<Label>,
    /// Only this endpoint's.
    pub endpoint: Option<Label>,
    /// Only those that ended so.
    pub outcome: Option<Outcome>,
    /// None of these tasks'. The reader's rights decide it, so no query string can.
    #[serde(skip)]
    pub hidden_tasks: Vec<Label>,
}

impl Store {
    /// Writes a group's rows and adds them to the counters, unless that was done before.
    /// If another server has ended some of its calls, as one does that starts while this one is
    /// stopping, it writes nothing and gives their ids.
    pub async fn write_group(&self, group: &Group<'_>) -> Result<Vec<Uuid>, StoreError> {
        let mut transaction = self.writer.begin().await?;
        let mark = query("INSERT INTO journal_groups (id) VALUES ($1) ON CONFLICT DO NOTHING");
        if mark.bind(group.id.to_string()).execute(&mut *transaction).await?.rows_affected() == 0 {
            transaction.rollback().await?;
            return Ok(Vec::new());
        }
        let mut ended = Vec::new();
        for &id in &group.closed {
            // Deleting comes first, since it waits for another server that is ending the call.
            let close = query("DELETE FROM open_calls WHERE id = $1").bind(id.to_string());
            if close.execute(&mut *transaction).await?.rows_affected() == 0 {
                let find = query("SELECT id FROM journal WHERE id = $1").bind(id.to_string());
                ended.extend(find.fetch_optional(&mut *transaction).await?.map(|_| id));
            }
        }
        if !ended.is_empty() {
            transaction.rollback().await?;
            return Ok(ended);
        }
        if let Some(previous) = group.previous {
            let forget = query("DELETE FROM journal_groups WHERE id = $1");
            forget.bind(previous.to_string()).execute(&mut *transaction).await?;
        }

        let journal = [
            "INSERT INTO journal
             (id, at, verb, outcome, task, person, endpoint, money, requests, tokens, record)",
            "ON CONFLICT DO NOTHING",
        ];
        insert_all(&mut transaction, journal, &group.entries, |insert, &(entry, json)| {
            let tally = entry.tally();
            insert
                .bind(entry.id.to_string())
                .bind(entry.at.as_millisecond())
                .bind(<&str>::from(entry.verb))
                .bind(<&str>::from(Outcome::from(entry)))
                .bind(entry.task.as_deref())
                .bind(entry.user.as_deref())
                .bind(entry.endpoint.as_deref())
                .bind(signed(tally.money.0))
                .bind(signed(tally.requests))
                .bind(signed(tally.tokens))
                .bind(json)
        })
        .await?;
        tallies::add(&mut transaction, &group.sums).await?;

        let known = ["INSERT INTO people (person)", "ON CONFLICT DO NOTHING"];
        insert_all(&mut transaction, known, &Vec::from_iter(&group.people), |insert, &&person| {
            insert.bind(person)
        })
        .await?;
        let open = ["INSERT INTO open_calls (id, record)", "ON CONFLICT DO NOTHING"];
        insert_all(&mut transaction, open, &group.opened, |insert, &(id, json)| {
            insert.bind(id.to_string()).bind(json)
        })
        .await?;
        transaction.commit().await?;
        Ok(Vec::new())
    }

    /// The calls that were opened and have not ended.
    pub async fn open_calls<T: DeserializeOwned>(&self) -> Result<Vec<T>, StoreError> {
        records(&query("SELECT record FROM open_calls").fetch_all(&self.reader).await?)
    }

    /// One of them.
    pub async fn open_call<T: DeserializeOwned>(&self, id: Uuid) -> Result<Option<T>, StoreError> {
        let find = query("SELECT record FROM open_calls WHERE id = $1").bind(id.to_string());
        Ok(records(&find.fetch_all(&self.reader).await?)?.pop())
    }

    /// One row of the journal.
    pub async fn entry(&self, id: Uuid) -> Result<Option<Entry>, StoreError> {
        let find = query("SELECT record FROM journal WHERE id = $1").bind(id.to_string());
        Ok(records(&find.fetch_all(&self.reader).await?)?.pop())
    }

    /// Rows of the journal, newest first.
    pub async fn journal(
        &self,
        filter: &JournalFilter,
        page: Page,
    ) -> Result<Vec<Entry>, StoreError> {
        let values = [
            ("task", filter.task.as_deref()),
            ("person", filter.user.as_deref()),
            ("endpoint", filter.endpoint.as_deref()),
            ("outcome", filter.outcome.map(Into::into)),
        ];
        // Saying so lets the database use the index of failures.
        let is_failure = filter.outcome.is_some_and(|outcome| outcome != Outcome::Success);
        let condition = if is_failure { "outcome <> 'success'" } else { "TRUE" };
        newest_outside(&self.reader, ["journal", condition], &values, &filter.hidden_tasks, page)
            .await
    }

    /// How many calls a row's person made in its task in the hour that ends with it, up to `most`.
    pub async fn calls_in_the_hour(&self, entry: &Entry, most: u64) -> Result<u64, StoreError> {
        // An id begins with its time, which narrows the search to a stretch of the index. It is
        // made when the request arrives, and that may be a little before it is checked.
        let made = (entry.id.as_u128() >> 80) as u64;
        let earliest = made.saturating_sub(2 * HOUR.as_millis() as u64);
        let earliest = Builder::from_unix_timestamp_millis(earliest, &[0; 10]).into_uuid();
        let count = query(
            "SELECT COUNT(*) AS calls FROM (
                 SELECT 1 FROM journal WHERE person = $1 AND id > $2 AND task || '' = $3
                 AND at > $4 AND at <= $5 AND outcome <> 'refused' AND verb <> $6 LIMIT $7
             ) AS recent",
        );
        let count = count
            .bind(entry.user.as_deref())
            .bind(earliest.to_string())
            .bind(entry.task.as_deref())
            .bind((entry.at - HOUR).as_millisecond())
            .bind(entry.at.as_millisecond())
            .bind(<&str>::from(Verb::CountTokens))
            .bind(signed(most));
        Ok(count.fetch_one(&self.reader).await?.count("calls")?)
    }

    /// Whether a person has made a call or asked for an admission.
    pub async fn knows_person(&self, user: &str) -> Result<bool, StoreError> {
        let find = query("SELECT person FROM people WHERE person = $1").bind(user);
        Ok(find.fetch_optional(&self.reader).await?.is_some())
    }
}
