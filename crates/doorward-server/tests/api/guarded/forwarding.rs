//! What crosses the gateway, what does not, and how it says no.

use doorward_catalogue::EndpointKind;
use doorward_store::Role;
use doorward_testkit::{Reply, models};
use serde_json::json;

use super::{CHAT, Guarded, MESSAGES, PROVIDER_KEY, RESPONSES, hello, hello_with, key};

#[tokio::test]
async fn a_call_with_nothing_to_change_arrives_byte_for_byte_with_only_the_providers_key() {
    let site = Guarded::answering("", |seen| {
        Reply::With("request-id", "req_1", models::provider(seen).into())
    })
    .await;
    let body = r#"{ "z_unknown": [1.0, 1e2], "model":"small", "messages": [{"role": "tool", "content": "caf\u00e9"}] }"#;
    let app = site
        .app
        .with("anthropic-version", "2026-10-21")
        .with("anthropic-beta", "a,b")
        .with("cookie", "c=1");
    let app = app
        .with("x-api-key", &site.secret)
        .with("x-copy", &site.secret)
        .with("x-doorward-source", "Web");
    for (path, header, expected) in [
        (CHAT, "authorization", format!("Bearer {PROVIDER_KEY}")),
        (MESSAGES, "x-api-key", PROVIDER_KEY.into()),
    ] {
        let answer = app.send("POST", &format!("{path}?beta=true"), body).await;
        let sent = site.last_sent();
        assert_eq!(
            (&*sent.line, sent.query.as_deref(), &sent.body[..]),
            (&*format!("POST {path}"), Some("beta=true"), body.as_bytes())
        );
        assert_eq!(
            [
                &sent.headers[header],
                &sent.headers["anthropic-version"],
                &sent.headers["anthropic-beta"]
            ],
            [&expected, "2026-10-21", "a,b"]
        );
        let headers = format!("{:?}", sent.headers);
        assert!(
            !["dw_key_", "x-doorward", "cookie"].iter().any(|word| headers.contains(word)),
            "{headers}"
        );

        let row = site.last_row().await;
        assert_eq!((answer.status, answer.header("request-id")), (200, Some("req_1")));
        assert_eq!(
            (row["id"].as_str(), &row["source"]),
            (answer.header("x-doorward-request-id"), &json!("Web"))
        );
    }
}

#[tokio::test]
async fn every_route_is_forwarded_and_priced() {
    let site = Guarded::start("budget.daily = 10").await;
    for (path, body, verb, cost) in [
        (CHAT, json!({"messages": []}), "chat", json!(0.00012)),
        (RESPONSES, json!({"input": "Hello"}), "chat", json!(0.00012)),
        (MESSAGES, hello(), "chat", json!(0.00012)),
        ("/v1/messages/count_tokens", hello(), "count_tokens", json!(null)),
        ("/v1/embeddings", json!({"input": [1, 2]}), "embed", json!(0.0001)),
        ("/v1/audio/speech", json!({"input": "Hello"}), "speak", json!(0.00005)),
        ("/v1/images/generations", json!({"prompt": "A fern"}), "generate_image", json!(0.04)),
        ("/v1/images/edits", json!({"images": [{"file_id": "f"}]}), "edit_image", json!(0.04)),
    ] {
        assert_eq!(site.app.post(path, body).await.status, 200, "{path}");
        let row = site.last_row().await;
        assert_eq!(
            json!([row["verb"], row["status"], row["cost"], row["estimated"]]),
            json!([verb, "success", cost, false]),
            "{path}"
        );
        assert_eq!(site.last_sent().data["model"], "small");
    }
    let form = "--b\r\nContent-Disposition: form-data; name=\"model\"\r\n\r\nsmall\r\n\
        --b\r\nContent-Disposition: form-data; name=\"image\"; filename=\"a.png\"\r\n\r\nPNG\r\n--b--\r\n";
    let media = "multipart/form-data; boundary=b";
    assert_eq!(
        site.app.with("content-type", media).send("POST", "/v1/images/edits", form).await.status,
        200
    );
    assert_eq!(
        (&site.last_sent().body[..], site.last_sent().headers["content-type"].to_str().unwrap()),
        (form.as_bytes(), media)
    );
    assert_eq!(
        site.last_row().await["scan"],
        json!([{"part": "image", "verdict": "unscannable", "count": 1}])
    );
    assert_eq!(site.app.get("/v1/models").await.json["data"][0]["id"], "listed");
}

#[tokio::test]
async fn each_refusal_has_its_status_its_reason_its_row_and_the_sdks_shape() {
    let site = Guarded::start(
        "tasks.t.limits.user.money.day = 1\ntasks.full.limits.task.requests.day = 0",
    )
    .await;
    let picture =
        json!({"model": "blind", "messages": [{"role": "user", "content": [{"type": "image"}]}]});
    let in_task = |task| site.bare().with("x-doorward-task", task);
    for (client, body, expected) in [
        (site.bare(), hello(), "400 task_required"),
        (in_task("other"), hello(), "400 unknown_task"),
        (in_task("t"), hello(), "400 user_required"),
        (site.app.clone(), picture, "422 model_unfit"),
        (site.app.clone(), hello_with(json!({"model": "unlisted"})), "422 model_unpriced"),
        (site.app.clone(), hello_with(json!({"models": ["unlisted"]})), "422 model_unpriced"),
        (in_task("full"), hello(), "429 task_limit_exceeded"),
    ] {
        for path in [CHAT, MESSAGES] {
            let (answer, row) = (client.post(path, body.clone()).await, site.last_row().await);
            assert_eq!(
                (&*answer.refusal(), answer.header("x-should-retry")),
                (expected, Some("false"))
            );
            assert_eq!(
                (&answer.json["error"]["code"], answer.json["type"] == "error"),
                (&json!(expected[4..]), path == MESSAGES)
            );
            assert_eq!(
                json!([row["refused"], row["counted"], row["error"]]),
                json!([true, false, expected[4..]])
            );
        }
    }
    assert_eq!(in_task("full").post(CHAT, hello()).await.header("retry-after"), Some("43200"));
    assert!(site.upstream.seen().is_empty());
}

#[tokio::test]
async fn what_cannot_be_read_or_counted_is_not_forwarded() {
    let small =
        |server: &mut doorward_server::Server| server.gateway.max_body_mb = 1.try_into().unwrap();
    let site = Guarded::with("", models::provider, |_| {}, small).await;
    let (app, body) = (&site.app, hello().to_string());
    for (answer, expected) in [
        (
            app.send("POST", CHAT, r#"{"model":"small","model":"dear"}"#).await,
            "400 unreadable_body",
        ),
        (
            app.with("content-encoding", "gzip").send("POST", CHAT, &*body).await,
            "415 unreadable_body",
        ),
        (app.send("POST", CHAT, vec![b' '; 2 << 20]).await, "413 body_too_large"),
        (app.post(RESPONSES, json!({"background": true})).await, "400 not_forwarded"),
        (app.send("POST", "/v1/batches", &*body).await, "404 not_forwarded"),
        (app.send("POST", "/v1/messages/batches", &*body).await, "404 not_forwarded"),
        (app.send("POST", "/chat/completions", &*body).await, "404 wrong_base_url"),
        (app.send("POST", "/v1/v1/messages", &*body).await, "404 wrong_base_url"),
        (app.get(CHAT).await, "404 not_forwarded"),
        (app.with("x-doorward-user", "bo").send("POST", CHAT, &*body).await, "400 invalid_user"),
        (
            app.with("x-doorward-endpoint", "claude").send("POST", CHAT, &*body).await,
            "400 no_endpoint",
        ),
        (site.stranger.send("POST", CHAT, &*body).await, "401 invalid_api_key"),
        (site.service().await.send("POST", CHAT, &*body).await, "401 invalid_api_key"),
    ] {
        assert_eq!(answer.refusal(), expected);
        assert!(
            answer.header("x-doorward-request-id").is_some()
                && answer.json["error"]["message"].is_string()
        );
    }
    assert!(site.upstream.seen().is_empty());
}

#[tokio::test]
async fn a_header_cannot_change_a_bound_key_and_a_revoked_key_stops_at_once() {
    let site = Guarded::start("[tasks.t]\n[tasks.other]").await;
    let bound = site.stranger.with("x-api-key", &key(&site, Some("other"), Some("bo")).await);
    let bound = bound.with("x-doorward-task", "t").with("x-doorward-user", "ann");
    let manager = site.staff(Role::Manager).await;
    assert_eq!(bound.post(CHAT, hello()).await.status, 200);
    let row = site.last_row().await;
    assert_eq!([&row["task"], &row["user"]], ["other", "bo"]);
    manager.post(&format!("/api/v1/keys/{}/revoke", row["key"].as_str().unwrap()), json!({})).await;
    assert_eq!(bound.post(CHAT, hello()).await.status, 401);
}

#[tokio::test]
async fn with_no_store_nothing_goes_out_and_the_sdk_may_try_again() {
    let site = Guarded::start("").await;
    site.store.close().await;
    let answer = site.chat().await;
    assert_eq!(
        (&*answer.refusal(), answer.header("x-should-retry")),
        ("503 store_unavailable", Some("true"))
    );
    assert!(site.upstream.seen().is_empty());
}

#[tokio::test]
async fn a_providers_error_is_passed_on_without_our_key_and_a_redirect_is_not() {
    let site = Guarded::answering("", |seen| match seen.number {
        0 => Reply::Raw(401, format!("Incorrect key: {PROVIDER_KEY}")),
        _ => Reply::Redirect("/elsewhere".into()),
    })
    .await;
    let answer = site.chat().await;
    assert_eq!((&*answer.refusal(), &*answer.text), ("401 -", "Incorrect key: [key]"));
    let answer = site.chat().await;
    assert_eq!((&*answer.refusal(), answer.header("location")), ("502 provider_redirected", None));
    assert!(
        site.journal().await.iter().all(|row| !row.counted && !row.refused)
            && site.upstream.seen().len() == 2
    );
}

#[tokio::test]
async fn a_model_that_lacks_json_is_asked_in_words_and_the_row_says_so() {
    let site = Guarded::start("").await;
    site.app
        .post(
            CHAT,
            hello_with(json!({"model": "blind", "response_format": {"type": "json_object"}})),
        )
        .await;
    let (sent, row) = (site.last_sent().data, site.last_row().await);
    assert_eq!(
        (&sent["response_format"], &sent["messages"][0]["role"]),
        (&json!(null), &json!("system"))
    );
    assert_eq!(
        json!([row["guardWarnings"], row["strippedParams"]]),
        json!([["json"], ["response_format"]])
    );
}

#[tokio::test]
async fn openrouter_is_held_to_the_parameters_of_a_call_with_tools() {
    let reply = |seen: &doorward_testkit::Seen| match seen.data["seed"] == 13 {
        true => Reply::Raw(
            404,
            r#"{"error":{"code":404,"message":"No endpoints found that can handle it"}}"#.into(),
        ),
        false => models::provider(seen),
    };
    let site = Guarded::with(
        "",
        reply,
        |setup| setup.endpoints[0].kind = EndpointKind::OpenRouter,
        |_| {},
    )
    .await;
    let call = |model, seed| {
        hello_with(
            json!({"model": model, "tools": [{"name": "f"}], "top_p": 1, "temperature": 1, "seed": seed}),
        )
    };
    site.app.post(CHAT, call("small", 1)).await;
    assert_eq!(site.last_sent().data, call("small", 1));

    site.app.post(CHAT, call("picky", 1)).await;
    let sent = site.last_sent().data;
    assert_eq!(
        json!([sent["provider"], sent["temperature"], sent["seed"]]),
        json!([{"require_parameters": true}, null, 1])
    );
    assert_eq!(site.last_row().await["strippedParams"], json!(["temperature", "top_p"]));
    let answer = site.app.post(CHAT, call("picky", 13)).await;
    assert_eq!(
        (&*answer.refusal(), &answer.json["error"]["params"]),
        ("422 no_provider_for_params", &json!(["seed", "tools"]))
    );
}

#[tokio::test]
async fn with_several_endpoints_the_models_are_listed_from_what_is_known() {
    let site = Guarded::with(
        "",
        models::provider,
        |setup| setup.endpoints[1].kind = EndpointKind::OpenAi,
        |_| {},
    )
    .await;
    let listed = site.app.get("/v1/models").await.json;
    assert_eq!(
        Vec::from_iter(listed["data"].as_array().unwrap().iter().map(|model| &model["id"])),
        ["blind", "picky", "small"]
    );
    assert_eq!(site.chat().await.refusal(), "400 endpoint_required");
}
