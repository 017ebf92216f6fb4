//! The routes. Each declares itself once, for both the router and the OpenAPI document.

mod document;
mod health;
mod jobs;
mod keys;
mod records;
mod scan;
mod search;
mod session;

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use axum::{Router, middleware};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub(crate) use self::session::SignIns;
use crate::app::App;
use crate::problem::{Problem, finish_answer};

pub(crate) fn router(app: &Arc<App>) -> Router {
    let (router, api) = OpenApiRouter::with_openapi(document::outline())
        .routes(routes!(scan::scan))
        .routes(routes!(search::search))
        .routes(routes!(session::sign_in, session::show_session, session::sign_out))
        .routes(routes!(jobs::create_job, jobs::list_jobs))
        .routes(routes!(jobs::show_job))
        .routes(routes!(jobs::end_job))
        .routes(routes!(keys::create_key, keys::list_keys))
        .routes(routes!(keys::revoke_key))
        .routes(routes!(health::health))
        .routes(routes!(health::metrics))
        .split_for_parts();
    let document = Bytes::from(document::finish(api));
    router
        .route("/openapi.json", get(|| async { ([(CONTENT_TYPE, "application/json")], document) }))
        .fallback(async || {
            Problem::not_found("There is no such route. GET /openapi.json lists them.")
        })
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method-not-allowed", "Method not allowed")
        })
        .layer(middleware::from_fn_with_state(app.clone(), finish_answer))
        .with_state(app.clone())
}
