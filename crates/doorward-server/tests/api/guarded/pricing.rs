//! What a provider bills, and a call's own model and cap do not show.

use doorward_catalogue::EndpointKind;
use doorward_keeper::Setup;
use doorward_testkit::{Reply, models};
use serde_json::json;

use super::{CHAT, Guarded, MESSAGES, RESPONSES, hello_with};

#[tokio::test]
async fn where_money_is_limited_an_extra_with_no_price_is_refused_unless_it_is_allowed() {
    let allow = |setup: &mut Setup| {
        setup.endpoints.iter_mut().for_each(|it| it.settings.allow_unpriced_extras = true);
    };
    for (site, outcome) in [
        (Guarded::start("budget.daily = 5").await, "422 model_unpriced"),
        (Guarded::with("budget.daily = 5", models::provider, allow, |_| {}).await, "200 -"),
        (Guarded::start("").await, "200 -"),
    ] {
        for (path, extra) in [
            (CHAT, json!({"service_tier": "priority"})),
            (RESPONSES, json!({"tools": [{"type": "image_generation"}]})),
            (MESSAGES, json!({"speed": "fast"})),
        ] {
            assert_eq!(site.app.post(path, hello_with(extra)).await.refusal(), outcome);
        }
        let usual = hello_with(json!({"service_tier": "auto", "speed": "standard"}));
        assert_eq!(site.app.post(MESSAGES, usual).await.status, 200);
    }
}

#[tokio::test]
async fn an_advisor_is_charged_at_its_own_price() {
    let advice = json!({"type": "advisor_message", "model": "picky", "input_tokens": 30, "output_tokens": 10});
    let usage = json!({"input_tokens": 100, "output_tokens": 10, "iterations": [advice]});
    let site =
        Guarded::answering("", move |_| Reply::Json(json!({"model": "small", "usage": usage})))
            .await;
    let tools = json!([{"type": "advisor_20260301", "model": "picky"}]);
    site.app.post(MESSAGES, hello_with(json!({"tools": tools}))).await;
    // 100 + 20, and 40 at five.
    assert_eq!(site.last_row().await["cost"], 0.00032);
}

#[tokio::test]
async fn a_cap_that_ollama_ignores_does_not_shrink_the_hold() {
    let ollama = |setup: &mut Setup| {
        setup.endpoints[0].kind = EndpointKind::Ollama;
        setup.endpoints[0].settings.timeout_seconds = 1.try_into().ok();
    };
    let site =
        Guarded::with("guard.default_output_tokens = 50", |_| Reply::Hang, ollama, |_| {}).await;
    // A second of silence is charged as more output than is held, so the row shows the hold.
    for (name, held) in [("max_tokens", 3), ("max_completion_tokens", 50)] {
        let answer = site.app.post(CHAT, json!({"model": "small", name: 3})).await;
        assert_eq!(answer.refusal(), "504 provider_timeout");
        assert_eq!(site.last_row().await["usage"]["outputTokens"], held);
    }
}
