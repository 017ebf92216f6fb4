//! Keeps the catalogues fresh and stored, and notices an endpoint that stops fitting a task.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use doorward_catalogue::{Directory, Endpoint, Source};
use doorward_guard::{Event, Fitness, Label, Model};
use doorward_outbound::Fault;
use doorward_store::StoreError;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::{Keeper, Unavailable, View};

const MINUTE: Duration = Duration::from_secs(60);
const REFRESH_EVERY: Duration = MINUTE.saturating_mul(6 * 60);
const RETRY_MINUTES: [u32; 3] = [1, 5, 30];
/// A start has better things to do first, when the stored catalogue can serve meanwhile.
const AFTER_START: Duration = Duration::from_secs(10);

/// Each source, and the means to say that a call has missed it.
pub(crate) struct Refreshes(Vec<(Source, Notify)>);

impl Refreshes {
    pub fn new(directory: &Directory) -> Self {
        Self(directory.sources().into_iter().map(|source| (source, Notify::new())).collect())
    }
}

impl Keeper {
    /// All that is known of a model now. A catalogue that has never been read is asked for.
    pub fn model(&self, view: &View, endpoint: &Endpoint, name: Label) -> Model {
        for unread in
            endpoint.sources.iter().filter(|source| view.directory.catalogue(source).is_none())
        {
            let wanted = self.refreshes.0.iter().filter(|(source, _)| source.id == unread.id);
            wanted.for_each(|(_, missed)| missed.notify_one());
        }
        view.directory.model(endpoint, name, &view.policy)
    }

    /// Fetches every catalogue now, and says of each how many models it has or why it failed.
    pub async fn refresh_catalogues(&self) -> Vec<(&Source, Result<usize, Fault>)> {
        let mut outcomes = Vec::new();
        for (source, _) in &self.refreshes.0 {
            outcomes.push((source, self.refresh(source).await));
        }
        outcomes
    }

    /// Reads the stored catalogues, and says of each source whether it had one.
    pub(crate) async fn load_catalogues(&self) -> Result<Vec<bool>, StoreError> {
        let (mut view, mut were_stored) = (View::clone(&self.view()), Vec::new());
        for (source, _) in &self.refreshes.0 {
            let stored = self.store.catalogue(&source.id).await?;
            were_stored.push(stored.is_some());
            stored.into_iter().for_each(|(catalogue, _)| view.directory.adopt(source, catalogue));
        }
        self.show(view);
        // The settings file may have given an endpoint another model.
        self.watch_fitness().await;
        Ok(were_stored)
    }

    pub(crate) async fn keep_fresh(self: Arc<Self>, index: usize, was_stored: bool) {
        let (source, missed) = &self.refreshes.0[index];
        if was_stored {
            sleep(AFTER_START).await;
        }
        let mut retries = RETRY_MINUTES.iter();
        loop {
            if self.refresh(source).await.is_ok() {
                retries = RETRY_MINUTES.iter();
                sleep(REFRESH_EVERY).await;
            } else {
                let wait = retries.next().map_or(REFRESH_EVERY, |&minutes| MINUTE * minutes);
                sleep(MINUTE).await;
                let _ = timeout(wait - MINUTE, missed.notified()).await;
            }
        }
    }

    async fn refresh(&self, source: &Source) -> Result<usize, Fault> {
        let kind: &str = (&source.kind).into();
        let catalogue = source.fetch().await.inspect_err(|fault| {
            tracing::warn!(catalogue = kind, err = %fault, "guard.catalogue_failed");
        })?;
        let models = catalogue.len();
        let saved = self.store.save_catalogue(&source.id, &catalogue, self.now()).await;
        let _ = saved.map_err(Unavailable::from);
        {
            let _changing = self.changing.lock().await;
            let mut view = View::clone(&self.view());
            view.directory.adopt(source, catalogue);
            self.show(view);
        }
        tracing::info!(catalogue = kind, models, "guard.catalogue_read");
        self.watch_fitness().await;
        Ok(models)
    }

    /// Signals each endpoint whose own model fitted a task when last looked at, and now does not.
    pub(crate) async fn watch_fitness(&self) {
        let watching = async {
            let _changing = self.changing.lock().await;
            let (view, before) = (self.view(), self.store.fitting().await?);
            let (at, mut fitting) = (view.policy.calendar(self.now()), BTreeSet::new());
            for (key, task) in &view.policy.rules().tasks {
                for endpoint in
                    view.directory.endpoints().filter(|endpoint| task.may_use(&endpoint.name))
                {
                    let Some(name) = endpoint.settings.model.clone() else { continue };
                    let (model, pair) =
                        (self.model(&view, endpoint, name), (key.clone(), endpoint.name.clone()));
                    match model.fitness(task.needs) {
                        Fitness::No(missing) if before.contains(&pair) => {
                            self.record([Event::model_unfit(
                                key, &pair.1, model.name, missing, &at,
                            )])
                            .await?;
                        }
                        // A new model is unknown until its catalogue is read, and may then be unfit.
                        Fitness::Unknown(_) if before.contains(&pair) => drop(fitting.insert(pair)),
                        Fitness::Yes => drop(fitting.insert(pair)),
                        Fitness::No(_) | Fitness::Unknown(_) => {}
                    }
                }
            }
            if fitting == before { Ok(()) } else { self.store.set_fitting(&fitting).await }
        };
        let _ = watching.await.map_err(Unavailable::from);
    }
}
