//! Records events apart from the calls that cause them, and works out who is told.

use std::sync::Arc;

use doorward_guard::{Entry, Event, Policy};
use doorward_store::{Role, StoreError, Telling};
use quick_cache::sync::Cache;
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use crate::journal::PATIENCE;
use crate::{Keeper, Unavailable};

const MOST_WAITING: usize = 4096;
const KEYS_REMEMBERED: usize = 20_000;

pub(crate) struct Signals {
    jobs: mpsc::Sender<Job>,
    /// Dedupe keys that are in the store or on their way. Forgetting one costs only a query.
    raised: Cache<String, ()>,
}

pub(crate) enum Job {
    Record(Box<Event>),
    CountHour(Box<Entry>),
    Tell(oneshot::Sender<()>),
}

impl Signals {
    pub fn new() -> (Self, mpsc::Receiver<Job>) {
        let (jobs, receiver) = mpsc::channel(MOST_WAITING);
        (Self { jobs, raised: Cache::new(KEYS_REMEMBERED) }, receiver)
    }

    /// Never waits. An event that finds no room is raised again by the next call that causes it.
    pub fn raise(&self, event: Event) {
        if let Some(room) =
            (!self.has_raised(&event)).then(|| self.jobs.try_reserve().ok()).flatten()
        {
            event.dedupe_key.iter().for_each(|key| self.raised.insert(key.clone(), ()));
            room.send(Job::Record(event.into()));
        }
    }

    /// Has the row's person's calls counted, unless that has been signalled today.
    pub fn count_hour(&self, policy: &Policy, entry: &Entry) {
        if policy.hourly_anomaly(entry, u64::MAX).is_some_and(|event| !self.has_raised(&event)) {
            let _ = self.jobs.try_send(Job::CountHour(entry.clone().into()));
        }
    }

    pub async fn flush(&self) -> Result<(), Unavailable> {
        let (tell, told) = oneshot::channel();
        let waiting = async { self.jobs.send(Job::Tell(tell)).await.is_ok() && told.await.is_ok() };
        (tokio::time::timeout(PATIENCE, waiting).await == Ok(true)).then_some(()).ok_or(Unavailable)
    }

    fn has_raised(&self, event: &Event) -> bool {
        event.dedupe_key.as_ref().is_some_and(|key| self.raised.get(key).is_some())
    }
}

impl Keeper {
    pub(crate) async fn record_signals(self: Arc<Self>, mut jobs: mpsc::Receiver<Job>) {
        while let Some(job) = jobs.recv().await {
            let event = match job {
                Job::Record(event) => Some(*event),
                Job::CountHour(entry) => self.hourly_anomaly(&entry).await.ok().flatten(),
                Job::Tell(waiter) => waiter.send(()).ok().and(None),
            };
            let Some(event) = event else { continue };
            let key = event.dedupe_key.clone();
            match (self.record([event]).await.map_err(Unavailable::from), key) {
                (Ok(_), Some(key)) => self.signals.raised.insert(key, ()),
                (Err(_), Some(key)) => drop(self.signals.raised.remove(&key)),
                (_, None) => {}
            }
        }
    }

    /// Records events together, and says whether the first was new.
    pub(crate) async fn record<const N: usize>(
        &self,
        events: [Event; N],
    ) -> Result<bool, StoreError> {
        let mut tellings = Vec::new();
        for event in events {
            tellings.push(self.telling(event).await?);
        }
        let is_new = self.store.add_events(&tellings).await?;
        self.wake_webhooks();
        Ok(is_new)
    }

    pub(crate) async fn telling(&self, event: Event) -> Result<Telling, StoreError> {
        let (audience, view) = (event.audience(), self.view());
        if !audience.watchers && !audience.user {
            return Ok(Telling { event, accounts: Vec::new(), webhooks: Vec::new() });
        }
        let (policy, mut accounts) = (&view.policy, Vec::<Uuid>::new());
        let task = event.task.as_ref().and_then(|task| policy.task(task));
        let named = task.map_or(&[][..], |task| &task.watchers);
        for account in self.store.accounts().await? {
            let watches_site = match &policy.site().watchers[..] {
                [] => account.role == Some(Role::Owner),
                chosen => chosen.contains(&account.id),
            };
            let watches = watches_site
                || named.iter().any(|name| name.to_lowercase() == account.name.folded());
            let is_told =
                match event.user.is_some() && policy.user_of(account.id) == event.user.as_ref() {
                    true => audience.user,
                    false => audience.watchers && watches && event.actor != Some(account.id),
                };
            accounts.extend((is_told && account.role.is_some()).then_some(account.id));
        }
        let webhooks = self.webhooks.iter().map(|webhook| webhook.name.clone()).collect();
        Ok(Telling { event, accounts, webhooks })
    }

    async fn hourly_anomaly(&self, entry: &Entry) -> Result<Option<Event>, Unavailable> {
        let view = self.view();
        let Some(norm) = view.policy.hourly_norm(entry) else { return Ok(None) };
        let calls = self.store.calls_in_the_hour(entry, u64::from(norm) + 1).await?;
        Ok(view.policy.hourly_anomaly(entry, calls))
    }
}
