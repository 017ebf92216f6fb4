//! `/api/v1/jobs`: staff mint, list and end jobs.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use doorward_store::{Job, JobKind, Meter, NewJob};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::records::{Id, Paging, name, no_such_id};
use crate::Problem;
use crate::app::App;
use crate::body::{Payload, Sent, one_of, required};
use crate::caller::{Manager, Viewer};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct JobRequest {
    #[schema(value_type = JobKind, required)]
    kind: Option<String>,
    #[schema(min_length = 1, max_length = 100)]
    name: Option<String>,
    /// Its lifetime. Unless given, a service's is endless and any other job's is a day.
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 4294967295_u32)]
    ttl_seconds: Option<NonZeroU32>,
    /// Caps that replace or add to the kind's.
    #[serde(default)]
    #[schema(value_type = BTreeMap<Meter, u32>)]
    caps: BTreeMap<String, u32>,
}

impl Payload for JobRequest {
    const SHAPE: &str =
        "the strings kind and name, ttlSeconds from 1 up, and caps of whole numbers";
}

#[derive(Serialize, ToSchema)]
pub(super) struct MintedJob {
    job: Job,
    /// Shown this once.
    credential: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Jobs {
    jobs: Vec<Job>,
}

/// Mint a job
#[utoipa::path(
    post, path = "/api/v1/jobs", tag = "jobs", request_body = JobRequest, security(("session" = [])),
    responses(
        (status = 201, description = "The job and its credential", body = MintedJob),
        (status = "default", description = "Refused; it needs a manager"),
    ),
)]
pub(super) async fn create_job(
    State(app): State<Arc<App>>,
    Manager(actor): Manager,
    Sent(request): Sent<JobRequest>,
) -> Result<(StatusCode, Json<MintedJob>), Problem> {
    let caps = request.caps.into_iter().map(|(meter, cap)| Ok((one_of("caps", &meter)?, cap)));
    let new = NewJob {
        kind: one_of("kind", &required("kind", request.kind)?)?,
        name: request.name.map(name).transpose()?,
        seconds: request.ttl_seconds,
        caps: caps.collect::<Result<_, Problem>>()?,
    };
    let (job, credential) = app.server.store.create_job(new, Timestamp::now()).await?;
    tracing::info!(job = %job.id, kind = %job.kind, account = %actor.id, "job.created");
    Ok((
        StatusCode::CREATED,
        Json(MintedJob { job, credential: credential.expose_secret().to_owned() }),
    ))
}

/// List jobs
#[utoipa::path(
    get, path = "/api/v1/jobs", tag = "jobs", params(Paging), security(("session" = [])),
    responses(
        (status = 200, description = "Jobs, newest first", body = Jobs),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn list_jobs(
    State(app): State<Arc<App>>,
    _: Viewer,
    paging: Paging,
) -> Result<Json<Jobs>, Problem> {
    Ok(Json(Jobs { jobs: app.server.store.jobs(paging.page(), Timestamp::now()).await? }))
}

/// Show a job
#[utoipa::path(
    get, path = "/api/v1/jobs/{id}", tag = "jobs", params(Id), security(("session" = [])),
    responses(
        (status = 200, description = "The job, with its caps and spend", body = Job),
        (status = "default", description = "Refused, or not found"),
    ),
)]
pub(super) async fn show_job(
    State(app): State<Arc<App>>,
    _: Viewer,
    job: Id,
) -> Result<Json<Job>, Problem> {
    app.server.store.job(job.id, Timestamp::now()).await?.map(Json).ok_or_else(no_such_id)
}

/// End a job
#[utoipa::path(
    post, path = "/api/v1/jobs/{id}/end", tag = "jobs", params(Id), security(("session" = [])),
    responses(
        (status = 204, description = "Its credential no longer works; its record stays"),
        (status = "default", description = "Not found, or refused; it needs a manager"),
    ),
)]
pub(super) async fn end_job(
    State(app): State<Arc<App>>,
    Manager(actor): Manager,
    job: Id,
) -> Result<StatusCode, Problem> {
    if !app.server.store.end_job(job.id, Timestamp::now()).await? {
        return Err(no_such_id());
    }
    tracing::info!(job = %job.id, account = %actor.id, "job.ended");
    Ok(StatusCode::NO_CONTENT)
}
