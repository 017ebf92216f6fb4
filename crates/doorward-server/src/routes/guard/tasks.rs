//! Tasks: what each is, how much of its limits is used, and what admins change about it.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use doorward_guard::{
    Account, Actor, Amounts, Denied, Fitness, GuardChoice, GuardMode, Label, Limits, Needs, Period,
    ScanMode, Setting, Span, Tally, TaskChoice,
};
use doorward_keeper::{Keeper, View};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::site::{Gauge, gauges};
use super::{Named, Staff};
use crate::app::App;
use crate::body::{Payload, Sent};
use crate::failure::Failure;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct TaskState {
    key: Label,
    label: String,
    purpose: String,
    needs: Needs,
    block_group: Label,
    private: bool,
    guard_mode: GuardMode,
    scan_mode: ScanMode,
    /// Whether it may have limits for each person.
    user_limits: bool,
    /// As the settings file has them.
    declared_limits: Limits,
    /// What admins have laid over those.
    admin_limits: TaskChoice,
    admin_modes: GuardChoice,
    /// People's own limits.
    #[schema(value_type = BTreeMap<String, Amounts>)]
    exceptions: BTreeMap<Label, Amounts>,
    endpoints: Vec<EndpointFit>,
    #[serde(flatten)]
    usage: UsageState,
}

/// Whether an endpoint's own model meets the task's declared needs.
#[derive(Serialize, ToSchema)]
pub(super) struct EndpointFit {
    endpoint: Label,
    model: Option<Label>,
    fitness: Option<Fitness>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct UsageState {
    /// All of today's use, forgiven or not.
    today: Tally,
    this_month: Tally,
    /// What calls in progress hold.
    held: Tally,
    /// Each limit in force.
    limits: Vec<Gauge>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Tasks {
    tasks: Vec<TaskState>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Forgiving {
    /// Without one, the task's own count is restarted.
    user: Option<Label>,
    period: Period,
}

impl Payload for Forgiving {
    const SHAPE: &str = "period (day or month) and the optional string user";
}

impl Payload for TaskChoice {
    const SHAPE: &str = "warnPercent and limits, as in {\"task\": {\"money\": {\"month\": 40}}}";
}

impl Payload for GuardChoice {
    const SHAPE: &str = "mode (off, self_flag, classifier or self_flag+classifier), purpose, \
        classifierSamplePercent and scan (withhold, refuse, observe or off)";
}

impl Payload for Amounts {
    const SHAPE: &str = "money, requests and tokens, each as in {\"day\": 10, \"month\": 100}";
}

/// List the declared tasks
#[utoipa::path(
    get, path = "/api/v1/guard/tasks", tag = "guard: staff", security(("session" = [])),
    responses(
        (status = 200, description = "By key", body = Tasks),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn list_tasks(
    State(app): State<Arc<App>>,
    _: Staff,
) -> Result<Json<Tasks>, Failure> {
    let (view, mut tasks) = (app.server.keeper.view(), Vec::new());
    for key in view.policy.rules().tasks.keys() {
        tasks.push(state(&app.server.keeper, &view, key).await?);
    }
    Ok(Json(Tasks { tasks }))
}

/// Show a task
#[utoipa::path(
    get, path = "/api/v1/guard/tasks/{task}", tag = "guard: staff", params(("task" = String, Path)),
    security(("session" = [])),
    responses(
        (status = 200, description = "The task", body = TaskState),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn show_task(
    State(app): State<Arc<App>>,
    _: Staff,
    Named(task): Named<Label>,
) -> Result<Json<TaskState>, Failure> {
    state(&app.server.keeper, &app.server.keeper.view(), &task).await.map(Json)
}

/// Set a task's limits
///
/// It replaces what admins set before. An amount that is left out is as declared.
#[utoipa::path(
    put, path = "/api/v1/guard/tasks/{task}/limits", tag = "guard: staff",
    params(("task" = String, Path)),
    request_body = TaskChoice, security(("session" = [])),
    responses(
        (status = 204, description = "In force"),
        (status = "default", description = "Refused; it needs a manager"),
    ),
)]
pub(super) async fn set_limits(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    Named(task): Named<Label>,
    Sent(choice): Sent<TaskChoice>,
) -> Result<StatusCode, Failure> {
    set(&app, &actor, Setting::Limits { task, choice }).await
}

/// Set a task's guard mode, purpose and scan mode
///
/// It replaces what admins set before. What is left out is as declared.
#[utoipa::path(
    put, path = "/api/v1/guard/tasks/{task}/modes", tag = "guard: staff",
    params(("task" = String, Path)),
    request_body = GuardChoice, security(("session" = [])),
    responses(
        (status = 204, description = "In force"),
        (status = "default", description = "Refused; it needs a manager"),
    ),
)]
pub(super) async fn set_modes(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    Named(task): Named<Label>,
    Sent(choice): Sent<GuardChoice>,
) -> Result<StatusCode, Failure> {
    set(&app, &actor, Setting::Mode { task, choice }).await
}

/// Show one person's use of a task
#[utoipa::path(
    get, path = "/api/v1/guard/tasks/{task}/users/{user}", tag = "guard: staff",
    params(("task" = String, Path), ("user" = String, Path)), security(("session" = [])),
    responses(
        (status = 200, description = "Their use and limits", body = UsageState),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn show_user(
    State(app): State<Arc<App>>,
    _: Staff,
    Named((task, user)): Named<(Label, Label)>,
) -> Result<Json<UsageState>, Failure> {
    let view = app.server.keeper.view();
    view.policy.task(&task).ok_or(Denied::UnknownTask)?;
    usage(&app.server.keeper, &view, &task, Some(&user)).await.map(Json)
}

/// Give one person limits of their own
///
/// An amount that is left out is as for everyone. With no amounts, the exception is deleted.
#[utoipa::path(
    put, path = "/api/v1/guard/tasks/{task}/users/{user}/limits", tag = "guard: staff",
    params(("task" = String, Path), ("user" = String, Path)), request_body = Amounts,
    security(("session" = [])),
    responses(
        (status = 204, description = "In force"),
        (status = "default", description = "Refused; it needs a manager"),
    ),
)]
pub(super) async fn set_exception(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    Named((task, user)): Named<(Label, Label)>,
    Sent(amounts): Sent<Amounts>,
) -> Result<StatusCode, Failure> {
    set(&app, &actor, Setting::Exception { task, user, amounts }).await
}

/// Delete one person's own limits
#[utoipa::path(
    delete, path = "/api/v1/guard/tasks/{task}/users/{user}/limits", tag = "guard: staff",
    params(("task" = String, Path), ("user" = String, Path)), security(("session" = [])),
    responses(
        (status = 204, description = "Deleted"),
        (status = "default", description = "Refused; it needs a manager"),
    ),
)]
pub(super) async fn delete_exception(
    app: State<Arc<App>>,
    staff: Staff,
    names: Named<(Label, Label)>,
) -> Result<StatusCode, Failure> {
    set_exception(app, staff, names, Sent(Amounts::default())).await
}

/// Forgive a day's or a month's use
///
/// The count restarts in all three units until the window ends. The limit and the budget stay.
#[utoipa::path(
    post, path = "/api/v1/guard/tasks/{task}/forgive", tag = "guard: staff",
    params(("task" = String, Path)),
    request_body = Forgiving, security(("session" = [])),
    responses(
        (status = 204, description = "Forgiven"),
        (status = "default", description = "Refused; it needs a manager"),
    ),
)]
pub(super) async fn forgive(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    Named(task): Named<Label>,
    Sent(request): Sent<Forgiving>,
) -> Result<StatusCode, Failure> {
    app.server.keeper.forgive(&actor, &task, request.user.as_ref(), request.period).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn set(app: &App, actor: &Actor, setting: Setting) -> Result<StatusCode, Failure> {
    app.server.keeper.set(actor, setting).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn state(keeper: &Keeper, view: &View, key: &Label) -> Result<TaskState, Failure> {
    let policy = &view.policy;
    let task = policy.task(key).ok_or(Denied::UnknownTask)?;
    let endpoints = view.directory.endpoints().filter(|endpoint| task.may_use(&endpoint.name));
    let endpoints = endpoints.map(|endpoint| {
        let model = endpoint.settings.model.clone();
        let fitness =
            model.clone().map(|name| keeper.model(view, endpoint, name).fitness(task.needs));
        EndpointFit { endpoint: endpoint.name.clone(), model, fitness }
    });
    let endpoints = endpoints.collect();
    Ok(TaskState {
        key: key.clone(),
        label: task.label.clone().unwrap_or_else(|| key.to_string()),
        purpose: policy.purpose(key).unwrap_or(key).to_owned(),
        needs: task.needs,
        block_group: policy.group_of(key).unwrap_or(key).clone(),
        private: task.private,
        guard_mode: policy.guard_mode(key),
        scan_mode: policy.scan_mode(Some(key)),
        user_limits: task.has_user_scope(),
        declared_limits: task.limits,
        admin_limits: policy.task_choice(key),
        admin_modes: policy.guard_choice(key).cloned().unwrap_or_default(),
        exceptions: policy.exceptions(key).cloned().unwrap_or_default(),
        endpoints,
        usage: usage(keeper, view, key, None).await?,
    })
}

async fn usage(
    keeper: &Keeper,
    view: &View,
    task: &Label,
    user: Option<&Label>,
) -> Result<UsageState, Failure> {
    let account = Account::in_task(task, user);
    let mut caps = view.policy.limits(task, user, &view.policy.calendar(keeper.now()));
    caps.retain(|cap| cap.account == account);
    let (today, held) = keeper.standing(&account, Span::Day).await?;
    let (this_month, _) = keeper.standing(&account, Span::Month).await?;
    Ok(UsageState { today, this_month, held, limits: gauges(keeper, &caps).await? })
}
