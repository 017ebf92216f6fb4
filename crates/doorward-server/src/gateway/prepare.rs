//! Everything before the provider: read the call, choose its endpoint, check it, scan it, edit it.

use std::borrow::Cow;

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use doorward_catalogue::{Endpoint, EndpointKind, NoEndpoint};
use doorward_guard::{Call, Label, Model, Need};
use doorward_keeper::{Keeper, Ticket, View};
use doorward_wire::{Dialect, Editor, Meter, Request, Route, Unreadable};

use super::relay::Outgoing;
use super::{own_header, screen};
use crate::app::App;
use crate::application::{Application, label};
use crate::body::{self, Unread};
use crate::failure::Failure;

const JSON: HeaderValue = HeaderValue::from_static("application/json");

pub(super) async fn prepare(
    route: Route,
    app: &App,
    application: &Application,
    ticket: &mut Ticket,
    request: axum::extract::Request,
) -> Result<Outgoing, Failure> {
    let (head, body) = request.into_parts();
    let header = |name| own_header(&head.headers, name);
    let (task, user) = (
        application.task(header("x-doorward-task"))?,
        application.user(header("x-doorward-user"))?,
    );
    (ticket.entry.task, ticket.entry.user) = (task.clone(), user.clone());
    ticket.entry.source = label(header("x-doorward-source"), "invalid_source")?;
    let body = read_body(&head.headers, body, app).await?;

    let (keeper, view) = (&app.server.keeper, app.server.keeper.view());
    let key = view.policy.task_of(task.as_ref()).ok().flatten();
    let declared = key.as_ref().and_then(|key| view.policy.task(key));
    let content_type = head.headers.get(CONTENT_TYPE).cloned().unwrap_or(JSON);
    let media = content_type.to_str().or(Err(Unreadable::ContentType))?;
    let request = Request::read(route, media, &body, declared.map_or(&[], |task| &task.scan_also))?;
    let asked = &request.summary;

    let native = (route.dialect() == Dialect::Anthropic).then_some(EndpointKind::Anthropic);
    let endpoint = view.directory.choose(
        header("x-doorward-endpoint"),
        asked.model.as_deref(),
        native,
        |endpoint| {
            serves(endpoint.kind, route) && declared.is_none_or(|task| task.may_use(&endpoint.name))
        },
    )?;
    let upstream = app.gateway.upstreams.of(endpoint)?;
    let models = models_of(keeper, &view, endpoint, asked.model.as_ref(), &asked.fallbacks)?;
    let call = Call {
        task,
        user,
        shown: asked.shown,
        input: asked.most_input,
        max_output_tokens: match (endpoint.kind, route) {
            (EndpointKind::Ollama, Route::Chat) => asked.max_tokens,
            _ => asked.max_output_tokens,
        },
        unpriced_extra: asked.extra.filter(|_| endpoint.refuses_extras()),
        answers: asked.answers,
        ..Call::new(route.verb(), endpoint.name.clone(), &models)
    };
    let allowed = ticket.check(&view.policy, call, header("x-doorward-admission")).await?;
    app.metrics.count_budget_warnings(&allowed.budget_warnings);

    let mut editor = request.edit();
    screen::screen(app, view.policy.scan_mode(key.as_deref()), &request, &mut editor, ticket)
        .await?;
    ticket.sample(&view.policy, || request.user_message());
    if let (None, Some(own)) = (&asked.model, &endpoint.settings.model) {
        editor.set_model(own);
    }
    if ticket.entry.guard_warnings.contains(Need::Json) {
        editor.ask_for_json_in_words();
    }
    let is_routed = endpoint.kind == EndpointKind::OpenRouter;
    let required = (is_routed && models[0].requires_parameters(allowed.needs)).then(|| {
        editor.require_parameters(&models[0]);
        editor.listed_parameters(&models[0])
    });
    let hides_usage = endpoint.must_ask_for_usage() && editor.ask_for_usage();
    record_edits(&editor, ticket);

    let content_type = if request.is_form() { content_type.clone() } else { JSON };
    let sent = editor.finish().map_or_else(|| body.clone(), Bytes::from);
    Ok(Outgoing {
        request: upstream.post(route, &head, content_type, sent),
        upstream: upstream.clone(),
        meter: Meter::new(route, asked).believing_bill(is_routed),
        route,
        wants_stream: asked.streams,
        hides_usage,
        required,
        longest: app.server.gateway.longest_call(),
    })
}

/// The models that may answer a call: its own or else the endpoint's, and then its fallbacks.
/// There is at least one.
pub(crate) fn models_of(
    keeper: &Keeper,
    view: &View,
    endpoint: &Endpoint,
    named: Option<&Label>,
    fallbacks: &[Label],
) -> Result<Vec<Model>, NoEndpoint> {
    let names = named.or(endpoint.settings.model.as_ref()).into_iter().chain(fallbacks);
    let models: Vec<_> = names.map(|name| keeper.model(view, endpoint, name.clone())).collect();
    if models.is_empty() { Err(NoEndpoint::ModelRequired) } else { Ok(models) }
}

/// Whether an endpoint has a route in the same wire format. Nothing is translated.
fn serves(kind: EndpointKind, route: Route) -> bool {
    use Route::{Chat, Embeddings, ImageGenerations, Messages, Responses, Speech};
    match kind {
        EndpointKind::OpenAi => route.dialect() == Dialect::OpenAi,
        EndpointKind::Anthropic => route.dialect() == Dialect::Anthropic,
        EndpointKind::OpenRouter => {
            matches!(route, Chat | Responses | Messages | Embeddings | Speech)
        }
        EndpointKind::Ollama => {
            matches!(route, Chat | Responses | Messages | Embeddings | ImageGenerations)
        }
    }
}

async fn read_body(headers: &HeaderMap, body: Body, app: &App) -> Result<Bytes, Failure> {
    let mut encodings = headers.get_all(CONTENT_ENCODING).iter();
    if encodings.any(|encoding| !encoding.as_bytes().eq_ignore_ascii_case(b"identity")) {
        let message = "Send the body without a Content-Encoding.";
        return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "unreadable_body", message));
    }
    let most = app.server.gateway.most_body_bytes();
    body::bytes(body, most, app).await.map_err(|unread| match unread {
        Unread::TooLarge => {
            let message = format!("A body is at most {most} bytes; see gateway.max_body_mb.");
            Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message)
        }
        Unread::CutShort => {
            Failure::new(StatusCode::BAD_REQUEST, "client_left", "The body was cut short.")
        }
        Unread::TooSlow => Failure::new(
            StatusCode::REQUEST_TIMEOUT,
            "request_timeout",
            "The body came too slowly.",
        )
        .passing(),
    })
}

fn record_edits(editor: &Editor<'_>, ticket: &mut Ticket) {
    let sorted = |names: &[&'static str]| {
        let mut names: Vec<Cow<'static, str>> = names.iter().map(|&name| name.into()).collect();
        names.sort_unstable();
        names.dedup();
        names
    };
    ticket.entry.stripped_params = sorted(&editor.stripped);
    ticket.entry.added_params = sorted(&editor.added);
}
