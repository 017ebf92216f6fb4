//! Reads a JSON body within bounds of size and time, and never repeats it in an error.

use std::str::FromStr;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use serde_json::error::Category;

use crate::Problem;
use crate::app::App;

/// The body of one route's requests.
pub(crate) trait Payload: DeserializeOwned {
    /// The right shape in words, to show in place of the parser's message, which quotes.
    const SHAPE: &str;
    const MOST_BYTES: usize = 16 * 1024;

    fn too_large() -> Problem {
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "body-too-large", "The body is too large")
            .with("max", Self::MOST_BYTES)
    }
}

/// Extracts a [`Payload`].
pub(crate) struct Sent<T>(pub T);

impl<T: Payload> FromRequest<Arc<App>> for Sent<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        read(request.into_body(), app).await.map(Self)
    }
}

pub(crate) async fn read<T: Payload>(body: Body, app: &App) -> Result<T, Problem> {
    if body.size_hint().lower() > T::MOST_BYTES as u64 {
        return Err(T::too_large());
    }
    let reading = Limited::new(body, T::MOST_BYTES).collect();
    match tokio::time::timeout(app.server.limits.client_timeout(), reading).await {
        Ok(Ok(body)) => parse(&body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(T::too_large()),
        Ok(Err(_)) => Err(Problem::bad_request("The body was cut short.")),
        Err(_) => Err(Problem::new(
            StatusCode::REQUEST_TIMEOUT,
            "request-timeout",
            "The body came too slowly",
        )),
    }
}

/// A member that must be there. Payloads hold such members as options, since leaving one out is
/// 422 and not 400.
pub(crate) fn required<T>(field: &'static str, value: Option<T>) -> Result<T, Problem> {
    value.ok_or_else(|| Problem::invalid(field, format!("{field} is required")))
}

/// One of an enum's words.
pub(crate) fn one_of<T: FromStr + strum::VariantNames>(
    field: &'static str,
    word: &str,
) -> Result<T, Problem> {
    word.parse().map_err(|_| {
        Problem::invalid(field, format!("{field} takes only {}", T::VARIANTS.join(", ")))
    })
}

fn parse<T: Payload>(bytes: &[u8]) -> Result<T, Problem> {
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let wrong_shape =
        || Problem::bad_request(format!("The body must be a JSON object with only {}.", T::SHAPE));
    // Serde would also fill a struct from an array.
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(wrong_shape());
    }
    serde_json::from_slice(json).map_err(|error| match error.classify() {
        Category::Data => wrong_shape(),
        _ => Problem::bad_request(format!(
            "The body is not JSON in UTF-8 (line {}, column {}).",
            error.line(),
            error.column()
        )),
    })
}
