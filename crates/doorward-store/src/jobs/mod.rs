//! Keeps jobs, their caps and their spend.

mod model;

use jiff::{SignedDuration, Timestamp};
use secrecy::SecretString;
use sqlx::any::AnyRow;
use sqlx::query;
use uuid::Uuid;

pub use self::model::{Cap, Job, JobKind, JobState, Meter, NewJob, Spend, Taken};
use crate::columns::{Columns, as_stored};
use crate::secret::digest;
use crate::{Page, SecretKind, Store, StoreError};

impl Store {
    /// Makes a job. Its credential cannot be had again.
    pub async fn create_job(
        &self,
        new: NewJob,
        now: Timestamp,
    ) -> Result<(Job, SecretString), StoreError> {
        let (secret, digest) = SecretKind::Job.mint();
        let seconds = new.seconds.or(new.kind.usual_seconds());
        let caps = new.kind.usual_caps().into_iter().chain(new.caps);
        let now = as_stored(now);
        let job = Job {
            id: Uuid::now_v7(),
            kind: new.kind,
            name: new.name,
            state: JobState::Active,
            created_at: now,
            expires_at: seconds
                .map(|seconds| now + SignedDuration::from_secs(seconds.get().into())),
            caps: caps.map(|(meter, cap)| (meter, Cap { cap: cap.into(), used: 0 })).collect(),
            spend: Spend::default(),
        };

        let mut transaction = self.writer.begin().await?;
        query("INSERT INTO jobs (id, digest, kind, name, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6)")
            .bind(job.id.to_string())
            .bind(digest)
            .bind(job.kind.to_string())
            .bind(job.name.as_ref().map(ToString::to_string))
            .bind(now.as_millisecond())
            .bind(job.expires_at.map(|time| time.as_millisecond()))
            .execute(&mut *transaction)
            .await?;
        for (meter, cap) in &job.caps {
            query("INSERT INTO job_caps (job_id, meter, cap) VALUES ($1, $2, $3)")
                .bind(job.id.to_string())
                .bind(meter.to_string())
                .bind(amount(cap.cap))
                .execute(&mut *transaction)
                .await?;
        }
        transaction.commit().await?;
        Ok((job, secret))
    }

    /// The job with this credential, if it is active.
    pub async fn active_job(
        &self,
        secret: &str,
        now: Timestamp,
    ) -> Result<Option<Job>, StoreError> {
        let find = query("SELECT * FROM jobs LEFT JOIN job_caps ON job_id = id WHERE digest = $1");
        let rows = find.bind(digest(secret)).fetch_all(&self.reader).await?;
        Ok(jobs(&rows, now)?.pop().filter(|job| job.state == JobState::Active))
    }

    /// The job with this id.
    pub async fn job(&self, id: Uuid, now: Timestamp) -> Result<Option<Job>, StoreError> {
        let find = query("SELECT * FROM jobs LEFT JOIN job_caps ON job_id = id WHERE id = $1");
        Ok(jobs(&find.bind(id.to_string()).fetch_all(&self.reader).await?, now)?.pop())
    }

    /// Jobs, newest first.
    pub async fn jobs(&self, page: Page, now: Timestamp) -> Result<Vec<Job>, StoreError> {
        let list = query(
            "SELECT * FROM (SELECT * FROM jobs WHERE id < $1 ORDER BY id DESC LIMIT $2) AS page
             LEFT JOIN job_caps ON job_id = id ORDER BY id DESC",
        );
        let list = list.bind(page.upper_id()).bind(i64::from(page.limit));
        Ok(jobs(&list.fetch_all(&self.reader).await?, now)?)
    }

    /// Stops a job's credential working, and says whether there is such a job.
    pub async fn end_job(&self, id: Uuid, now: Timestamp) -> Result<bool, StoreError> {
        let end = query("UPDATE jobs SET ended_at = COALESCE(ended_at, $1) WHERE id = $2");
        let done =
            end.bind(now.as_millisecond()).bind(id.to_string()).execute(&self.writer).await?;
        Ok(done.rows_affected() == 1)
    }

    /// Takes one call from a job's cap. The test and the count are one statement, so the cap holds
    /// among any number of calls and processes.
    pub async fn take(&self, job: &Job, meter: Meter) -> Result<Taken, StoreError> {
        let Some(&Cap { cap, .. }) = job.caps.get(&meter) else {
            return Ok(if job.kind == JobKind::Service {
                Taken::Granted
            } else {
                Taken::NotAllowed
            });
        };
        let take = query(
            "UPDATE job_caps SET used = used + 1 WHERE job_id = $1 AND meter = $2 AND used < cap",
        );
        let done =
            take.bind(job.id.to_string()).bind(meter.to_string()).execute(&self.writer).await?;
        Ok(if done.rows_affected() == 1 { Taken::Granted } else { Taken::UsedUp { cap } })
    }

    /// Returns a call that was taken and then did no work.
    pub async fn give_back(&self, job: &Job, meter: Meter) -> Result<(), StoreError> {
        let give = query(
            "UPDATE job_caps SET used = used - 1 WHERE job_id = $1 AND meter = $2 AND used > 0",
        );
        give.bind(job.id.to_string()).bind(meter.to_string()).execute(&self.writer).await?;
        Ok(())
    }

    /// Adds to what a job has spent.
    pub async fn add_spend(&self, job: Uuid, spend: Spend) -> Result<(), StoreError> {
        let Spend { calls, requests, input_tokens, scanned, withheld, searches } = spend;
        let add = query(
            "UPDATE jobs SET calls = calls + $2, requests = requests + $3,
                input_tokens = input_tokens + $4, scanned = scanned + $5,
                withheld = withheld + $6, searches = searches + $7
             WHERE id = $1",
        );
        let amounts = [calls, requests, input_tokens, scanned, withheld, searches].map(amount);
        let add =
            amounts.into_iter().fold(add.bind(job.to_string()), |add, amount| add.bind(amount));
        add.execute(&self.writer).await?;
        Ok(())
    }
}

/// A judge may report any number of tokens, and a sum that overflowed would spoil the row.
fn amount(count: u64) -> i64 {
    count.min(u32::MAX.into()) as i64
}

/// Gathers rows of jobs joined to their caps, in which each job's rows lie together.
fn jobs(rows: &[AnyRow], now: Timestamp) -> sqlx::Result<Vec<Job>> {
    let mut jobs: Vec<Job> = Vec::new();
    for row in rows {
        let id: Uuid = row.parsed("id")?;
        if jobs.last().is_none_or(|job| job.id != id) {
            jobs.push(job(row, now)?);
        }
        if let (Some(job), Some(meter)) = (jobs.last_mut(), row.parsed_or_null("meter")?) {
            job.caps.insert(meter, Cap { cap: row.count("cap")?, used: row.count("used")? });
        }
    }
    Ok(jobs)
}

fn job(row: &AnyRow, now: Timestamp) -> sqlx::Result<Job> {
    let expires_at = row.time_or_null("expires_at")?;
    Ok(Job {
        id: row.parsed("id")?,
        kind: row.parsed("kind")?,
        name: row.parsed_or_null("name")?,
        state: match row.time_or_null("ended_at")? {
            Some(_) => JobState::Ended,
            None if expires_at.is_some_and(|end| end <= now) => JobState::Expired,
            None => JobState::Active,
        },
        created_at: row.time("created_at")?,
        expires_at,
        caps: Default::default(),
        spend: Spend {
            calls: row.count("calls")?,
            requests: row.count("requests")?,
            input_tokens: row.count("input_tokens")?,
            scanned: row.count("scanned")?,
            withheld: row.count("withheld")?,
            searches: row.count("searches")?,
        },
    })
}
