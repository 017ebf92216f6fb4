//! Self-flagging: the instruction that a program gives its model, and the flags that come of it.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use doorward_guard::{Event, FlagRefusal};
use doorward_keeper::{FlagError, FlagReport};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Asked;
use crate::app::App;
use crate::application::Application;
use crate::body::{Payload, Sent};
use crate::failure::Failure;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct WhichTask {
    /// The key's task or the default task, unless given.
    task: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Instruction {
    self_flag: bool,
    /// For the program's own system prompt. It is null unless the task self-flags.
    instruction: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct FlagRequest {
    task: Option<String>,
    user: Option<String>,
    /// It wins over `requestId`.
    turn_ref: Option<String>,
    /// A call's `X-Doorward-Request-Id`. A string that is no UUID is taken as a `turnRef`.
    request_id: Option<String>,
    /// The first 500 characters are kept.
    reason: Option<String>,
}

impl Payload for FlagRequest {
    const SHAPE: &str = "the strings task, user, turnRef, requestId and reason";
    const MOST_BYTES: usize = 256 * 1024;
}

#[derive(Serialize, ToSchema)]
pub(super) struct Flagged {
    /// `recorded`, `duplicate`, or `off` if the task does not self-flag.
    outcome: &'static str,
    /// The flag, if it was recorded.
    event: Option<Event>,
}

/// Ask whether a task self-flags, and get its instruction
#[utoipa::path(
    get, path = "/api/v1/guard/instruction", tag = "guard: programs", params(WhichTask),
    security(("key" = [])),
    responses(
        (status = 200, description = "An unknown task does not self-flag", body = Instruction),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn show_instruction(
    State(app): State<Arc<App>>,
    application: Application,
    Asked(asked): Asked<WhichTask>,
) -> Result<Json<Instruction>, Failure> {
    let view = app.server.keeper.view();
    let task = view.policy.task_of(application.task(asked.task.as_deref())?.as_ref());
    let instruction = task.ok().flatten().and_then(|task| view.policy.instruction(&task));
    Ok(Json(Instruction { self_flag: instruction.is_some(), instruction }))
}

/// Report a request as off its task's purpose
#[utoipa::path(
    post, path = "/api/v1/guard/flags", tag = "guard: programs", request_body = FlagRequest,
    security(("key" = [])),
    responses(
        (status = 200, description = "What became of it", body = Flagged),
        (status = "default", description = "`unknown_task`, `invalid_ref`, `invalid_user`, `unknown_user` or `not_recorded`"),
    ),
)]
pub(super) async fn report_flag(
    State(app): State<Arc<App>>,
    application: Application,
    Sent(request): Sent<FlagRequest>,
) -> Result<Json<Flagged>, Failure> {
    let keeper = &app.server.keeper;
    let task = keeper.view().policy.task_of(application.task(request.task.as_deref())?.as_ref());
    let task = task.ok().flatten();
    let report = FlagReport {
        task: task.as_deref().unwrap_or_default(),
        user: application.0.user.as_deref().or(request.user.as_deref()),
        turn_ref: request.turn_ref.as_deref(),
        request_id: request.request_id.as_deref(),
        reason: request.reason.as_deref(),
    };
    match keeper.flag(report).await {
        Ok(event) => Ok(Json(Flagged { outcome: "recorded", event: Some(event) })),
        Err(FlagError::Refused(why @ (FlagRefusal::Duplicate | FlagRefusal::Off))) => {
            Ok(Json(Flagged { outcome: why.into(), event: None }))
        }
        Err(error) => Err(error.into()),
    }
}
