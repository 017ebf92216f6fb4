//! `/api/v1/session`: signing in and out.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::SET_COOKIE;
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode};
use axum::response::IntoResponse;
use cookie::{Cookie, SameSite, time};
use doorward_store::{Account, Name, PasswordHash, Session};
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::Problem;
use crate::app::App;
use crate::body::{self, Payload, required};
use crate::caller::{SESSION_COOKIE, refuse_other_sites, session_secret, signed_in};
use crate::peer::Peer;
use crate::queue::Queue;
use crate::rate::RateLimit;

/// What bounds the guessing of passwords, and the memory that hashing them takes.
pub(crate) struct SignIns {
    by_address: RateLimit<IpAddr>,
    /// Larger than an address's, so that one address cannot lock a person out.
    by_name: RateLimit<String>,
    hashing: Queue,
}

impl SignIns {
    pub fn new() -> Self {
        Self {
            by_address: RateLimit::per_minute(10),
            by_name: RateLimit::per_minute(30),
            hashing: Queue::new(2, 64),
        }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SignInRequest {
    #[schema(value_type = String, required)]
    name: Option<String>,
    #[schema(value_type = String, required, format = Password)]
    password: Option<SecretString>,
}

impl Payload for SignInRequest {
    const SHAPE: &str = "the strings name and password";
}

/// Sign in
#[utoipa::path(
    post, path = "/api/v1/session", tag = "session", request_body = SignInRequest,
    responses(
        (status = 200, description = "Signed in for 12 hours, by the cookie that is set", body = Account),
        (status = 401, description = "The name or the password is wrong"),
        (status = 429, description = "Too many attempts; wait for `Retry-After` seconds"),
        (status = "default", description = "The body was refused"),
    ),
)]
pub(super) async fn sign_in(
    State(app): State<Arc<App>>,
    peer: Peer,
    head: Parts,
    body: Body,
) -> Result<impl IntoResponse, Problem> {
    let (store, sign_ins) = (&app.server.store, &app.sign_ins);
    let wrong = || {
        tracing::warn!(address = %peer.address, "session.refused");
        Problem::unauthorized("The name or the password is wrong.")
    };
    refuse_other_sites(&head)?;
    sign_ins.by_address.spend(peer.address, Instant::now()).check()?;
    let request: SignInRequest = body::read(body, &app).await?;
    let password = required("password", request.password)?;
    let name: Name = required("name", request.name)?.parse().map_err(|_| wrong())?;
    sign_ins.by_name.spend(name.folded(), Instant::now()).check()?;

    let found = store.account_named(&name).await?;
    let verify = move || {
        let hash = found.as_ref().map(|(_, hash)| hash);
        PasswordHash::verify(hash, password.expose_secret()).then_some(found).flatten()
    };
    let (account, hash) = sign_ins.hashing.enter()?.run(verify).await?.ok_or_else(wrong)?;
    let session =
        store.start_session(account.id, &hash, Timestamp::now()).await?.ok_or_else(wrong)?;
    tracing::info!(account = %account.id, address = %peer.address, "session.started");
    Ok((
        set_cookie(session.secret.expose_secret(), Session::LIFETIME.as_secs(), peer),
        Json(account),
    ))
}

/// Show who is signed in
#[utoipa::path(
    get, path = "/api/v1/session", tag = "session", security(("session" = [])),
    responses(
        (status = 200, description = "The account", body = Account),
        (status = "default", description = "No one is"),
    ),
)]
pub(super) async fn show_session(
    State(app): State<Arc<App>>,
    head: Parts,
) -> Result<Json<Account>, Problem> {
    signed_in(&head, &app).await.map(Json)
}

/// Sign out
#[utoipa::path(
    delete, path = "/api/v1/session", tag = "session",
    responses(
        (status = 204, description = "The session, if there was one, no longer works"),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn sign_out(
    State(app): State<Arc<App>>,
    peer: Peer,
    head: Parts,
) -> Result<impl IntoResponse, Problem> {
    refuse_other_sites(&head)?;
    if let Some(secret) = session_secret(&head.headers) {
        app.server.store.end_session(&secret).await?;
    }
    Ok((StatusCode::NO_CONTENT, set_cookie("", 0, peer)))
}

fn set_cookie(secret: &str, seconds: i64, peer: Peer) -> [(HeaderName, String); 1] {
    let cookie = Cookie::build((SESSION_COOKIE, secret))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Strict)
        .secure(peer.used_https)
        .max_age(time::Duration::seconds(seconds));
    [(SET_COOKIE, cookie.to_string())]
}
