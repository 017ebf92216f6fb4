//! Errors, and the one place where they become answers (RFC 9457).

use std::borrow::Cow;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use doorward_store::StoreError;
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::app::App;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";
const STANDARD_MEMBERS: [&str; 6] = ["type", "title", "status", "detail", "instance", "errors"];

/// Why a request was refused. It must never quote the caller's text or a vendor's body.
#[derive(Clone, Debug)]
pub struct Problem(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    status: StatusCode,
    slug: Cow<'static, str>,
    title: Cow<'static, str>,
    detail: Option<String>,
    errors: Vec<FieldError>,
    extra: Map<String, Value>,
    retry_after: Option<u64>,
}

/// A refusal, as RFC 9457 describes. Some kinds have more members.
#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub(crate) struct ProblemBody {
    /// Ends in a slug that names the kind of problem.
    r#type: String,
    title: String,
    status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    /// The request's path.
    instance: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    errors: Vec<FieldError>,
    #[serde(flatten)]
    #[schema(ignore)]
    extra: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
struct FieldError {
    field: &'static str,
    message: String,
}

impl Problem {
    /// A problem of the kind `slug`. A status that is no error becomes 403, since a client could
    /// take it for a verdict.
    pub fn new(
        status: StatusCode,
        slug: impl Into<Cow<'static, str>>,
        title: impl Into<Cow<'static, str>>,
    ) -> Self {
        let is_error = status.is_client_error() || status.is_server_error();
        Self(Box::new(Details {
            status: if is_error { status } else { StatusCode::FORBIDDEN },
            slug: slug.into(),
            title: title.into(),
            detail: None,
            errors: Vec::new(),
            extra: Map::new(),
            retry_after: None,
        }))
    }

    /// Says what happened, and what to do next.
    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = Some(detail.into());
        self
    }

    /// Adds a member. One with a standard member's name is left out.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        if !STANDARD_MEMBERS.contains(&name) {
            self.0.extra.insert(name.to_owned(), value.into());
        }
        self
    }

    /// Says how long to wait before trying again.
    pub fn retry_after(mut self, seconds: u64) -> Self {
        self.0.retry_after = Some(seconds);
        self
    }

    pub(crate) fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad-request", "Bad request").detail(detail)
    }

    pub(crate) fn unauthorized(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", "Unauthorized").detail(detail)
    }

    pub(crate) fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", "Forbidden").detail(detail)
    }

    pub(crate) fn not_found(detail: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not-found", "Not found").detail(detail)
    }

    pub(crate) fn invalid(field: &'static str, message: impl ToString) -> Self {
        let message = message.to_string();
        let mut problem =
            Self::new(StatusCode::UNPROCESSABLE_ENTITY, "validation", "Invalid request")
                .detail(message.clone());
        problem.0.errors.push(FieldError { field, message });
        problem
    }

    pub(crate) fn rate_limited(limit: u32, seconds: u64) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "rate-limited", "Too many requests")
            .detail(format!("The limit is {limit} calls a minute. Try again in {seconds} seconds."))
            .retry_after(seconds)
    }

    pub(crate) fn unavailable(slug: &'static str, title: &'static str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, slug, title)
    }

    pub(crate) fn busy() -> Self {
        Self::unavailable("busy", "The server is busy")
            .detail("Too many calls are waiting. Try again shortly.")
            .retry_after(1)
    }

    pub(crate) fn internal() -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "Internal error")
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        tracing::error!(err = %error, "store.failed");
        Self::unavailable("store-unavailable", "The database is unavailable").retry_after(1)
    }
}

/// The body needs the request's path, so [`finish_answer`] writes it.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0.status, axum::Extension(self)).into_response()
    }
}

/// Middleware that writes each problem's body, and the headers that every answer has.
pub(crate) async fn finish_answer(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Response {
    let uri = request.uri().clone();
    let (mut head, body) = next.run(request).await.into_parts();
    head.headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    head.headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    let Some(Problem(details)) = head.extensions.remove() else {
        return Response::from_parts(head, body);
    };

    let Details { status, slug, title, detail, errors, extra, retry_after } = *details;
    head.headers.remove(CONTENT_LENGTH);
    head.headers.insert(CONTENT_TYPE, HeaderValue::from_static(MEDIA_TYPE));
    head.headers.extend(retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
    if status == StatusCode::UNAUTHORIZED {
        head.headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    let body = ProblemBody {
        r#type: format!("{}{slug}", app.server.settings.problem_base),
        title: title.into_owned(),
        status: status.as_u16(),
        detail,
        instance: uri.path().to_owned(),
        errors,
        extra,
    };
    (head, axum::Json(body)).into_response()
}
