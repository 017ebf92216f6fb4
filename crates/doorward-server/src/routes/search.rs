//! `POST /api/v1/model-input/search`.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use doorward_scan::Verdict;
use doorward_store::Spend;
use doorward_web::{Fault, Query, Search, Vendor};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::app::App;
use crate::body::{Payload, required};
use crate::model_input::{self, Operation, one_call};
use crate::peer::Peer;
use crate::queue::Place;
use crate::{Call, Problem};

/// Search the web
///
/// Scans each result. One that does not pass is cut down to its origin and its verdict.
#[utoipa::path(
    post, path = "/api/v1/model-input/search", tag = "model input", request_body = SearchRequest,
    security(("job" = []), ("jobHeader" = []), ("session" = [])),
    responses(
        (status = 200, description = "The results", body = Search),
        (status = 429, description = "`rate-limited`: wait for `Retry-After` seconds"),
        (status = 502, description = "`web-search-failed`: the provider gave no usable answer"),
        (status = 503, description = "`web-search-unavailable`, or as for a scan"),
        (status = "default", description = "The caller or the body was refused"),
    ),
)]
pub(super) async fn search(State(app): State<Arc<App>>, peer: Peer, request: Request) -> Response {
    model_input::answer::<Query>(app, peer, request).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SearchRequest {
    /// 1 to 400 characters once trimmed, with no control characters.
    #[schema(value_type = String, required, min_length = 1)]
    query: Option<String>,
    /// The most results. Over 10 is 10; under 1, or none, is 5.
    // A float, so that a whole number of any size can be clamped.
    #[schema(value_type = Option<i64>)]
    count: Option<f64>,
}

impl Payload for SearchRequest {
    const SHAPE: &str = "the string query and, if wanted, the whole number count";
    const MOST_BYTES: usize = 64 * 1024;

    /// Only a query far over its limit can make a body this large.
    fn too_large() -> Problem {
        Problem::invalid("query", doorward_web::BadQuery)
    }
}

impl Operation for Query {
    type Body = SearchRequest;
    type Answer = Search;
    const SPENDS_ANOTHER_KEY: bool = true;

    fn validate(body: SearchRequest) -> Result<Self, Problem> {
        if body.count.is_some_and(|count| count.fract() != 0.0) {
            return Err(Problem::bad_request("count must be a whole number."));
        }
        Query::new(&required("query", body.query)?, body.count.map(|count| count as i64))
            .map_err(|bad| Problem::invalid("query", bad))
    }

    fn call(&self) -> Call {
        Call::Search { count: self.count() }
    }

    fn set_up<'a>(
        self,
        app: &'a App,
        place: &'a Place,
        deadline: Instant,
    ) -> Result<impl Future<Output = Result<Search, Problem>> + Send + 'a, Problem> {
        let provider = app.server.provider.as_ref().ok_or_else(|| {
            Problem::unavailable("web-search-unavailable", "Search is unavailable").detail(
                "This server has no search provider. Its operator chooses one with DOORWARD_WEB_SEARCH_PROVIDER.",
            )
        })?;
        let scanner = model_input::scanner(app)?;
        Ok(async move {
            let hits = provider.search(&self, deadline).await;
            let hits = hits.map_err(|fault| failed(provider.vendor(), fault))?;
            place.run(move || hits.scan(&scanner, deadline)).await
        })
    }

    fn summarise(search: &Search) -> (Verdict, Spend) {
        let (scanned, withheld) = (search.results.len() as u64, search.withheld as u64);
        let verdict = if withheld == 0 { Verdict::Pass } else { Verdict::Withheld };
        (verdict, Spend { scanned, withheld, searches: 1, ..one_call(search.usage) })
    }
}

fn failed(provider: Vendor, fault: Fault) -> Problem {
    let failure = match fault {
        Fault::Status(_) | Fault::Timeout => fault,
        _ => Fault::NoAnswer,
    };
    tracing::warn!(%provider, %failure, "model_input.search_failed");
    Problem::new(StatusCode::BAD_GATEWAY, "web-search-failed", "The search failed")
        .detail(format!("The provider, {provider}, gave no results ({fault})."))
}
