//! `GET /v1/models`, which spends nothing and has no journal row.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use doorward_catalogue::{Directory, Endpoint, EndpointKind};
use doorward_wire::Dialect;
use serde_json::json;
use uuid::Uuid;

use super::relay::{Incoming, answer};
use super::{dialect_of, finish, own_header};
use crate::app::App;
use crate::application::Application;
use crate::failure::Failure;

const MOST_BYTES: usize = 32 << 20;

pub(super) async fn list(State(app): State<Arc<App>>, head: Parts) -> Response {
    let dialect = dialect_of(&head.headers);
    finish(find(&app, &head, dialect).await, dialect, Uuid::now_v7())
}

/// One endpoint's own list, or with several to choose from, all that is known of theirs.
async fn find(app: &App, head: &Parts, dialect: Dialect) -> Result<Response, Failure> {
    let application = Application::identify(&head.headers, app).await?;
    let view = app.server.keeper.view();
    let task = application.task(own_header(&head.headers, "x-doorward-task"))?;
    let task = view.policy.task_of(task.as_ref()).ok().flatten();
    let task = task.and_then(|key| view.policy.task(&key));
    let usable = |endpoint: &Endpoint| {
        (endpoint.kind == EndpointKind::Anthropic) == (dialect == Dialect::Anthropic)
            && task.is_none_or(|task| task.may_use(&endpoint.name))
    };
    let named = own_header(&head.headers, "x-doorward-endpoint");
    let endpoints: Vec<_> =
        view.directory.endpoints().filter(|endpoint| usable(endpoint)).collect();
    if named.is_none() && endpoints.len() > 1 {
        return Ok(known(&view.directory, &endpoints, dialect));
    }
    let endpoint = view.directory.choose(named, None, None, usable)?;
    let upstream = app.gateway.upstreams.of(endpoint)?;
    let request = upstream.request(Method::GET, upstream.endpoint.url("/v1/models"), head);
    let mut incoming = Incoming::call(upstream, request, app.server.gateway.longest_call()).await?;
    let body = match incoming.status().is_success() {
        true => incoming.whole(MOST_BYTES).await?,
        false => incoming.refusal(upstream).await?,
    };
    Ok(answer(incoming.status(), incoming.headers(), body.into()))
}

fn known(directory: &Directory, endpoints: &[&Arc<Endpoint>], dialect: Dialect) -> Response {
    let mut owners = BTreeMap::new();
    for endpoint in endpoints {
        for model in
            Directory::configured(endpoint).into_iter().chain(directory.catalogued(endpoint))
        {
            owners.entry(model).or_insert(&endpoint.name);
        }
    }
    // Both vendors require a date. Anthropic's documents give 1970 for one that is unknown.
    let data = owners.iter().map(|(id, owner)| match dialect {
        Dialect::OpenAi => json!({"id": id, "object": "model", "created": 0, "owned_by": owner}),
        Dialect::Anthropic => {
            json!({"id": id, "type": "model", "display_name": id, "created_at": "1970-01-01T00:00:00Z"})
        }
    });
    let (data, mut ids) = (data.collect::<Vec<_>>(), owners.keys());
    Json(match dialect {
        Dialect::OpenAi => json!({"object": "list", "data": data}),
        Dialect::Anthropic => {
            json!({"data": data, "has_more": false, "first_id": ids.clone().next(), "last_id": ids.next_back()})
        }
    })
    .into_response()
}
