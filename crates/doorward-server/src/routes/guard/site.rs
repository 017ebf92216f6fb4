//! What belongs to the whole site: verified-only, watchers, the budget, and who each account is.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use doorward_guard::{Cap, Ceiling, Label, Quantity, Reading, Setting, SiteChoice, Unit};
use doorward_keeper::Keeper;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::tasks::set;
use super::{Asked, Staff};
use crate::app::App;
use crate::body::{Payload, Sent};
use crate::failure::Failure;
use crate::routes::records::Id;

impl Payload for SiteChoice {
    const SHAPE: &str = "the boolean verifiedOnly and watchers, an array of accounts' ids";
}

/// How full a limit or a budget is. Money is in dollars.
#[derive(Serialize, ToSchema)]
pub(super) struct Gauge {
    #[serde(flatten)]
    of: Ceiling,
    #[serde(skip_serializing_if = "Option::is_none")]
    endpoint: Option<Label>,
    unit: Unit,
    limit: Quantity,
    /// Since any forgiving.
    used: Quantity,
    held: Quantity,
    remaining: Quantity,
}

#[derive(Serialize, ToSchema)]
pub(super) struct BudgetState {
    caps: Vec<Gauge>,
    /// How many calls hold room now.
    holds: usize,
}

#[derive(Deserialize, IntoParams, Serialize, ToSchema)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Person {
    /// The application's id for them.
    user: Option<Label>,
}

impl Payload for Person {
    const SHAPE: &str = "user, a string or null";
}

/// Show verified-only and the watchers
#[utoipa::path(
    get, path = "/api/v1/guard/settings", tag = "guard: staff", security(("session" = [])),
    responses(
        (status = 200, description = "As they are in force", body = SiteChoice),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn show_settings(State(app): State<Arc<App>>, _: Staff) -> Json<SiteChoice> {
    let policy = &app.server.keeper.view().policy;
    Json(SiteChoice { verified_only: Some(policy.verified_only()), ..policy.site().clone() })
}

/// Set verified-only and the watchers
#[utoipa::path(
    put, path = "/api/v1/guard/settings", tag = "guard: staff", request_body = SiteChoice,
    security(("session" = [])),
    responses(
        (status = 204, description = "In force"),
        (status = "default", description = "Refused; it needs a manager"),
    ),
)]
pub(super) async fn set_settings(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    Sent(choice): Sent<SiteChoice>,
) -> Result<StatusCode, Failure> {
    set(&app, &actor, Setting::Site(choice)).await
}

/// Show how much of the budget is spent
///
/// Name a `user` to see their caps too. Looking warns nobody.
#[utoipa::path(
    get, path = "/api/v1/guard/budget", tag = "guard: staff",
    params(Person), security(("session" = [])),
    responses(
        (status = 200, description = "Each cap", body = BudgetState),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn show_budget(
    State(app): State<Arc<App>>,
    _: Staff,
    Asked(person): Asked<Person>,
) -> Result<Json<BudgetState>, Failure> {
    let (keeper, view) = (&app.server.keeper, app.server.keeper.view());
    let mut caps: Vec<_> = view.policy.budget(None, person.user.as_ref()).collect();
    for endpoint in view.directory.endpoints() {
        let own = view.policy.budget(Some(&endpoint.name), None);
        caps.extend(own.filter(|cap| cap.account.endpoint().is_some()));
    }
    Ok(Json(BudgetState { caps: gauges(keeper, &caps).await?, holds: keeper.holds() }))
}

/// Show which of the application's users an account is
#[utoipa::path(
    get, path = "/api/v1/guard/accounts/{id}/user", tag = "guard: staff",
    params(Id), security(("session" = [])),
    responses(
        (status = 200, description = "The user, or null", body = Person),
        (status = "default", description = "Refused"),
    ),
)]
pub(super) async fn show_link(State(app): State<Arc<App>>, _: Staff, account: Id) -> Json<Person> {
    Json(Person { user: app.server.keeper.view().policy.user_of(account.id).cloned() })
}

/// Say which of the application's users an account is
///
/// The account is then told what that person is told, and the rules on blocking Owners and on
/// lifting one's own block apply to it.
#[utoipa::path(
    put, path = "/api/v1/guard/accounts/{id}/user", tag = "guard: staff",
    params(Id), request_body = Person,
    security(("session" = [])),
    responses(
        (status = 204, description = "Linked"),
        (status = "default", description = "Refused; it needs an Owner"),
    ),
)]
pub(super) async fn set_link(
    State(app): State<Arc<App>>,
    Staff(actor): Staff,
    account: Id,
    Sent(person): Sent<Person>,
) -> Result<StatusCode, Failure> {
    set(&app, &actor, Setting::Link { account: account.id, user: person.user }).await
}

pub(super) async fn gauges(keeper: &Keeper, caps: &[Cap]) -> Result<Vec<Gauge>, Failure> {
    let gauges = keeper.read(caps).await?.into_iter().map(|Reading { cap, used, held }| {
        let amounts = [cap.amount, used, held, cap.amount.saturating_sub(used)];
        let [limit, used, held, remaining] = amounts.map(|amount| cap.unit.quantity(amount));
        let endpoint = cap.account.endpoint().cloned();
        Gauge { of: cap.ceiling, endpoint, unit: cap.unit, limit, used, held, remaining }
    });
    Ok(gauges.collect())
}
