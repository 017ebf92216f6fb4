//! Endpoints: what is known of their models and who says so.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use doorward_catalogue::Directory;
use doorward_guard::{Ability, Label, Model, Need, Origin, Price, Setting};
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use utoipa::{IntoParams, ToSchema};

use super::tasks::set;
use super::{Asked, Named, Staff};
use crate::app::App;
use crate::body::{Payload, Sent};
use crate::failure::Failure;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct WhichModel {
    /// A model to show besides those that the settings or admins name.
    model: Option<Label>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Endpoints {
    endpoints: Vec<EndpointState>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct EndpointState {
    name: Label,
    kind: String,
    /// The model of a call that names none.
    model: Option<Label>,
    models: Vec<ModelState>,
    catalogues: Vec<CatalogueState>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ModelState {
    name: Label,
    /// By need. One that is absent is unknown.
    #[schema(value_type = BTreeMap<String, Ability>)]
    capabilities: BTreeMap<Need, Ability>,
    price: Option<Price>,
    price_origin: Option<Origin>,
    max_output_tokens: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct CatalogueState {
    kind: &'static str,
    /// How many models it lists. Null if it has not been read.
    models: Option<usize>,
    /// Why a refresh failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Refreshed {
    catalogues: Vec<CatalogueState>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Declaration {
    model: Label,
    /// By hard need. With none, the declaration is deleted.
    #[schema(value_type = BTreeMap<String, bool>)]
    capabilities: BTreeMap<Need, bool>,
}

impl Payload for Declaration {
    const SHAPE: &str = "the string model and capabilities, as in {\"vision\": true}";
}

/// List endpoints and their models
#[utoipa::path(
    get, path = "/api/v1/guard/endpoints", tag = "guard: staff",
    params(WhichModel), security(("session" = [])),
    responses(
        (status = 200, description = "By name", body = Endpoints),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn list_endpoints(
    State(app): State<Arc<App>>,
    _: Staff,
    Asked(asked): Asked<WhichModel>,
) -> Json<Endpoints> {
    let (keeper, view) = (&app.server.keeper, app.server.keeper.view());
    let endpoints = view.directory.endpoints().map(|endpoint| {
        let mut names = Directory::configured(endpoint);
        names.extend(view.policy.declared(&endpoint.name).into_iter().flat_map(BTreeMap::keys));
        names.extend(&asked.model);
        let catalogues = endpoint.sources.iter().map(|source| CatalogueState {
            kind: (&source.kind).into(),
            models: view.directory.catalogue(source).map(BTreeMap::len),
            error: None,
        });
        EndpointState {
            name: endpoint.name.clone(),
            kind: endpoint.kind.to_string(),
            model: endpoint.settings.model.clone(),
            models: names
                .into_iter()
                .map(|name| keeper.model(&view, endpoint, name.clone()).into())
                .collect(),
            catalogues: catalogues.collect(),
        }
    });
    Json(Endpoints { endpoints: endpoints.collect() })
}

/// Declare what a model can do
///
/// It fills only what the settings file and the catalogues leave unknown.
#[utoipa::path(
    put, path = "/api/v1/guard/endpoints/{endpoint}/capabilities", tag = "guard: staff",
    params(("endpoint" = String, Path)), request_body = Declaration, security(("session" = [])),
    responses(
        (status = 204, description = "In force"),
        (status = "default", description = "Refused; it needs a manager"),
    ),
)]
pub(super) async fn declare_capabilities(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    Named(endpoint): Named<Label>,
    Sent(Declaration { model, capabilities }): Sent<Declaration>,
) -> Result<StatusCode, Failure> {
    set(&app, &actor, Setting::Declared { endpoint, model, capabilities }).await
}

/// Fetch every catalogue now
#[utoipa::path(
    post, path = "/api/v1/guard/catalogues/refresh", tag = "guard: staff",
    security(("session" = [])),
    responses(
        (status = 200, description = "How each went. One that failed keeps its old data", body = Refreshed),
        (status = "default", description = "Refused; it needs a manager"),
    ),
)]
pub(super) async fn refresh_catalogues(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
) -> Result<Json<Refreshed>, Failure> {
    actor.may_manage()?;
    let outcomes = app.server.keeper.refresh_catalogues().await.into_iter();
    let catalogues = outcomes.map(|(source, outcome)| CatalogueState {
        kind: (&source.kind).into(),
        models: outcome.ok(),
        error: outcome.err().map(|fault| fault.to_string()),
    });
    Ok(Json(Refreshed { catalogues: catalogues.collect() }))
}

impl From<Model> for ModelState {
    fn from(model: Model) -> Self {
        Self {
            capabilities: Need::VARIANTS
                .iter()
                .filter_map(|&need| Some((need, model.ability(need)?)))
                .collect(),
            price: model.price.as_ref().map(|(price, _)| Price::clone(price)),
            price_origin: model.price.map(|(_, origin)| origin),
            max_output_tokens: model.max_output_tokens.map(NonZeroU32::get),
            name: model.name,
        }
    }
}
