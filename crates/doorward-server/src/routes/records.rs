//! What the routes for jobs and keys share: ids in paths, pages of lists, and names.

use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use doorward_store::{Name, Page};
use serde::Deserialize;
use utoipa::IntoParams;
use uuid::Uuid;

use crate::Problem;

const USUAL_LIMIT: u16 = 100;
const MOST_LIMIT: u16 = 1000;

/// The id in a route's path.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct Id {
    pub id: Uuid,
}

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, Problem> {
        Path::from_request_parts(request, state).await.map(|Path(id)| id).map_err(|_| no_such_id())
    }
}

pub(super) fn no_such_id() -> Problem {
    Problem::not_found("Nothing has that id.")
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// The last id of the page before.
    before: Option<Uuid>,
    /// The most records; 100 unless given.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u16>,
}

impl Paging {
    pub fn page(&self) -> Page {
        Page { before: self.before, limit: self.limit.unwrap_or(USUAL_LIMIT) }
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Paging {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        let paging = Query::<Self>::try_from_uri(&request.uri).ok().map(|Query(paging)| paging);
        paging.filter(|paging| (1..=MOST_LIMIT).contains(&paging.page().limit)).ok_or_else(|| {
            Problem::bad_request(format!("before must be an id, and limit from 1 to {MOST_LIMIT}."))
        })
    }
}

pub(super) fn name(text: String) -> Result<Name, Problem> {
    text.parse().map_err(|bad| Problem::invalid("name", bad))
}
