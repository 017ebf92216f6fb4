//! Admissions: ask once for all the calls of a turn.

use std::num::NonZeroU32;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::app::App;
use crate::application::{Application, label};
use crate::body::{Payload, Sent};
use crate::failure::Failure;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct AdmissionRequest {
    task: Option<String>,
    user: Option<String>,
    /// The program's name for the piece of work. Its calls' rows and flags carry it.
    turn_ref: Option<String>,
    /// Capped by the setting `guard.admission_seconds`.
    #[schema(value_type = u32, minimum = 1)]
    ttl_seconds: NonZeroU32,
}

impl Payload for AdmissionRequest {
    const SHAPE: &str =
        "the strings task, user and turnRef, and ttlSeconds, which must be 1 or more";
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Admitted {
    /// To send in `X-Doorward-Admission`.
    token: String,
    #[schema(value_type = String, format = DateTime)]
    expires_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TokenQuestion {
    token: String,
    task: Option<String>,
    user: Option<String>,
}

impl Payload for TokenQuestion {
    const SHAPE: &str = "the strings token, task and user";
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Validity {
    valid: bool,
    calls_left: u32,
}

/// Ask for an admission
///
/// Blocks and the task's limits are checked now, and not again for calls that carry the token.
#[utoipa::path(
    post, path = "/api/v1/guard/admissions", tag = "guard: programs",
    request_body = AdmissionRequest,
    security(("key" = [])),
    responses(
        (status = 200, description = "The token", body = Admitted),
        (status = "default", description = "Refused; `reason` says why"),
    ),
)]
pub(super) async fn admit(
    State(app): State<Arc<App>>,
    application: Application,
    Sent(request): Sent<AdmissionRequest>,
) -> Result<Json<Admitted>, Failure> {
    let (task, user) =
        (application.task(request.task.as_deref())?, application.user(request.user.as_deref())?);
    let turn_ref = label(request.turn_ref.as_deref(), "invalid_ref")?;
    let (token, admission) =
        app.server.keeper.admit(task.as_ref(), user, turn_ref, request.ttl_seconds).await?;
    Ok(Json(Admitted { token: token.expose_secret().to_owned(), expires_at: admission.expires_at }))
}

/// Ask whether a token is valid for a task and user
#[utoipa::path(
    post, path = "/api/v1/guard/admissions/verify", tag = "guard: programs",
    request_body = TokenQuestion,
    security(("key" = [])),
    responses(
        (status = 200, description = "The answer; asking uses none of its calls", body = Validity),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn verify_admission(
    State(app): State<Arc<App>>,
    application: Application,
    Sent(question): Sent<TokenQuestion>,
) -> Result<Json<Validity>, Failure> {
    let keeper = &app.server.keeper;
    let task =
        keeper.view().policy.task_of(application.task(question.task.as_deref())?.as_ref())?;
    let user = application.user(question.user.as_deref())?;
    let admission = keeper.admission(&question.token, task.as_ref(), user.as_ref()).await?;
    let calls_left = admission.map_or(0, |admission| admission.calls_left);
    Ok(Json(Validity { valid: calls_left > 0, calls_left }))
}
