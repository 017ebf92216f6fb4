//! What has happened: the journal, events, the activity log, and each reader's notices.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use doorward_guard::{Activity, Denied, Entry, Event, Refusal};
use doorward_store::{EventFilter, JournalFilter, Notice, Store};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Asked, Staff};
use crate::app::App;
use crate::application::Application;
use crate::body::{Payload, Sent};
use crate::failure::Failure;
use crate::routes::records::{Id, Paging};

#[derive(Serialize, ToSchema)]
pub(super) struct Journal {
    entries: Vec<Entry>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Events {
    events: Vec<Event>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct ActivityLog {
    activity: Vec<Activity>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Inbox {
    notices: Vec<Notice>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Whose {
    /// The key's own user, unless given.
    user: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadThrough {
    /// The newest event that was read.
    through: Uuid,
}

impl Payload for ReadThrough {
    const SHAPE: &str = "through, an event's id";
}

/// List the journal
#[utoipa::path(
    get, path = "/api/v1/guard/journal", tag = "guard: staff", params(JournalFilter, Paging),
    security(("session" = [])),
    responses(
        (status = 200, description = "Newest first. A viewer sees no private task's rows", body = Journal),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn list_journal(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    Asked(mut filter): Asked<JournalFilter>,
    paging: Paging,
) -> Result<Json<Journal>, Failure> {
    filter.hidden_tasks = app.server.keeper.view().policy.tasks_hidden_from(&actor);
    Ok(Json(Journal { entries: caught_up(&app).await?.journal(&filter, paging.page()).await? }))
}

/// Show one call's row
#[utoipa::path(
    get, path = "/api/v1/guard/journal/{id}", tag = "guard: staff",
    params(Id), security(("session" = [])),
    responses(
        (status = 200, description = "The row", body = Entry),
        (status = "default", description = "Refused, or not found; a call has no row until it ends"),
    ),
)]
pub(super) async fn show_entry(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    call: Id,
) -> Result<Json<Entry>, Failure> {
    let entry = caught_up(&app).await?.entry(call.id).await?;
    let hidden = app.server.keeper.view().policy.tasks_hidden_from(&actor);
    let entry = entry.filter(|entry| entry.task.as_ref().is_none_or(|task| !hidden.contains(task)));
    let message = "No call that has ended has that id.";
    entry
        .map(Json)
        .ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, Denied::NotFound.into(), message))
}

/// List events, such as flags and anomalies
#[utoipa::path(
    get, path = "/api/v1/guard/events", tag = "guard: staff", params(EventFilter, Paging),
    security(("session" = [])),
    responses(
        (status = 200, description = "Newest first. A viewer sees no private task's reasons or rows", body = Events),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn list_events(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    Asked(filter): Asked<EventFilter>,
    paging: Paging,
) -> Result<Json<Events>, Failure> {
    let events = caught_up(&app).await?.events(&filter, paging.page()).await?;
    let policy = &app.server.keeper.view().policy;
    Ok(Json(Events {
        events: events.into_iter().map(|event| policy.event_for(&actor, event)).collect(),
    }))
}

/// List the activity log
#[utoipa::path(
    get, path = "/api/v1/guard/activity", tag = "guard: staff",
    params(Paging), security(("session" = [])),
    responses(
        (status = 200, description = "Newest first", body = ActivityLog),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn list_activity(
    State(app): State<Arc<App>>,
    _: Staff,
    paging: Paging,
) -> Result<Json<ActivityLog>, Failure> {
    Ok(Json(ActivityLog { activity: caught_up(&app).await?.activity(paging.page()).await? }))
}

/// List what one person should be told
///
/// These are their own limits' warnings and their blocks, for the application to show them.
#[utoipa::path(
    get, path = "/api/v1/guard/notices", tag = "guard: programs",
    params(Whose, Paging), security(("key" = [])),
    responses(
        (status = 200, description = "Newest first, with no reasons", body = Events),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn list_notices(
    State(app): State<Arc<App>>,
    application: Application,
    Asked(whose): Asked<Whose>,
    paging: Paging,
) -> Result<Json<Events>, Failure> {
    let user = application.user(whose.user.as_deref())?.ok_or_else(|| {
        Failure::new(
            StatusCode::BAD_REQUEST,
            Refusal::UserRequired.code(),
            "Name a user, as in ?user=ID.",
        )
    })?;
    let task = application.0.task.as_deref();
    Ok(Json(Events {
        events: caught_up(&app).await?.notices_for(&user, task, paging.page()).await?,
    }))
}

/// Show your inbox
#[utoipa::path(
    get, path = "/api/v1/guard/inbox", tag = "guard: staff",
    params(Paging), security(("session" = [])),
    responses(
        (status = 200, description = "Newest first", body = Inbox),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn show_inbox(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    paging: Paging,
) -> Result<Json<Inbox>, Failure> {
    Ok(Json(Inbox { notices: caught_up(&app).await?.inbox(actor.account, paging.page()).await? }))
}

/// Mark your notices as read
#[utoipa::path(
    post, path = "/api/v1/guard/inbox/read", tag = "guard: staff", request_body = ReadThrough,
    security(("session" = [])),
    responses(
        (status = 204, description = "Marked"),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn read_inbox(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    Sent(read): Sent<ReadThrough>,
) -> Result<StatusCode, Failure> {
    app.server.store.read_inbox(actor.account, read.through, app.server.keeper.now()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The store, once it has every call that has been answered.
async fn caught_up(app: &App) -> Result<&Store, Failure> {
    app.server.keeper.catch_up().await?;
    Ok(&app.server.store)
}
