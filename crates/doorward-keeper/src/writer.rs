//! Commits the journal's groups, and after a crash the ones that were not.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use doorward_guard::Tally;
use doorward_store::{Group, StoreError};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use crate::journal::{Line, Record};
use crate::{Keeper, StartError};

/// How long a group gathers rows when no call is waiting for it.
const GATHERING: Duration = Duration::from_millis(50);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

impl Keeper {
    pub(crate) async fn write_journal(self: Arc<Self>) {
        let (journal, mut previous) = (&self.journal, None);
        loop {
            journal.has_lines.notified().await;
            let _ = timeout(GATHERING, journal.is_awaited.notified()).await;
            // A call is pushed before it is settled, so all that were settled before this era are
            // in this group or an earlier one.
            let era = self.counters.new_era();
            let group = journal.take_group();
            while let Err(error) = self.commit(group.id, previous, &group.lines).await {
                if !journal.is_failing.swap(true, Relaxed) {
                    tracing::error!(err = %error, "guard.journal_failed");
                }
                sleep(PAUSE_AFTER_FAILURE).await;
            }
            if journal.is_failing.swap(false, Relaxed) {
                tracing::info!("guard.journal_recovered");
            }
            // While its file is there, the store must remember that the group is written.
            let is_gone = journal.spool.as_ref().is_none_or(|spool| spool.remove(group.id));
            previous = is_gone.then_some(group.id);
            self.counters.forget(era);
            self.look_for_anomalies(&group.lines);
            journal.committed.send_replace(group.number);
        }
    }

    pub(crate) async fn replay_spool(&self) -> Result<(), StartError> {
        let Some(spool) = &self.journal.spool else { return Ok(()) };
        for (group, file) in spool.leftovers()? {
            let lines = Line::read_all(&file);
            self.commit(group, None, &lines).await?;
            self.look_for_anomalies(&lines);
            spool.remove(group);
        }
        Ok(())
    }

    pub(crate) async fn commit(
        &self,
        id: Uuid,
        previous: Option<Uuid>,
        lines: &[Line],
    ) -> Result<(), StoreError> {
        let mut ended = HashSet::new();
        loop {
            match self.commit_without(id, previous, lines, &ended).await? {
                more if more.is_empty() => return Ok(()),
                more => ended.extend(more),
            }
        }
    }

    /// Leaves out the calls that another server has `ended` and counted.
    async fn commit_without(
        &self,
        id: Uuid,
        previous: Option<Uuid>,
        lines: &[Line],
        ended: &HashSet<Uuid>,
    ) -> Result<Vec<Uuid>, StoreError> {
        let view = self.view();
        let mut group = Group { id, previous, ..Group::default() };
        let (mut opened, mut sums) = (HashMap::new(), HashMap::new());
        for line in lines {
            let entry = match &line.record {
                Record::Opened(call) => {
                    opened.insert(call.entry.id, line.json());
                    group.people.extend(call.entry.user.as_deref());
                    continue;
                }
                Record::Closed(entry) if ended.contains(&entry.id) => continue,
                Record::Closed(entry) if opened.remove(&entry.id).is_none() => {
                    group.closed.push(entry.id);
                    entry
                }
                Record::Closed(entry) | Record::Ended(entry) => entry,
            };
            group.entries.push((entry, line.json()));
            group.people.extend(entry.user.as_deref());
            if entry.counted {
                // Days begin on a whole minute, so a minute's calls share all their buckets.
                let alike = (entry.at.as_second() / 60, &entry.endpoint, &entry.task, &entry.user);
                sums.entry(alike).or_insert((entry, Tally::default())).1 += entry.tally();
            }
        }
        for (entry, tally) in sums.into_values() {
            let at = view.policy.calendar(entry.at);
            for account in entry.accounts() {
                for &span in account.spans() {
                    *group.sums.entry((account.clone(), span, at.bucket(span))).or_default() +=
                        tally;
                }
            }
        }
        group.opened.extend(opened);
        self.store.write_group(&group).await
    }

    fn look_for_anomalies(&self, lines: &[Line]) {
        let (view, mut counted) = (self.view(), HashSet::new());
        for line in lines.iter().rev() {
            let (Record::Ended(entry) | Record::Closed(entry)) = &line.record else { continue };
            view.policy.anomalies(entry).into_iter().for_each(|event| self.signals.raise(event));
            if view.policy.hourly_norm(entry).is_some()
                && counted.insert((&entry.task, &entry.user))
            {
                self.signals.count_hour(&view.policy, entry);
            }
        }
    }
}
