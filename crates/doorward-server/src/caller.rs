//! Who is calling: the credentials in a request, and the staff behind a session.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue};
use cookie::Cookie;
use doorward_store::{Account, Role, SecretKind};
use jiff::Timestamp;

use crate::Problem;
use crate::app::App;

pub(crate) const SESSION_COOKIE: &str = "doorward_session";
pub(crate) const JOB_HEADER: &str = "X-Agentry-Job-Token";
const HOW_TO_GET_A_JOB: &str =
    "Make a job credential with `doorward job new --kind service`, and send it as a bearer token.";

/// A caller of the routes that spend the judge's and the search provider's keys.
pub(crate) enum Caller<'a> {
    Staff(Account),
    /// The credential has yet to be checked.
    Job(&'a str),
}

impl<'a> Caller<'a> {
    pub async fn identify(request: &'a Parts, app: &App) -> Result<Self, Problem> {
        let headers = &request.headers;
        let mut jobs: Vec<_> = headers.get_all(JOB_HEADER).iter().map(text).collect();
        let mut account_tokens: Vec<_> = headers.get_all("x-api-key").iter().map(text).collect();
        for authorization in headers.get_all(AUTHORIZATION) {
            // An admitter's credentials may have any form, so a bearer token is a job's by default.
            match bearer(authorization).map(|token| (token, SecretKind::of(token))) {
                Some((token, None | Some(SecretKind::Job))) => jobs.push(token),
                Some((token, _)) => account_tokens.push(token),
                None => account_tokens.push(text(authorization)),
            }
        }
        jobs.retain(|credential| !credential.is_empty());
        jobs.dedup();
        let has_session = session_secret(headers).is_some();

        match (jobs.as_slice(), account_tokens.as_slice()) {
            ([], []) if has_session => Ok(Self::Staff(staff(request, app, Role::Viewer).await?)),
            ([], []) => {
                Err(Problem::unauthorized(format!("No credential was sent. {HOW_TO_GET_A_JOB}")))
            }
            ([], [token, ..]) => Err(refuse_account_token(token, app).await?),
            ([credential], []) if !has_session => Ok(Self::Job(credential)),
            _ => Err(Problem::bad_request(
                "Send one job credential alone, with no session or key beside it.",
            )),
        }
    }
}

pub(crate) fn unknown_job() -> Problem {
    Problem::unauthorized(format!(
        "The job credential is unknown, expired or ended. {HOW_TO_GET_A_JOB}"
    ))
}

async fn refuse_account_token(token: &str, app: &App) -> Result<Problem, Problem> {
    let is_key = SecretKind::of(token) == Some(SecretKind::Key);
    Ok(if is_key && app.server.store.live_key(token).await?.is_none() {
        Problem::unauthorized(format!("The key is unknown or revoked. {HOW_TO_GET_A_JOB}"))
    } else {
        Problem::forbidden(format!(
            "Keys and account tokens cannot call this route. {HOW_TO_GET_A_JOB}"
        ))
    })
}

/// Extracts any member of staff.
pub(crate) struct Viewer;

/// Extracts a member of staff who may make changes.
pub(crate) struct Manager(pub Account);

impl FromRequestParts<Arc<App>> for Viewer {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        staff(request, app, Role::Viewer).await.map(|_| Self)
    }
}

impl FromRequestParts<Arc<App>> for Manager {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        staff(request, app, Role::Manager).await.map(Self)
    }
}

/// The signed-in account, if it has at least the role `least` at this moment.
pub(crate) async fn staff(request: &Parts, app: &App, least: Role) -> Result<Account, Problem> {
    let account = signed_in(request, app).await?;
    match account.role {
        Some(role) if role >= least => Ok(account),
        _ => Err(Problem::forbidden(format!("This needs the role of {least} or above."))),
    }
}

pub(crate) async fn signed_in(request: &Parts, app: &App) -> Result<Account, Problem> {
    let sign_in = || Problem::unauthorized("Sign in first, at POST /api/v1/session.");
    let secret = session_secret(&request.headers).ok_or_else(sign_in)?;
    refuse_other_sites(request)?;
    app.server.store.signed_in(&secret, Timestamp::now()).await?.ok_or_else(sign_in)
}

/// Refuses a change that a page of another origin had a browser send. Browsers say where a request
/// comes from in headers that a page cannot set; other clients send neither.
pub(crate) fn refuse_other_sites(request: &Parts) -> Result<(), Problem> {
    let header = |name: &str| request.headers.get(name).map(text);
    let is_own = match (header("sec-fetch-site"), header(ORIGIN.as_str())) {
        _ if request.method.is_safe() => true,
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == header(HOST.as_str()))
        }
        (None, None) => true,
    };
    is_own
        .then_some(())
        .ok_or_else(|| Problem::forbidden("A page of another site cannot use a session."))
}

pub(crate) fn session_secret(headers: &HeaderMap) -> Option<String> {
    // Other programs on the same host set cookies too, and theirs need not be ASCII.
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    let session =
        cookies.find(|cookie| cookie.name() == SESSION_COOKIE && !cookie.value().is_empty());
    session.map(|cookie| cookie.value().to_owned())
}

/// The token, which is empty when a script's variable was.
pub(crate) fn bearer(authorization: &HeaderValue) -> Option<&str> {
    let (scheme, token) = text(authorization).split_once(' ').unwrap_or((text(authorization), ""));
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn text(value: &HeaderValue) -> &str {
    value.to_str().unwrap_or("\u{fffd}")
}
