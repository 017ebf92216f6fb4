//! Works on several items at once, and gives the results in the items' order.

use std::num::NonZero;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;

/// How far the work may run ahead of the results that have been taken, for each worker.
const AHEAD: usize = 8;

/// Each result is ready as soon as it and all before it are, even while `items` is blocked on
/// its next: a program can send one line and wait for the answer.
///
/// The workers are threads of their own, not rayon's, because reading input and asking a hosted
/// judge both block. Once the results are dropped, each stops after its current item.
pub fn map<T, U>(
    items: impl Iterator<Item = T> + Send + 'static,
    work: impl Fn(T) -> U + Send + Sync + 'static,
) -> impl Iterator<Item = U>
where
    U: Send + 'static,
{
    // One more than the cores keeps them busy while a worker waits.
    let workers = 1 + thread::available_parallelism().map_or(1, NonZero::get);
    let (promise, promises) = sync_channel(workers * AHEAD);
    let shared = Arc::new((Mutex::new(items.fuse()), work));
    for _ in 0..workers {
        let (shared, promise) = (Arc::clone(&shared), promise.clone());
        thread::spawn(move || {
            let (items, work) = &*shared;
            // The promise is queued under the lock, and so in the items' order.
            let take = || -> Option<(T, SyncSender<U>)> {
                let mut items = items.lock().ok()?;
                let item = items.next()?;
                let (result, awaited) = sync_channel(1);
                promise.send(awaited).ok()?;
                Some((item, result))
            };
            while let Some((item, result)) = take() {
                if result.send(work(item)).is_err() {
                    break;
                }
            }
        });
    }
    promises.into_iter().map(|awaited| awaited.recv().expect("a worker panicked"))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn results_keep_their_order_when_work_finishes_out_of_it() {
        let slow_at_times = |item: u64| {
            thread::sleep(Duration::from_millis(if item.is_multiple_of(7) { 3 } else { 0 }));
            item
        };
        assert!(map(0..200, slow_at_times).eq(0..200));
    }
}
