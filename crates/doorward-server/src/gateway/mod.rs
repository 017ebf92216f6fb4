//! The providers' own routes. A call is read, checked, scanned, edited where it must be, and
//! forwarded; its answer is metered on the way back.

mod detach;
mod models;
mod prepare;
mod relay;
mod screen;
mod stream;
mod upstream;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::Response;
use axum::routing::{any, get, post};
use doorward_wire::{Dialect, Route};
use uuid::Uuid;

pub(crate) use self::prepare::models_of;
use self::screen::Verdicts;
use self::upstream::Upstreams;
use crate::app::App;
use crate::application::Application;
use crate::failure::{Failure, REQUEST_ID, request_id};

/// What the gateway's calls share.
pub(crate) struct Gateway {
    upstreams: Upstreams,
    verdicts: Arc<Verdicts>,
}

impl Gateway {
    pub fn new(keeper: &doorward_keeper::Keeper) -> Self {
        Self {
            upstreams: Upstreams::new(&keeper.view().directory),
            verdicts: Verdicts::new().into(),
        }
    }
}

pub(crate) fn router() -> Router<Arc<App>> {
    let router = Router::new()
        .route("/v1/models", get(models::list).fallback(not_forwarded))
        .route("/v1/{*rest}", any(not_forwarded));
    Route::ALL.into_iter().fold(router, |router, route| {
        let handler = move |State(app), request| answer(route, app, request);
        let path = route.path();
        let (short, long) = (path.trim_start_matches("/v1"), format!("/v1{path}"));
        let lost = post(async move || wrong_base_url(route.dialect()));
        let router = router.route(short, lost.clone()).route(&long, lost);
        router.route(path, post(handler).fallback(not_forwarded))
    })
}

async fn answer(route: Route, app: Arc<App>, request: Request) -> Response {
    let id = Uuid::now_v7();
    let outcome = forward(route, &app, id, request).await;
    app.metrics.count_gateway_call(outcome.as_ref().err().map(Failure::code));
    finish(outcome, route.dialect(), id)
}

async fn forward(
    route: Route,
    app: &Arc<App>,
    id: Uuid,
    request: Request,
) -> Result<Response, Failure> {
    // A stranger's call has no row, or anyone could fill the disk.
    let application = Application::identify(request.headers(), app).await?;
    let mut ticket = app.server.keeper.begin(id, route.verb())?;
    ticket.entry.key = Some(application.0.id);
    match prepare::prepare(route, app, &application, &mut ticket, request).await {
        // The provider will bill a call whose client has left, so its answer is still awaited.
        Ok(outgoing) => detach::run_to_end(relay::send(outgoing, ticket)).await,
        Err(failure) => Err(failure.end(ticket).await),
    }
}

async fn not_forwarded(uri: Uri, headers: HeaderMap) -> Response {
    let message =
        "Doorward forwards only the calls that it can check and count, and this is not one.";
    let failure = Failure::new(StatusCode::NOT_FOUND, "not_forwarded", message);
    let is_anthropics = uri.path().starts_with("/v1/messages");
    let dialect = if is_anthropics { Dialect::Anthropic } else { dialect_of(&headers) };
    finish(Err(failure), dialect, Uuid::now_v7())
}

/// The two SDKs disagree on whether a base URL has `/v1`, and it is the commonest first mistake.
fn wrong_base_url(dialect: Dialect) -> Response {
    let message = "The base URL must end in /v1 for OpenAI's SDK, and must not for Anthropic's.";
    let failure = Failure::new(StatusCode::NOT_FOUND, "wrong_base_url", message);
    finish(Err(failure), dialect, Uuid::now_v7())
}

/// For the routes that both vendors have.
fn dialect_of(headers: &HeaderMap) -> Dialect {
    if headers.contains_key("anthropic-version") { Dialect::Anthropic } else { Dialect::OpenAi }
}

fn finish(outcome: Result<Response, Failure>, dialect: Dialect, id: Uuid) -> Response {
    let mut response = outcome.unwrap_or_else(|failure| failure.for_sdk(dialect, id));
    response.headers_mut().insert(REQUEST_ID, request_id(id));
    response
}

/// One of our own headers. One that is repeated or is not UTF-8 comes out as no valid name.
fn own_header<'h>(headers: &'h HeaderMap, name: &'static str) -> Option<&'h str> {
    let mut values = headers.get_all(name).iter();
    let text = str::from_utf8(values.next()?.as_bytes()).ok().filter(|_| values.next().is_none());
    Some(text.unwrap_or("\0")).filter(|text| !text.is_empty())
}
