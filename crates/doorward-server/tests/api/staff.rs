use futures_util::future::join_all;

use super::*;

const SESSION: &str = "/api/v1/session";

#[tokio::test]
async fn a_session_lasts_from_signing_in_to_signing_out() {
    let server = Running::start().await;
    server.account(Role::Owner).await;
    let answer = server.stranger.sign_in("Owner", PASSWORD).await;
    let cookie = answer.header("set-cookie").unwrap();
    assert!(
        cookie.contains("HttpOnly")
            && cookie.contains("SameSite=Strict")
            && !cookie.contains("Secure")
    );

    let owner = server.stranger.with_cookie_of(&answer);
    assert_eq!(owner.get(SESSION).await.json["role"], "owner");
    assert_eq!(owner.send("DELETE", SESSION, "").await.status, 204);
    assert_eq!(owner.get(SESSION).await.problem(), "401 unauthorized");
}

#[tokio::test]
async fn a_wrong_name_and_a_wrong_password_look_alike() {
    let server = Running::start().await;
    server.account(Role::Owner).await;
    let wrong_password = server.stranger.sign_in("owner", "").await;
    assert_eq!(
        (wrong_password.problem().as_str(), wrong_password.header("set-cookie")),
        ("401 unauthorized", None)
    );
    for name in ["admin", "", "owner\0"] {
        assert_eq!(server.stranger.sign_in(name, PASSWORD).await.text, wrong_password.text);
    }
}

#[tokio::test]
async fn signing_in_is_limited_by_address_and_by_name() {
    let server = Running::with(|server| {
        server.settings.trusted_proxies = vec!["127.0.0.1".parse().unwrap()]
    })
    .await;
    server.account(Role::Owner).await;
    let from = |host: u8| server.stranger.with("x-forwarded-for", &format!("198.51.100.{host}"));
    let guess = async |host, times| {
        let client = from(host);
        let answers = join_all((0..times).map(|_| client.sign_in("owner", "guess"))).await;
        answers.iter().filter(|answer| answer.status == 401).count()
    };

    assert_eq!(guess(1, 40).await, 10);
    assert_eq!(from(1).sign_in("owner", PASSWORD).await.problem(), "429 rate-limited");
    let elsewhere = from(2).with("x-forwarded-proto", "https").sign_in("owner", PASSWORD).await;
    assert!(elsewhere.header("set-cookie").unwrap().contains("Secure"));
    assert_eq!(guess(3, 10).await + guess(4, 10).await, 19);
}

#[tokio::test]
async fn a_viewer_reads_and_changes_nothing_and_a_lost_role_counts_at_once() {
    let server = Running::start().await;
    let id = server.account(Role::Manager).await;
    let (person, job) = (server.sign_in(Role::Manager).await, server.service().await);
    let end = format!("/api/v1/jobs/{}/end", Uuid::nil());
    let revoke = format!("/api/v1/keys/{}/revoke", Uuid::nil());
    let statuses = async |caller: &Client| {
        [
            caller.get("/api/v1/jobs").await.status,
            caller.get("/api/v1/keys").await.status,
            caller.get("/metrics").await.status,
            caller.post("/api/v1/jobs", json!({"kind": "run"})).await.status,
            caller.post("/api/v1/keys", json!({"name": "shop"})).await.status,
            caller.send("POST", &end, "").await.status,
            caller.send("POST", &revoke, "").await.status,
        ]
    };
    assert_eq!(statuses(&person).await, [200, 200, 200, 201, 201, 404, 404]);
    server.store.set_role(id, Some(Role::Viewer)).await.unwrap();
    assert_eq!(statuses(&person).await, [200, 200, 200, 403, 403, 403, 403]);
    server.store.set_role(id, None).await.unwrap();
    assert_eq!(statuses(&person).await, [403; 7]);
    assert_eq!([statuses(&job).await, statuses(&server.stranger).await], [[401; 7]; 2]);
}

#[tokio::test]
async fn a_page_of_another_origin_cannot_use_a_session() {
    let server = Running::start().await;
    let owner = server.staff(Role::Owner).await;
    for (header, value, is_own) in [
        ("sec-fetch-site", "cross-site", false),
        ("sec-fetch-site", "same-site", false),
        ("origin", "http://127.0.0.1:1", false),
        ("origin", "null", false),
        ("sec-fetch-site", "same-origin", true),
        ("origin", &format!("http://{}", server.address), true),
    ] {
        let page = owner.with(header, value);
        let statuses = [
            page.scan("page", "Hello").await.status,
            page.post("/api/v1/keys", json!({"name": "shop"})).await.status,
            page.sign_in("owner", PASSWORD).await.status,
        ];
        assert_eq!(statuses, if is_own { [200, 201, 200] } else { [403; 3] }, "{value}");
    }
}

#[tokio::test]
async fn staff_make_list_and_revoke_a_key() {
    let server = Running::start().await;
    let owner = server.staff(Role::Owner).await;
    let made = owner.post("/api/v1/keys", json!({"name": "shop"})).await.json;
    assert_eq!(owner.get("/api/v1/keys").await.json, json!({"keys": [made["key"]]}));
    let application = server.stranger.bearing(made["secret"].as_str().unwrap());
    assert_eq!(application.scan("page", "Hello").await.status, 403);

    let revoke = format!("/api/v1/keys/{}/revoke", made["key"]["id"].as_str().unwrap());
    assert_eq!(owner.send("POST", &revoke, "").await.status, 204);
    assert_eq!(application.scan("page", "Hello").await.status, 401);
}

#[tokio::test]
async fn metrics_count_verdicts_and_tokens_but_not_errors_and_need_their_token() {
    let server =
        Running::with(|server| server.settings.metrics_token = "scrape".parse().ok()).await;
    let job = server.service().await;
    for (source, text) in [("page", "a"), ("page", "b"), ("page", "BROKEN"), ("nowhere", "a")] {
        job.scan(source, text).await;
    }
    for query in ["ferns", "fail"] {
        job.search(query).await;
    }

    assert_eq!(
        server.stranger.bearing("scrap").get("/metrics").await.problem(),
        "401 unauthorized"
    );
    let text = server.stranger.bearing("scrape").get("/metrics").await.text;
    let mut samples: Vec<_> =
        text.lines().filter_map(|line| line.strip_prefix("doorward_model_input_")).collect();
    samples.sort_unstable();
    assert_eq!(
        samples,
        [
            r#"calls_total{op="scan",verdict="not_scanned"} 1"#,
            r#"calls_total{op="scan",verdict="pass"} 2"#,
            r#"calls_total{op="search",verdict="withheld"} 1"#,
            r#"judge_tokens_total{op="scan"} 30"#,
            r#"judge_tokens_total{op="search"} 20"#,
            "queue 0",
        ]
    );
}
