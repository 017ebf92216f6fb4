//! A program that embeds the server and has jobs of its own.

use std::sync::Mutex;

use doorward_scan::Source;
use doorward_server::{Admitter, AdmitterError, Call, JobPass, Problem, StatusCode, async_trait};
use doorward_store::Spend;

use super::*;

/// Its credentials are its jobs' names, and each name says how to treat the job.
#[derive(Default)]
struct Embedder {
    recorded: Mutex<Vec<(String, Call, Spend)>>,
}

#[async_trait]
impl Admitter for Embedder {
    async fn identify(&self, credential: &str) -> Result<Option<JobPass>, AdmitterError> {
        let pass = JobPass { id: credential.to_owned(), is_service: false, details: Box::new(()) };
        Ok((credential != "unknown").then_some(pass))
    }

    async fn admit(&self, job: &JobPass, _: Call) -> Result<Result<(), Problem>, AdmitterError> {
        match job.id.as_str() {
            "broken" => Err("the ledger is down".into()),
            "broke" => {
                Ok(Err(Problem::new(StatusCode::PAYMENT_REQUIRED, "out-of-credit", "Top up")
                    .detail("The balance is spent.")
                    .with("balance", 0)
                    .with("status", 200)))
            }
            "muddled" => Ok(Err(Problem::new(StatusCode::OK, "no", "No"))),
            _ => Ok(Ok(())),
        }
    }

    async fn release(&self, _: &JobPass, _: Call) -> Result<(), AdmitterError> {
        Ok(())
    }

    async fn record(&self, job: &JobPass, call: Call, spend: Spend) -> Result<(), AdmitterError> {
        self.recorded.lock().unwrap().push((job.id.clone(), call, spend));
        if job.id == "forgetful" { Err("the ledger is down".into()) } else { Ok(()) }
    }
}

async fn embedded() -> (Running, Arc<Embedder>) {
    let embedder = Arc::new(Embedder::default());
    (Running::with(|server| server.admitter = Some(embedder.clone())).await, embedder)
}

#[tokio::test]
async fn it_refuses_in_its_own_status_and_words() {
    let (server, embedder) = embedded().await;
    let scan = async |job| server.stranger.bearing(job).scan("page", "Hello").await;
    assert_eq!(
        scan("broke").await.json,
        json!({
            "type": "/problems/out-of-credit", "title": "Top up", "status": 402,
            "detail": "The balance is spent.", "instance": SCAN, "balance": 0,
        })
    );
    assert_eq!(scan("muddled").await.problem(), "403 no");
    assert_eq!(scan("unknown").await.problem(), "401 unauthorized");
    assert_eq!(scan("broken").await.problem(), "503 model-input-admission-unavailable");
    assert!(server.judge.seen().is_empty() && embedder.recorded.lock().unwrap().is_empty());
    assert_eq!(scan("forgetful").await.status, 200);
}

#[tokio::test]
async fn it_hears_what_its_jobs_spent_and_nothing_of_staff() {
    let (server, embedder) = embedded().await;
    let job = server.stranger.bearing("one");
    job.scan("registry", "Héllo").await;
    job.post(SEARCH, json!({"query": "ferns", "count": 99})).await;
    job.search("fail").await;
    server.staff(Role::Owner).await.scan("page", "Hello").await;

    let scan =
        Spend { calls: 1, requests: 1, input_tokens: 10, scanned: 1, withheld: 0, searches: 0 };
    let search =
        Spend { calls: 1, requests: 2, input_tokens: 20, scanned: 2, withheld: 1, searches: 1 };
    assert_eq!(
        *embedder.recorded.lock().unwrap(),
        [
            ("one".to_owned(), Call::Scan { source: Source::Registry, bytes: 6 }, scan),
            ("one".to_owned(), Call::Search { count: 10 }, search),
        ]
    );
}
