//! Blocks: staff make and lift them, and a program may ask about one person.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use doorward_guard::{Block, Label, NewBlock};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Asked, Staff};
use crate::app::App;
use crate::application::Application;
use crate::body::{Payload, Sent};
use crate::failure::Failure;
use crate::routes::records::{Id, Paging};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Who {
    task: Option<String>,
    user: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Blocked {
    blocked: bool,
    /// The group that they are blocked from.
    group: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct BlockRequest {
    /// A task's key or a group's name. Either way the whole group is closed.
    #[serde(alias = "group")]
    task: String,
    user: String,
    /// The first 500 characters are kept.
    reason: Option<String>,
    /// The flag that led to it.
    origin_event: Option<Uuid>,
}

impl Payload for BlockRequest {
    const SHAPE: &str = "the strings task and user, and optionally reason and originEvent";
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LiftRequest {
    note: Option<String>,
}

impl Payload for LiftRequest {
    const SHAPE: &str = "the optional string note";
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct BlockFilter {
    /// Only this person's.
    user: Option<Label>,
    /// Whether to list lifted blocks too.
    lifted: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Blocks {
    blocks: Vec<Block>,
}

/// Ask whether a person is blocked from a task
#[utoipa::path(
    get, path = "/api/v1/guard/blocked", tag = "guard: programs",
    params(Who), security(("key" = [])),
    responses(
        (status = 200, description = "The answer, with no reason", body = Blocked),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn show_blocked(
    State(app): State<Arc<App>>,
    application: Application,
    Asked(who): Asked<Who>,
) -> Result<Json<Blocked>, Failure> {
    let view = app.server.keeper.view();
    let task = view.policy.task_of(application.task(who.task.as_deref())?.as_ref())?;
    let asked = task.zip(application.user(who.user.as_deref())?);
    let group = asked.and_then(|(task, user)| view.policy.blocking_group(&task, &user).cloned());
    Ok(Json(Blocked { blocked: group.is_some(), group }))
}

/// Block a person
#[utoipa::path(
    post, path = "/api/v1/guard/blocks", tag = "guard: staff", request_body = BlockRequest,
    security(("session" = [])),
    responses(
        (status = 201, description = "The block, in force at once", body = Block),
        (status = "default", description = "`forbidden`, `unknown_task`, `invalid_user`, `unknown_user`, `owner_only` or `already_blocked`"),
    ),
)]
pub(super) async fn create_block(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    Sent(request): Sent<BlockRequest>,
) -> Result<(StatusCode, Json<Block>), Failure> {
    let reason = request.reason.as_deref();
    let new = NewBlock { target: &request.task, user: &request.user, reason, origin: None };
    Ok((
        StatusCode::CREATED,
        Json(app.server.keeper.block(&actor, new, request.origin_event).await?),
    ))
}

/// List blocks
#[utoipa::path(
    get, path = "/api/v1/guard/blocks", tag = "guard: staff", params(BlockFilter, Paging),
    security(("session" = [])),
    responses(
        (status = 200, description = "Newest first. A viewer sees no private reason", body = Blocks),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn list_blocks(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    Asked(filter): Asked<BlockFilter>,
    paging: Paging,
) -> Result<Json<Blocks>, Failure> {
    let (store, view) = (&app.server.store, app.server.keeper.view());
    let blocks =
        store.blocks(filter.user.as_deref(), filter.lifted != Some(true), paging.page()).await?;
    let shown = blocks.into_iter().map(|block| view.policy.block_for(&actor, block));
    Ok(Json(Blocks { blocks: shown.collect() }))
}

/// Lift a block
#[utoipa::path(
    post, path = "/api/v1/guard/blocks/{id}/lift", tag = "guard: staff", params(Id),
    request_body = LiftRequest, security(("session" = [])),
    responses(
        (status = 200, description = "The block, whose record stays", body = Block),
        (status = "default", description = "`not_found`, `not_blocked`, `forbidden`, `owner_only` or `own_block`"),
    ),
)]
pub(super) async fn lift_block(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    block: Id,
    Sent(request): Sent<LiftRequest>,
) -> Result<Json<Block>, Failure> {
    Ok(Json(app.server.keeper.lift(&actor, block.id, request.note.as_deref()).await?))
}
