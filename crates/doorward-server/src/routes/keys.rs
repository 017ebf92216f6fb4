//! `/api/v1/keys`: staff make, list and revoke application keys.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use doorward_store::Key;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::records::{Id, Paging, name, no_such_id};
use crate::Problem;
use crate::app::App;
use crate::body::{Payload, Sent, required};
use crate::caller::{Manager, Viewer};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct KeyRequest {
    #[schema(value_type = String, required, min_length = 1, max_length = 100)]
    name: Option<String>,
}

impl Payload for KeyRequest {
    const SHAPE: &str = "the string name";
}

#[derive(Serialize, ToSchema)]
pub(super) struct MintedKey {
    key: Key,
    /// Shown this once.
    secret: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Keys {
    keys: Vec<Key>,
}

/// Make an application key
#[utoipa::path(
    post, path = "/api/v1/keys", tag = "keys", request_body = KeyRequest, security(("session" = [])),
    responses(
        (status = 201, description = "The key and its secret", body = MintedKey),
        (status = "default", description = "Refused; it needs a manager"),
    ),
)]
pub(super) async fn create_key(
    State(app): State<Arc<App>>,
    Manager(actor): Manager,
    Sent(request): Sent<KeyRequest>,
) -> Result<(StatusCode, Json<MintedKey>), Problem> {
    let name = name(required("name", request.name)?)?;
    let (key, secret) = app.server.store.create_key(name, Timestamp::now()).await?;
    tracing::info!(key = %key.id, account = %actor.id, "key.created");
    Ok((StatusCode::CREATED, Json(MintedKey { key, secret: secret.expose_secret().to_owned() })))
}

/// List application keys
#[utoipa::path(
    get, path = "/api/v1/keys", tag = "keys", params(Paging), security(("session" = [])),
    responses(
        (status = 200, description = "Keys, newest first", body = Keys),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn list_keys(
    State(app): State<Arc<App>>,
    _: Viewer,
    paging: Paging,
) -> Result<Json<Keys>, Problem> {
    Ok(Json(Keys { keys: app.server.store.keys(paging.page()).await? }))
}

/// Revoke an application key
#[utoipa::path(
    post, path = "/api/v1/keys/{id}/revoke", tag = "keys", params(Id), security(("session" = [])),
    responses(
        (status = 204, description = "The key no longer works; its record stays"),
        (status = "default", description = "Not found, or refused; it needs a manager"),
    ),
)]
pub(super) async fn revoke_key(
    State(app): State<Arc<App>>,
    Manager(actor): Manager,
    key: Id,
) -> Result<StatusCode, Problem> {
    if !app.server.store.revoke_key(key.id, Timestamp::now()).await? {
        return Err(no_such_id());
    }
    tracing::info!(key = %key.id, account = %actor.id, "key.revoked");
    Ok(StatusCode::NO_CONTENT)
}
