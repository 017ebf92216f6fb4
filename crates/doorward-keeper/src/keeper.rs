//! Starts and stops the keeper, and holds what its parts share.

use std::sync::Arc;
use std::time::Duration;

use doorward_catalogue::{Directory, Endpoint};
use doorward_guard::{Label, Policy, Rules};
use doorward_store::{Store, StoreError};
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::catalogues::Refreshes;
use crate::counters::Counters;
use crate::flags::Samples;
use crate::journal::Journal;
use crate::reports::Awaited;
use crate::signals::Signals;
use crate::spool::Spool;
use crate::{Classifier, StartError, Unavailable, Webhook};

/// For changes made by another process, such as a restore.
const REREAD_EVERY: Duration = Duration::from_secs(60);
const REREADS_A_SWEEP: u32 = 60;

/// Tells the time.
pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// All that a [`Keeper`] needs but its store.
#[derive(Clone)]
pub struct Setup {
    /// What the operator declared.
    pub rules: Rules,
    /// Where calls go.
    pub endpoints: Vec<Endpoint>,
    /// Where watchers are told, besides their inboxes.
    pub webhooks: Vec<Webhook>,
    /// Serves the classifier modes. With none they flag nothing.
    pub classifier: Option<Classifier>,
    /// Decides windows, expiry and retries.
    pub clock: Clock,
}

impl Default for Setup {
    fn default() -> Self {
        let (rules, clock) = (Rules::default(), Arc::new(Timestamp::now));
        Self { rules, endpoints: Vec::new(), webhooks: Vec::new(), classifier: None, clock }
    }
}

impl Setup {
    /// Finds the first setting that contradicts another, and names it.
    pub fn validate(&self) -> Result<(), String> {
        self.rules.validate()?;
        for (key, task) in &self.rules.tasks {
            let exists =
                |name: &Label| self.endpoints.iter().any(|endpoint| endpoint.name == *name);
            if let Some(name) = task.endpoints.iter().find(|&name| !exists(name)) {
                return Err(format!("tasks.\"{key}\".endpoints: no endpoint is named {name}"));
            }
        }
        Ok(())
    }
}

/// The policy and the catalogues at one moment. A call keeps one view from start to end.
#[derive(Clone, Debug)]
pub struct View {
    /// The rules, settings and blocks.
    pub policy: Policy,
    /// The endpoints and their models.
    pub directory: Directory,
}

/// The running guard. [`close`](Self::close) it when its calls are over.
pub struct Keeper {
    pub(crate) store: Store,
    pub(crate) counters: Counters,
    pub(crate) journal: Journal,
    pub(crate) awaited: Awaited,
    pub(crate) signals: Signals,
    pub(crate) samples: Samples,
    pub(crate) refreshes: Refreshes,
    pub(crate) webhooks: Vec<Webhook>,
    /// Held from reading the view to replacing it, so that no change undoes another.
    pub(crate) changing: tokio::sync::Mutex<()>,
    rules: Arc<Rules>,
    view: RwLock<Arc<View>>,
    clock: Clock,
    workers: Mutex<JoinSet<()>>,
}

impl Keeper {
    /// Reads the store, counts whatever the last run left unfinished, and starts its workers.
    pub async fn start(store: Store, setup: Setup) -> Result<Arc<Self>, StartError> {
        setup.validate().map_err(StartError::Settings)?;
        let Setup { rules, endpoints, webhooks, classifier, clock } = setup;
        let (rules, directory) = (Arc::new(rules), Directory::new(endpoints));
        let (signals, jobs) = Signals::new();
        let (samples, sampled) = Samples::new();
        let keeper = Arc::new(Self {
            journal: Journal::new(store.file().map(Spool::open).transpose()?),
            counters: Counters::default(),
            awaited: Awaited::default(),
            refreshes: Refreshes::new(&directory),
            view: RwLock::new(View { policy: Policy::new(rules.clone()), directory }.into()),
            changing: Default::default(),
            workers: Default::default(),
            store,
            signals,
            samples,
            webhooks,
            rules,
            clock,
        });
        keeper.reread().await?;
        keeper.replay_spool().await?;
        keeper.take_up_open_calls().await?;
        let were_stored = keeper.load_catalogues().await?;

        let mut workers = keeper.workers.lock();
        workers.spawn(keeper.clone().write_journal());
        workers.spawn(keeper.clone().record_signals(jobs));
        workers.spawn(keeper.clone().expire_reports());
        workers.spawn(keeper.clone().keep_house());
        if let Some(classifier) = classifier {
            workers.spawn(keeper.clone().classify(classifier, sampled));
        }
        for (source, was_stored) in were_stored.into_iter().enumerate() {
            workers.spawn(keeper.clone().keep_fresh(source, was_stored));
        }
        for webhook in 0..keeper.webhooks.len() {
            workers.spawn(keeper.clone().deliver(webhook));
        }
        drop(workers);
        Ok(keeper)
    }

    /// The policy and the catalogues as they are now.
    pub fn view(&self) -> Arc<View> {
        self.view.read().clone()
    }

    /// The time, by its clock.
    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// Waits until every call that has ended is in the store, with the events that it caused.
    pub async fn catch_up(&self) -> Result<(), Unavailable> {
        self.journal.flush().await?;
        self.signals.flush().await
    }

    /// Completes when no call is under way. Those that only await a report can wait for a restart.
    pub async fn idle(&self) {
        while self.holds() > self.awaited.len() {
            sleep(Duration::from_millis(20)).await;
        }
    }

    /// Writes what is left, and stops the workers.
    pub async fn close(&self) {
        if self.catch_up().await.is_err() {
            tracing::warn!("guard.stopped_with_rows_unwritten");
        }
        let mut workers = std::mem::take(&mut *self.workers.lock());
        workers.shutdown().await;
        self.journal.close();
    }

    /// Replaces the view. The caller holds `changing`.
    pub(crate) fn show(&self, view: View) {
        *self.view.write() = view.into();
    }

    /// Reads the admins' settings and the blocks anew.
    async fn reread(&self) -> Result<(), StoreError> {
        let _changing = self.changing.lock().await;
        self.reload_policy().await
    }

    /// The caller holds `changing`.
    pub(crate) async fn reload_policy(&self) -> Result<(), StoreError> {
        let mut policy = Policy::new(self.rules.clone());
        self.store.guard_settings().await?.into_iter().for_each(|setting| policy.adopt(setting));
        for (group, user) in self.store.blocked().await? {
            policy.adopt_block(group, user);
        }
        self.show(View { policy, directory: self.view().directory.clone() });
        Ok(())
    }

    async fn keep_house(self: Arc<Self>) {
        for round in (0..REREADS_A_SWEEP).cycle() {
            sleep(REREAD_EVERY).await;
            let _ = self.reread().await.map_err(Unavailable::from);
            if round == 0 {
                let today = self.view().policy.calendar(self.now());
                let _ = self.store.sweep(&today).await.map_err(Unavailable::from);
            }
        }
    }
}
