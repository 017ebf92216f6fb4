//! Assembles the server, and the state that its routes share.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use doorward_scan::Scanner;
use doorward_store::Store;
use doorward_web::Provider;
use tokio::net::TcpListener;

use crate::metrics::Metrics;
use crate::model_input::Budgets;
use crate::queue::Queue;
use crate::routes::{self, SignIns};
use crate::{Admitter, Limits, ServerSettings, connections};

/// Scans on a hosted judge mostly wait, so many more than the cores may be under way.
const HOSTED_SCANS_AT_ONCE: usize = 64;
/// How long past a call's deadline a shutdown waits for it to be recorded and sent.
const SHUTDOWN_MARGIN: Duration = Duration::from_secs(5);

/// All that the server needs.
pub struct Server {
    /// Keeps accounts, keys and jobs.
    pub store: Store,
    /// Admits jobs. With none, no job credential works.
    pub admitter: Option<Arc<dyn Admitter>>,
    /// Scans. With none, scans and searches are unavailable.
    pub judging: Option<Judging>,
    /// Searches. With none, searches are unavailable.
    pub provider: Option<Provider>,
    /// Whom the server believes.
    pub settings: ServerSettings,
    /// How much callers may ask.
    pub limits: Limits,
}

/// A scanner, and what it spends.
#[derive(Clone)]
pub struct Judging {
    /// Scans the texts.
    pub scanner: Scanner,
    /// Whether its judge is another service. If not, a scan spends no key.
    pub is_hosted: bool,
}

pub(crate) struct App {
    pub server: Server,
    pub queue: Queue,
    pub budgets: Budgets,
    pub sign_ins: SignIns,
    pub metrics: Metrics,
}

impl Server {
    /// Answers on `listener` until `shutdown` completes, and then finishes the calls in progress.
    pub async fn serve(self, listener: TcpListener, shutdown: impl Future<Output = ()>) {
        let at_once = match self.judging {
            Some(Judging { is_hosted: true, .. }) => HOSTED_SCANS_AT_ONCE,
            _ => std::thread::available_parallelism().map_or(1, NonZero::get),
        };
        let app = Arc::new(App {
            queue: Queue::new(at_once, self.limits.queue.get()),
            budgets: Budgets::new(self.limits.model_input_per_min),
            sign_ins: SignIns::new(),
            metrics: Metrics::new(),
            server: self,
        });

        let limits = &app.server.limits;
        let closed = connections::accept(listener, routes::router(&app), limits, shutdown).await;
        let finished = async {
            closed.await;
            // A call whose client has left is still recorded.
            app.queue.emptied().await;
        };
        if tokio::time::timeout(limits.deadline() + SHUTDOWN_MARGIN, finished).await.is_err() {
            tracing::warn!("server.stopped_with_calls_open");
        }
    }
}
