//! Why the guard or the gateway did not do as asked. On a guard route that is a [`Problem`], and
//! on a gateway route an error in the shape of the caller's SDK.

use axum::http::header::{HeaderName, RETRY_AFTER};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use doorward_catalogue::NoEndpoint;
use doorward_guard::{Denied, FlagRefusal, Refusal, Status};
use doorward_keeper::{ChangeError, FlagError, Stop, Ticket, Unavailable};
use doorward_wire::{Dialect, Unreadable};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::Problem;

pub(crate) const REQUEST_ID: HeaderName = HeaderName::from_static("x-doorward-request-id");
const REFUSAL: HeaderName = HeaderName::from_static("x-doorward-refusal");
const SHOULD_RETRY: HeaderName = HeaderName::from_static("x-should-retry");

/// It never quotes a call's content or a provider's answer.
#[derive(Debug)]
pub(crate) struct Failure(Box<Details>);

#[derive(Debug)]
struct Details {
    status: StatusCode,
    code: &'static str,
    message: String,
    particulars: Map<String, Value>,
    retry_after: Option<u64>,
    /// Whether an SDK's quick retries could cure it.
    is_passing: bool,
}

impl Failure {
    pub fn new(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        let (message, particulars) = (message.to_string(), Map::new());
        Self(
            Details { status, code, message, particulars, retry_after: None, is_passing: false }
                .into(),
        )
    }

    /// Says that trying again in a second may work.
    pub fn passing(self) -> Self {
        self.passing_in(1)
    }

    pub fn passing_in(mut self, seconds: u64) -> Self {
        (self.0.is_passing, self.0.retry_after) = (true, Some(seconds));
        self
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.0.particulars.insert(name.to_owned(), value.into());
        self
    }

    pub fn code(&self) -> &'static str {
        self.0.code
    }

    /// Writes the row of a call that ends with this failure.
    pub async fn end(self, mut ticket: Ticket) -> Self {
        let is_late = self.0.status == StatusCode::GATEWAY_TIMEOUT;
        ticket.fail(if is_late { Status::Timeout } else { Status::Error }, self.0.code);
        // The caller is told of this failure, whether or not the store has one too.
        let _ = ticket.finish().await;
        self
    }

    pub fn for_sdk(self, dialect: Dialect, request: Uuid) -> Response {
        (self.0.status, self.headers(), axum::Json(self.sdk_body(dialect, request))).into_response()
    }

    pub fn sdk_body(self, dialect: Dialect, request: Uuid) -> Value {
        let Details { status, code, message, particulars, .. } = *self.0;
        dialect.error_body(status.as_u16(), code, &message, particulars, &request.to_string())
    }

    fn headers(&self) -> HeaderMap {
        let should_retry = if self.0.is_passing { "true" } else { "false" };
        let words = [(REFUSAL, self.0.code), (SHOULD_RETRY, should_retry)];
        let words = words.map(|(name, word)| (name, HeaderValue::from_static(word)));
        words.into_iter().chain(self.0.retry_after.map(|wait| (RETRY_AFTER, wait.into()))).collect()
    }
}

pub(crate) fn request_id(id: Uuid) -> HeaderValue {
    let mut text = Uuid::encode_buffer();
    HeaderValue::from_str(id.hyphenated().encode_lower(&mut text)).expect("an id is ASCII")
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let headers = self.headers();
        let Details { status, code, message, particulars, .. } = *self.0;
        let title = status.canonical_reason().unwrap_or("Refused");
        let problem = Problem::new(status, code.replace('_', "-"), title).detail(message);
        let members = particulars.into_iter().chain([("reason".to_owned(), code.into())]);
        (headers, members.fold(problem, |problem, (name, value)| problem.with(&name, value)))
            .into_response()
    }
}

impl From<Unavailable> for Failure {
    fn from(unavailable: Unavailable) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", unavailable).passing()
    }
}

impl From<doorward_store::StoreError> for Failure {
    fn from(error: doorward_store::StoreError) -> Self {
        Unavailable::from(error).into()
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        let Stop::Refused { refusal, retry_after } = stop else { return Unavailable.into() };
        let status = match refusal {
            Refusal::TaskRequired | Refusal::UnknownTask | Refusal::UserRequired => {
                StatusCode::BAD_REQUEST
            }
            Refusal::TaskBlocked { .. } => StatusCode::FORBIDDEN,
            Refusal::ModelUnfit { .. }
            | Refusal::ModelUnverified { .. }
            | Refusal::ModelUnpriced { .. }
            | Refusal::ExtraUnpriced { .. } => StatusCode::UNPROCESSABLE_ENTITY,
            Refusal::NoRoom(_) => StatusCode::TOO_MANY_REQUESTS,
        };
        let mut failure = Self::new(status, refusal.code(), &refusal);
        failure.0.is_passing = matches!(&refusal, Refusal::NoRoom(full) if full.is_only_held());
        (failure.0.particulars, failure.0.retry_after) = (refusal.details(), retry_after);
        failure
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Stop::from(refusal).into()
    }
}

impl From<NoEndpoint> for Failure {
    fn from(why: NoEndpoint) -> Self {
        Self::new(StatusCode::BAD_REQUEST, why.into(), why)
    }
}

impl From<Unreadable> for Failure {
    fn from(why: Unreadable) -> Self {
        let (status, code) = match why {
            Unreadable::ContentType => (StatusCode::UNSUPPORTED_MEDIA_TYPE, "unreadable_body"),
            Unreadable::Unguarded(_) => (StatusCode::BAD_REQUEST, "not_forwarded"),
            _ => (StatusCode::BAD_REQUEST, "unreadable_body"),
        };
        Self::new(status, code, why)
    }
}

impl From<FlagError> for Failure {
    fn from(error: FlagError) -> Self {
        let FlagError::Refused(why) = error else { return Unavailable.into() };
        let status = match why {
            FlagRefusal::NotRecorded => StatusCode::NOT_FOUND,
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, why.into(), why)
    }
}

impl From<Denied> for Failure {
    fn from(why: Denied) -> Self {
        let status = match why {
            Denied::Forbidden | Denied::OwnerOnly | Denied::OwnBlock => StatusCode::FORBIDDEN,
            Denied::NotFound | Denied::UnknownTask | Denied::UnknownEndpoint => {
                StatusCode::NOT_FOUND
            }
            Denied::AlreadyBlocked | Denied::NotBlocked => StatusCode::CONFLICT,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::new(status, why.into(), why)
    }
}

impl From<ChangeError> for Failure {
    fn from(error: ChangeError) -> Self {
        if let ChangeError::Denied(why) = error { why.into() } else { Unavailable.into() }
    }
}
