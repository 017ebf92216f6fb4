//! `check` and `report`, for a program that calls its provider itself.

use std::num::NonZeroU32;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use doorward_catalogue::EndpointKind;
use doorward_guard::{Call, Entry, Label, MOST_ANSWERS, Money, Needs, Status, Usage, Verb};
use doorward_keeper::{Spent, Ticket};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::app::App;
use crate::application::{Application, label};
use crate::body::{Payload, Sent};
use crate::failure::{Failure, REQUEST_ID, request_id};
use crate::gateway::models_of;

const USUAL_SECONDS: u32 = 600;
/// The most input that is held for, so that one wrong estimate cannot fill a budget.
const MOST_INPUT: u32 = 2_000_000;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct CheckRequest {
    task: Option<String>,
    user: Option<String>,
    source: Option<String>,
    /// An admission's token.
    admission: Option<String>,
    /// Needed only when several endpoints could be meant.
    endpoint: Option<String>,
    /// The endpoint's own unless given.
    model: Option<Label>,
    #[serde(default)]
    verb: Verb,
    /// What the call's messages and options need.
    #[serde(default)]
    needs: Needs,
    /// The program's estimate, which is held until the report.
    #[serde(default)]
    input_tokens: u32,
    /// For speech.
    #[serde(default)]
    characters: u32,
    #[schema(value_type = Option<u32>, minimum = 1)]
    max_output_tokens: Option<NonZeroU32>,
    /// How many answers or images; 1 unless given.
    #[schema(value_type = Option<u32>, minimum = 1)]
    answers: Option<NonZeroU32>,
    /// The names of the options that the program means to send.
    #[serde(default)]
    parameters: Vec<String>,
    /// How long the report may take; 600 unless given.
    #[schema(value_type = Option<u32>, minimum = 1)]
    ttl_seconds: Option<NonZeroU32>,
}

impl Payload for CheckRequest {
    const SHAPE: &str = "the strings task, user, source, admission, endpoint, model and verb, the \
        arrays needs and parameters, and the counts inputTokens, characters, maxOutputTokens, \
        answers and ttlSeconds";
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Permit {
    /// The journal row, to report on.
    request_id: Uuid,
    endpoint: Label,
    /// The model to send.
    model: Label,
    /// With `json` here, leave the format option out and put the schema in the system prompt.
    guard_warnings: Needs,
    /// Whether to send OpenRouter `provider.require_parameters`.
    require_parameters: bool,
    /// Those of `parameters` to leave out.
    stripped_params: Vec<String>,
    /// With no report by then, the call is counted at what was held.
    #[schema(value_type = String, format = DateTime)]
    expires_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct CallReport {
    request_id: Uuid,
    /// An `error` with no usage or cost counts for nothing.
    status: Status,
    /// Without it, the call is counted at what was held.
    usage: Option<Usage>,
    /// What the provider says that it charged, in dollars.
    cost: Option<Money>,
    /// What the person said, for a task in a classifier mode. It is not stored.
    message: Option<String>,
}

impl Payload for CallReport {
    const SHAPE: &str = "requestId, status (success, error or timeout), the object usage, the number \
        cost and the string message";
    const MOST_BYTES: usize = 256 * 1024;
}

/// Ask whether a call may be made
///
/// If so, its room is held until it is reported.
#[utoipa::path(
    post, path = "/api/v1/guard/check", tag = "guard: programs", request_body = CheckRequest,
    security(("key" = [])),
    responses(
        (status = 200, description = "Make the call, and report it", body = Permit),
        (status = "default", description = "Do not make it; `reason` says why"),
    ),
)]
pub(super) async fn check_call(
    State(app): State<Arc<App>>,
    application: Application,
    Sent(request): Sent<CheckRequest>,
) -> Result<Response, Failure> {
    let id = Uuid::now_v7();
    let mut ticket = app.server.keeper.begin(id, request.verb)?;
    ticket.entry.key = Some(application.0.id);
    let outcome = match check(&app, &application, request, &mut ticket).await {
        Ok(permit) => ticket
            .await_report(permit.expires_at)
            .await
            .map(|()| Json(permit))
            .map_err(Failure::from),
        Err(failure) => Err(failure.end(ticket).await),
    };
    Ok(([(REQUEST_ID, request_id(id))], outcome).into_response())
}

async fn check(
    app: &App,
    application: &Application,
    request: CheckRequest,
    ticket: &mut Ticket,
) -> Result<Permit, Failure> {
    let (keeper, view) = (&app.server.keeper, app.server.keeper.view());
    let (task, user) =
        (application.task(request.task.as_deref())?, application.user(request.user.as_deref())?);
    ticket.entry.source = label(request.source.as_deref(), "invalid_source")?;
    let key = view.policy.task_of(task.as_ref()).ok().flatten();
    let declared = key.and_then(|key| view.policy.task(&key));
    let endpoint = view.directory.choose(
        request.endpoint.as_deref(),
        request.model.as_deref(),
        None,
        |endpoint| declared.is_none_or(|task| task.may_use(&endpoint.name)),
    )?;
    let models = models_of(keeper, &view, endpoint, request.model.as_ref(), &[])?;

    let answers = request.answers.map_or(1, NonZeroU32::get).min(MOST_ANSWERS);
    let input = Usage {
        input_tokens: request.input_tokens.min(MOST_INPUT),
        characters: request.characters.min(MOST_INPUT),
        images: if request.verb.makes_images() { answers } else { 0 },
        ..Usage::default()
    };
    let call = Call {
        task,
        user,
        shown: request.needs,
        input,
        max_output_tokens: request.max_output_tokens,
        answers,
        ..Call::new(request.verb, endpoint.name.clone(), &models)
    };
    let allowed = ticket.check(&view.policy, call, request.admission.as_deref()).await?;
    app.metrics.count_budget_warnings(&allowed.budget_warnings);
    ticket.charge(Spent { usage: ticket.most_usage(), is_estimated: true, ..Spent::default() });

    let model = &models[0];
    let require_parameters =
        endpoint.kind == EndpointKind::OpenRouter && model.requires_parameters(allowed.needs);
    let mut stripped_params = request.parameters;
    stripped_params.retain(|option| require_parameters && model.strips(option).is_some());
    let names: std::collections::BTreeSet<_> =
        stripped_params.iter().filter_map(|option| model.strips(option)).collect();
    ticket.entry.stripped_params = names.into_iter().map(Into::into).collect();
    let seconds = request.ttl_seconds.map_or(USUAL_SECONDS, NonZeroU32::get);
    let seconds = seconds.min(app.server.gateway.longest_call_seconds.get());
    Ok(Permit {
        request_id: ticket.entry.id,
        endpoint: endpoint.name.clone(),
        model: model.name.clone(),
        guard_warnings: ticket.entry.guard_warnings,
        require_parameters,
        stripped_params,
        expires_at: ticket.entry.at + SignedDuration::from_secs(seconds.into()),
    })
}

/// Report how a checked call went
#[utoipa::path(
    post, path = "/api/v1/guard/report", tag = "guard: programs", request_body = CallReport,
    security(("key" = [])),
    responses(
        (status = 200, description = "The call's journal row", body = Entry),
        (status = 404, description = "`not-awaited`: this key did not check it, or it was reported or has expired"),
        (status = 422, description = "`implausible-report`: far above the hold, which is charged instead"),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn report_call(
    State(app): State<Arc<App>>,
    application: Application,
    Sent(report): Sent<CallReport>,
) -> Result<Json<Entry>, Failure> {
    let keeper = &app.server.keeper;
    let mut ticket = keeper.resume(report.request_id, Some(application.0.id)).ok_or_else(|| {
        let message = "No call of this key's awaits a report under that id. It may have expired.";
        Failure::new(StatusCode::NOT_FOUND, "not_awaited", message)
    })?;
    let standing = ticket.entry.clone();
    match (report.status, report.usage, report.cost) {
        (Status::Error, None, None) => ticket.waive(),
        (_, usage, billed) => {
            let is_estimated = usage.is_none();
            ticket.charge(Spent {
                usage: usage.unwrap_or(ticket.entry.usage),
                is_estimated,
                billed,
                ..Spent::default()
            });
        }
    }
    if !ticket.is_plausible() {
        ticket.entry = standing;
        let message = "The report is far above what the check held, so that is charged instead.";
        let failure = Failure::new(StatusCode::UNPROCESSABLE_ENTITY, "implausible_report", message);
        return Err(failure.end(ticket).await);
    }
    match report.status {
        Status::Success => ticket.succeed(),
        Status::Error => ticket.fail(Status::Error, "provider_error"),
        Status::Timeout => ticket.fail(Status::Timeout, "provider_timeout"),
    }
    ticket.sample(&keeper.view().policy, || report.message);
    let entry = ticket.entry.clone();
    ticket.finish().await?;
    Ok(Json(entry))
}
