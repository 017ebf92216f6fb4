//! Sends a call to its provider, and settles it by what comes back.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use doorward_guard::{Status, Verb};
use doorward_keeper::{Spent, Ticket};
use doorward_wire::{EventStream, Meter, Route};
use tokio::time::{Instant, timeout, timeout_at};

use super::stream;
use super::upstream::{Upstream, passed_back};
use crate::failure::Failure;

/// Room for the largest batch of embeddings, or ten large images.
const MOST_ANSWER_BYTES: usize = 256 << 20;
const MOST_ERROR_BYTES: usize = 1 << 20;
const OPEN_AFTER: Duration = Duration::from_millis(50);
/// How fast a model is taken to have written an answer that never came.
const TOKENS_A_SECOND: f64 = 100.0;

/// A call that has passed every check.
pub(super) struct Outgoing {
    pub request: reqwest::Request,
    pub upstream: Arc<Upstream>,
    pub meter: Meter,
    pub route: Route,
    pub wants_stream: bool,
    /// Whether we asked for the stream's usage, and the caller did not.
    pub hides_usage: bool,
    /// The parameters that OpenRouter was told to require, if it was.
    pub required: Option<Vec<String>>,
    pub longest: Duration,
}

/// A provider's answer, whose body is still coming.
pub(super) struct Incoming {
    response: reqwest::Response,
    silence: Duration,
    deadline: Instant,
}

pub(super) async fn send(outgoing: Outgoing, mut ticket: Ticket) -> Result<Response, Failure> {
    let Outgoing { request, upstream, mut meter, route, .. } = outgoing;
    // From here on the provider may bill the call, unless we learn that it has not.
    charge(&mut ticket, &meter);
    let sent = Instant::now();
    let called = opening_if_slow(&mut ticket, Incoming::call(&upstream, request, outgoing.longest));
    let mut incoming = match called.await {
        Ok(incoming) => incoming,
        Err(failure) => {
            if failure.code() == "provider_unreachable" {
                ticket.waive();
            } else {
                charge_unseen(&mut ticket, sent);
            }
            return Err(failure.end(ticket).await);
        }
    };
    let status = incoming.response.status();
    ticket.entry.provider_status = Some(status.as_u16());
    let headers = incoming.headers();

    if !status.is_success() {
        ticket.waive();
        let body = match incoming.refusal(&upstream).await {
            Ok(body) => body,
            Err(failure) => return Err(failure.end(ticket).await),
        };
        if let Some(required) = outgoing.required.filter(|_| finds_no_provider(status, &body)) {
            let message =
                "OpenRouter has no provider of this model that takes all of the call's parameters.";
            let failure =
                Failure::new(StatusCode::UNPROCESSABLE_ENTITY, "no_provider_for_params", message);
            return Err(failure.with("params", required).end(ticket).await);
        }
        ticket.fail(Status::Error, "provider_error");
        let _ = ticket.finish().await;
        return Ok(answer(status, headers, body.into()));
    }

    let media = headers.get(CONTENT_TYPE).and_then(|media| media.to_str().ok()).unwrap_or_default();
    let is_plain = headers.get(CONTENT_ENCODING).is_none_or(|encoding| encoding == "identity");
    let is_events =
        media.contains("event-stream") || (outgoing.wants_stream && !media.contains("json"));
    if is_events || route == Route::Speech {
        let events = (is_events && is_plain).then(|| EventStream::new(outgoing.hides_usage));
        return Ok(answer(
            status,
            headers,
            stream::relay(incoming, events, meter, route, ticket).await?,
        ));
    }
    let body = match opening_if_slow(&mut ticket, incoming.whole(MOST_ANSWER_BYTES)).await {
        Ok(body) => body,
        Err(failure) => {
            charge_unseen(&mut ticket, sent);
            return Err(failure.end(ticket).await);
        }
    };
    meter.read_whole(&body);
    conclude(&mut ticket, &meter);
    ticket.finish().await?;
    Ok(answer(status, headers, body.into()))
}

/// A call that is with its provider when the server dies may be billed, so it gets a row. Writing
/// that ahead for every call would double the journal's work for those that take no time.
async fn opening_if_slow<T>(ticket: &mut Ticket, waiting: impl Future<Output = T>) -> T {
    let mut waiting = pin!(waiting);
    if let Ok(outcome) = timeout(OPEN_AFTER, &mut waiting).await {
        return outcome;
    }
    ticket.open();
    waiting.await
}

/// Charges what has been measured, and says how the answer ended.
pub(super) fn conclude(ticket: &mut Ticket, meter: &Meter) {
    match charge(ticket, meter) {
        (_, true) => ticket.fail(Status::Error, "provider_error"),
        (false, _) => ticket.fail(Status::Error, "stream_incomplete"),
        (true, false) => ticket.succeed(),
    }
}

/// Charges what has been measured so far. Says whether the answer is complete, and has failed.
pub(super) fn charge(ticket: &mut Ticket, meter: &Meter) -> (bool, bool) {
    let measured = meter.measured();
    ticket.charge(Spent {
        usage: measured.usage,
        is_estimated: measured.is_estimated,
        model: measured.model.as_deref(),
        advice: &measured.advice,
        billed: measured.billed,
    });
    (measured.is_complete, measured.has_failed)
}

/// Adds the output that the provider may bill for an answer that was lost. It goes by the time
/// since the call was `sent`, so that a connection that breaks at once does not cost a whole cap.
fn charge_unseen(ticket: &mut Ticket, sent: Instant) {
    if ticket.entry.verb == Verb::Chat {
        let written = (sent.elapsed().as_secs_f64() * TOKENS_A_SECOND) as u32;
        let mut usage = ticket.entry.usage;
        usage.output_tokens = written.min(ticket.most_usage().output_tokens);
        ticket.charge(Spent { usage, is_estimated: true, ..Spent::default() });
    }
}

pub(super) fn answer(status: StatusCode, headers: HeaderMap, body: Body) -> Response {
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    response
}

/// Its documents say 503, and its users report 404.
fn finds_no_provider(status: StatusCode, body: &[u8]) -> bool {
    let says_so = || String::from_utf8_lossy(body).to_lowercase().contains("no endpoints found");
    matches!(status, StatusCode::NOT_FOUND | StatusCode::SERVICE_UNAVAILABLE) && says_so()
}

impl Incoming {
    pub async fn call(
        upstream: &Upstream,
        request: reqwest::Request,
        longest: Duration,
    ) -> Result<Self, Failure> {
        let (silence, now) = (upstream.endpoint.timeout(), Instant::now());
        match timeout_at(now + silence.min(longest), upstream.client.execute(request)).await {
            Ok(Ok(response)) => Ok(Self { response, silence, deadline: now + longest }),
            Ok(Err(error)) if error.is_connect() => {
                Err(broken("provider_unreachable", "The provider cannot be reached.").passing())
            }
            Ok(Err(_)) => Err(cut()),
            Err(_) => Err(late()),
        }
    }

    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    pub fn headers(&self) -> HeaderMap {
        passed_back(self.response.headers())
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        let now = Instant::now();
        // A timeout never fires on a stream that always has more.
        if now >= self.deadline {
            return Err(late());
        }
        let piece = timeout_at(self.deadline.min(now + self.silence), self.response.chunk()).await;
        piece.map_err(|_| late())?.map_err(|_| cut())
    }

    pub async fn whole(&mut self, most: usize) -> Result<Bytes, Failure> {
        let (mut pieces, mut length) = (Vec::with_capacity(1), 0);
        while let Some(piece) = self.next().await? {
            length += piece.len();
            if length > most {
                return Err(too_large());
            }
            pieces.push(piece);
        }
        Ok(if pieces.len() == 1 { pieces.swap_remove(0) } else { pieces.concat().into() })
    }

    /// The body of an answer that is no success. A redirect is not passed on, since the caller
    /// would follow it with its key and its prompt to somewhere unguarded.
    pub async fn refusal(&mut self, upstream: &Upstream) -> Result<Bytes, Failure> {
        if self.status().is_redirection() {
            return Err(broken(
                "provider_redirected",
                "The provider redirects. Check its base_url.",
            ));
        }
        Ok(upstream.without_key(self.whole(MOST_ERROR_BYTES).await?))
    }
}

pub(super) fn too_large() -> Failure {
    broken("answer_too_large", "The provider's answer is too large.")
}

fn cut() -> Failure {
    broken("provider_cut", "The provider's connection broke before the end of its answer.")
        .passing()
}

fn late() -> Failure {
    Failure::new(StatusCode::GATEWAY_TIMEOUT, "provider_timeout", "The provider took too long.")
}

fn broken(code: &'static str, message: &str) -> Failure {
    Failure::new(StatusCode::BAD_GATEWAY, code, message)
}
