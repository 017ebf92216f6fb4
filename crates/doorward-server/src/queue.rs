//! Runs blocking work off the async threads, a bounded amount at a time.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Problem;

/// A fixed number of places, of which only some may be working.
pub(crate) struct Queue {
    places: Arc<Semaphore>,
    workers: Arc<Semaphore>,
    size: u16,
}

/// A place in a [`Queue`], given up when dropped.
pub(crate) struct Place {
    _place: OwnedSemaphorePermit,
    workers: Arc<Semaphore>,
}

impl Queue {
    pub fn new(workers: usize, size: u16) -> Self {
        let places = Arc::new(Semaphore::new(size.into()));
        Self { places, workers: Arc::new(Semaphore::new(workers)), size }
    }

    /// Takes a place, or refuses at once.
    pub fn enter(&self) -> Result<Place, Problem> {
        let place = self.places.clone().try_acquire_owned().map_err(|_| Problem::busy())?;
        Ok(Place { _place: place, workers: self.workers.clone() })
    }

    pub fn len(&self) -> usize {
        usize::from(self.size).saturating_sub(self.places.available_permits())
    }

    /// Completes when every place is free.
    pub async fn emptied(&self) {
        let _ = self.places.acquire_many(self.size.into()).await;
    }
}

impl Place {
    /// Waits its turn and runs `work`. If this future is dropped, work that has begun keeps its
    /// turn until it ends.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let turn = self.workers.clone().acquire_owned().await;
        let outcome = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        outcome.await.map_err(|_| Problem::internal())
    }
}
