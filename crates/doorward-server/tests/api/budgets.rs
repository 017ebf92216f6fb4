use super::*;

async fn allowing(per_minute: u32, is_hosted: bool) -> Running {
    Running::with(|server| {
        server.limits.model_input_per_min = per_minute;
        server.judging.as_mut().unwrap().is_hosted = is_hosted;
    })
    .await
}

/// Spends the whole of an address's budget, at one call a minute for each caller.
async fn guess_ten_times(client: &Client) {
    for guess in 0..10 {
        assert_eq!(
            client.bearing(&format!("guess-{guess}")).scan("page", "Hello").await.status,
            401
        );
    }
}

#[tokio::test]
async fn each_caller_has_one_budget_across_the_routes() {
    let server = allowing(2, false).await;
    let (owner, viewer) = (server.staff(Role::Owner).await, server.staff(Role::Viewer).await);
    for caller in
        [owner, viewer, server.job(JobKind::Draft).await, server.job(JobKind::Draft).await]
    {
        let answers = [
            caller.scan("page", "a").await,
            caller.search("a").await,
            caller.scan("page", "a").await,
        ];
        let remaining = answers
            .each_ref()
            .map(|answer| (answer.status, answer.header("ratelimit-remaining").unwrap()));
        assert_eq!(remaining, [(200, "1"), (200, "0"), (429, "0")]);
        let [first, _, refused] = &answers;
        assert_eq!(
            (first.header("ratelimit-limit"), first.header("ratelimit-reset")),
            (Some("2"), Some("60"))
        );
        assert_eq!(refused.problem(), "429 rate-limited");
        assert_eq!(
            refused.header("retry-after").unwrap(),
            refused.header("ratelimit-reset").unwrap()
        );
    }
    let second_session = server.sign_in(Role::Owner).await;
    assert_eq!(
        second_session.send("POST", SCAN, "{").await.status,
        429,
        "spent before the body is read"
    );
}

#[tokio::test]
async fn the_usual_budget_is_120_and_an_address_has_ten_times_it() {
    let server = Running::start().await;
    let draft = server.job(JobKind::Draft).await;
    assert_eq!(draft.scan("page", "Hello").await.header("ratelimit-limit"), Some("120"));
    assert_eq!(draft.scan("nowhere", "Hello").await.header("ratelimit-limit"), Some("1200"));
}

#[tokio::test]
async fn an_address_pays_before_its_body_is_read() {
    for is_hosted in [false, true] {
        let server = allowing(1, is_hosted).await;
        guess_ten_times(&server.stranger).await;
        for caller in [server.stranger.bearing("guess"), server.job(JobKind::Draft).await] {
            assert_eq!(caller.send("POST", SCAN, "{").await.problem(), "429 rate-limited");
        }
        assert_eq!(server.staff(Role::Viewer).await.scan("page", "Hello").await.status, 200);
    }
}

#[tokio::test]
async fn a_services_scans_on_the_built_in_judge_are_exempt_from_both_budgets() {
    let server = allowing(1, false).await;
    let service = server.service().await;
    for _ in 0..15 {
        assert_eq!(service.scan("page", "Hello").await.status, 200);
    }
    guess_ten_times(&server.stranger).await;
    assert_eq!(service.scan("page", "Hello").await.status, 200);
}

#[tokio::test]
async fn a_service_is_limited_wherever_it_spends_a_key() {
    let server = allowing(1, false).await;
    let service = server.service().await;
    assert_eq!([service.search("a").await.status, service.search("a").await.status], [200, 429]);

    let server = allowing(1, true).await;
    let service = server.service().await;
    assert_eq!(
        [service.scan("page", "a").await.status, service.scan("page", "a").await.status],
        [200, 429]
    );
}

#[tokio::test]
async fn a_forwarded_address_counts_only_from_a_configured_proxy() {
    for (proxy, status) in [("192.0.2.1", 429), ("127.0.0.1", 401)] {
        let server = Running::with(|server| {
            server.limits.model_input_per_min = 1;
            server.settings.trusted_proxies = vec![proxy.parse().unwrap()];
        })
        .await;
        guess_ten_times(&server.stranger.with("x-forwarded-for", "198.51.100.1")).await;
        let another = server.stranger.with("x-forwarded-for", "198.51.100.2").bearing("guess");
        assert_eq!(another.scan("page", "Hello").await.status, status);
    }
}
