//! `/api/v1/guard`: for programs, with an application key, and for staff, with a session.

mod admissions;
mod blocks;
mod calls;
mod endpoints;
mod flags;
mod history;
mod site;
mod tasks;

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use doorward_guard::{Actor, Rank};
use doorward_store::Role;
use serde::de::DeserializeOwned;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Problem;
use crate::app::App;
use crate::caller::staff;

pub(super) fn router() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(calls::check_call))
        .routes(routes!(calls::report_call))
        .routes(routes!(admissions::admit))
        .routes(routes!(admissions::verify_admission))
        .routes(routes!(flags::show_instruction))
        .routes(routes!(flags::report_flag))
        .routes(routes!(blocks::show_blocked))
        .routes(routes!(blocks::create_block, blocks::list_blocks))
        .routes(routes!(blocks::lift_block))
        .routes(routes!(tasks::list_tasks))
        .routes(routes!(tasks::show_task))
        .routes(routes!(tasks::set_limits))
        .routes(routes!(tasks::set_modes))
        .routes(routes!(tasks::show_user))
        .routes(routes!(tasks::set_exception, tasks::delete_exception))
        .routes(routes!(tasks::forgive))
        .routes(routes!(endpoints::list_endpoints))
        .routes(routes!(endpoints::declare_capabilities))
        .routes(routes!(endpoints::refresh_catalogues))
        .routes(routes!(site::show_settings, site::set_settings))
        .routes(routes!(site::show_budget))
        .routes(routes!(site::show_link, site::set_link))
        .routes(routes!(history::list_journal))
        .routes(routes!(history::show_entry))
        .routes(routes!(history::list_events))
        .routes(routes!(history::list_activity))
        .routes(routes!(history::list_notices))
        .routes(routes!(history::show_inbox))
        .routes(routes!(history::read_inbox))
}

/// Extracts a member of staff, with their rights as they are now. The guard decides what they may.
struct Staff(Actor);

impl FromRequestParts<Arc<App>> for Staff {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let account = staff(request, app, Role::Viewer).await?;
        let rank = match account.role {
            Some(Role::Owner) => Rank::Owner,
            Some(Role::Manager) => Rank::Manager,
            Some(Role::Viewer) | None => Rank::Viewer,
        };
        Ok(Self(Actor { account: account.id, rank }))
    }
}

/// Extracts the query string.
struct Asked<T>(T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Asked<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = Query::try_from_uri(&request.uri).map(|Query(query)| Self(query));
        query.map_err(|_| Problem::bad_request("A query parameter is missing or out of shape."))
    }
}

/// Extracts the names in the path.
struct Named<T>(T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Named<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, Problem> {
        let names = Path::from_request_parts(request, state).await.map(|Path(names)| Self(names));
        names.map_err(|_| Problem::not_found("Nothing has that name."))
    }
}
