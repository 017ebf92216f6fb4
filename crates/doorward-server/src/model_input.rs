//! The steps that every model-input call takes, in order: caller, rate, body, job, setup, work and
//! records. A route supplies what is its own as an [`Operation`].

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use doorward_scan::{Scanner, Usage, Verdict};
use doorward_store::Spend;
use serde::Serialize;
use uuid::Uuid;

use crate::app::App;
use crate::body::{self, Payload};
use crate::caller::{Caller, unknown_job};
use crate::peer::Peer;
use crate::queue::Place;
use crate::rate::{Allowance, RateLimit};
use crate::{Admitter, AdmitterError, Call, JobPass, Problem};

/// How many callers' worth of calls one address may make with job credentials.
const CALLERS_PER_ADDRESS: u32 = 10;
const ADMITTER_TIMEOUT: Duration = Duration::from_secs(10);

/// A valid request to one route.
pub(crate) trait Operation: Sized + Send + Sync + 'static {
    type Body: Payload;
    type Answer: Serialize + Send;
    /// Whether it spends a key other than the judge's.
    const SPENDS_ANOTHER_KEY: bool;

    fn validate(body: Self::Body) -> Result<Self, Problem>;

    fn call(&self) -> Call;

    /// Checks that the server has what the work needs, and gives the work, not yet begun.
    fn set_up<'a>(
        self,
        app: &'a App,
        place: &'a Place,
        deadline: Instant,
    ) -> Result<impl Future<Output = Result<Self::Answer, Problem>> + Send + 'a, Problem>;

    fn summarise(answer: &Self::Answer) -> (Verdict, Spend);
}

/// The budgets of calls a minute, which all the routes share.
pub(crate) struct Budgets {
    staff: RateLimit<Uuid>,
    /// Application keys', for the gateway's scans.
    pub keys: RateLimit<Option<Uuid>>,
    jobs: RateLimit<String>,
    addresses: RateLimit<IpAddr>,
}

impl Budgets {
    pub fn new(per_minute: u32) -> Self {
        Self {
            staff: RateLimit::per_minute(per_minute),
            keys: RateLimit::per_minute(per_minute),
            jobs: RateLimit::per_minute(per_minute),
            addresses: RateLimit::per_minute(per_minute.saturating_mul(CALLERS_PER_ADDRESS)),
        }
    }
}

/// Answers one request. The steps run as a task of their own: a client that leaves drops this
/// future, and must not leave a cap taken or a spend unrecorded.
pub(crate) async fn answer<O: Operation>(app: Arc<App>, peer: Peer, request: Request) -> Response {
    let steps = tokio::spawn(async move {
        let mut steps = Steps { app: &app, allowance: None };
        let outcome = steps.take::<O>(peer, request).await;
        (steps.allowance.map(Allowance::headers), outcome.map(Json)).into_response()
    });
    steps.await.unwrap_or_else(|_| Problem::internal().into_response())
}

pub(crate) fn scanner(app: &App) -> Result<Scanner, Problem> {
    let judging = app.server.judging.as_ref().ok_or_else(|| {
        Problem::unavailable("model-input-unavailable", "Scanning is unavailable")
            .detail("This server has no judge. Its operator chooses one with DOORWARD_JUDGE_TYPE.")
    })?;
    Ok(judging.scanner.clone())
}

/// The spend of one call, before what it scanned is filled in.
pub(crate) fn one_call(usage: Usage) -> Spend {
    Spend {
        calls: 1,
        requests: usage.requests,
        input_tokens: usage.input_tokens,
        ..Spend::default()
    }
}

struct Steps<'a> {
    app: &'a App,
    /// The last budget that the call spent, which its answer reports.
    allowance: Option<Allowance>,
}

struct CallingJob<'a> {
    admitter: &'a dyn Admitter,
    pass: JobPass,
    is_exempt: bool,
}

impl<'a> Steps<'a> {
    async fn take<O: Operation>(
        &mut self,
        peer: Peer,
        request: Request,
    ) -> Result<O::Answer, Problem> {
        let (app, (head, body)) = (self.app, request.into_parts());
        let job = match Caller::identify(&head, app).await? {
            Caller::Staff(account) => {
                self.spend(app.budgets.staff.spend(account.id, Instant::now()))?;
                None
            }
            Caller::Job(credential) => Some(self.find_job::<O>(credential, peer).await?),
        };
        let operation = O::validate(body::read(body, app).await?)?;
        let (call, job) = (operation.call(), job.transpose()?);

        let place = app.queue.enter()?;
        if let Some(job) = &job {
            ask(job.admitter.admit(&job.pass, call)).await??;
        }
        let deadline = Instant::now() + app.server.limits.deadline();
        let ready =
            self.spend_for(job.as_ref()).and_then(|()| operation.set_up(app, &place, deadline));
        if let (Err(_), Some(job)) = (&ready, &job) {
            let _ = ask(job.admitter.release(&job.pass, call)).await;
        }
        let answer = ready?.await?;
        record(app, job.as_ref(), call, O::summarise(&answer)).await;
        Ok(answer)
    }

    /// Spends the address's budget, and looks the job up. The inner refusal belongs to a later
    /// step than the body's, and is kept until then.
    async fn find_job<O: Operation>(
        &mut self,
        credential: &str,
        peer: Peer,
    ) -> Result<Result<CallingJob<'a>, Problem>, Problem> {
        let app = self.app;
        let admitter = app.server.admitter.as_deref();
        let admitter =
            admitter.ok_or_else(|| Problem::unauthorized("This server admits no jobs."))?;
        let spends_no_key = !O::SPENDS_ANOTHER_KEY
            && app.server.judging.as_ref().is_some_and(|judging| !judging.is_hosted);
        let spend_address = || app.budgets.addresses.spend(peer.address, Instant::now());

        // Only a call that may turn out to be exempt is looked up before its address has paid.
        if !spends_no_key {
            self.spend(spend_address())?;
        }
        let found =
            ask(admitter.identify(credential)).await.and_then(|pass| pass.ok_or_else(unknown_job));
        let is_exempt = spends_no_key && found.as_ref().is_ok_and(|pass| pass.is_service);
        if spends_no_key && !is_exempt {
            self.spend(spend_address())?;
        }
        Ok(found.map(|pass| CallingJob { admitter, pass, is_exempt }))
    }

    fn spend_for(&mut self, job: Option<&CallingJob<'_>>) -> Result<(), Problem> {
        match job.filter(|job| !job.is_exempt) {
            Some(job) => {
                self.spend(self.app.budgets.jobs.spend(job.pass.id.clone(), Instant::now()))
            }
            None => Ok(()),
        }
    }

    fn spend(&mut self, allowance: Allowance) -> Result<(), Problem> {
        self.allowance = Some(allowance);
        allowance.check()
    }
}

async fn record(
    app: &App,
    job: Option<&CallingJob<'_>>,
    call: Call,
    (verdict, spend): (Verdict, Spend),
) {
    tracing::info!(
        op = call.op(),
        caller = if job.is_some() { "job" } else { "staff" },
        job = job.map(|job| job.pass.id.as_str()),
        verdict = verdict.name(),
        source = call.source().name(),
        scanned = spend.scanned,
        withheld = spend.withheld,
        requests = spend.requests,
        input_tokens = spend.input_tokens,
        "model_input.call"
    );
    app.metrics.count_call(call.op(), verdict.name(), spend.input_tokens);
    if let Some(job) = job {
        // The cap is already taken, so a lost record is no reason to throw the verdict away.
        let _ = ask(job.admitter.record(&job.pass, call, spend)).await;
    }
}

/// Waits for the admitter, and logs its failure.
async fn ask<T>(question: impl Future<Output = Result<T, AdmitterError>>) -> Result<T, Problem> {
    let outcome = tokio::time::timeout(ADMITTER_TIMEOUT, question).await;
    outcome.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(|error| {
        tracing::error!(err = %error, "model_input.admitter_failed");
        Problem::unavailable("model-input-admission-unavailable", "Jobs cannot be admitted")
            .retry_after(1)
    })
}
