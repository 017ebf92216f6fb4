//! `/healthz` and `/metrics`, for the programs that watch the server.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::response::IntoResponse;
use doorward_store::Role;
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};

use crate::Problem;
use crate::app::App;
use crate::caller::{bearer, session_secret, staff};

/// Check that the server is ready
#[utoipa::path(
    get, path = "/healthz", tag = "operation",
    responses(
        (status = 200, description = "Ready", body = String),
        (status = 503, description = "The database does not answer"),
    ),
)]
pub(super) async fn health(State(app): State<Arc<App>>) -> Result<&'static str, Problem> {
    app.server.store.ping().await?;
    Ok("ok\n")
}

/// Read the Prometheus metrics
#[utoipa::path(
    get, path = "/metrics", tag = "operation", security(("metricsToken" = []), ("session" = [])),
    responses(
        (status = 200, description = "The metrics", body = String, content_type = "application/openmetrics-text"),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn metrics(
    State(app): State<Arc<App>>,
    head: Parts,
) -> Result<impl IntoResponse, Problem> {
    let sent = head.headers.get(AUTHORIZATION).and_then(bearer);
    match sent.zip(app.server.settings.metrics_token.as_ref()) {
        // Comparing digests tells nothing, by its timing, of how much of the token was right.
        Some((sent, token)) if Sha256::digest(sent) == Sha256::digest(token.expose_secret()) => {}
        _ if session_secret(&head.headers).is_some() => {
            drop(staff(&head, &app, Role::Viewer).await?)
        }
        _ => {
            return Err(Problem::unauthorized(
                "Sign in, or send the setting server.metrics_token as a bearer token.",
            ));
        }
    }
    let text = app.metrics.render(app.queue.len()).map_err(|_| Problem::internal())?;
    Ok(([(CONTENT_TYPE, crate::metrics::MEDIA_TYPE)], text))
}
