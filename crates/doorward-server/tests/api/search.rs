use super::*;

#[tokio::test]
async fn results_are_scanned_and_the_query_goes_only_to_the_provider() {
    let server = Running::start().await;
    let answer = server.service().await.search("  marker ").await;
    assert_eq!((&answer.json["provider"], &answer.json["withheld"]), (&json!("tavily"), &json!(1)));
    assert_eq!(answer.json["results"][0]["snippet"], "Damp.");
    assert_eq!(answer.json["results"][1]["url"], "https://b.example");
    assert_eq!(server.provider.seen()[0].data["query"], "marker");
    assert!(!format!("{:?}{}", server.judge.seen(), answer.text).contains("marker"));
}

#[tokio::test]
async fn any_whole_count_is_clamped() {
    let server = Running::start().await;
    let job = server.service().await;
    for count in ["null", "-1", "0", "3", "3.0", "11", "100000000000000000000000"] {
        assert_eq!(
            job.send("POST", SEARCH, format!(r#"{{"query": "a", "count": {count}}}"#)).await.status,
            200
        );
    }
    let sent: Vec<_> =
        server.provider.seen().iter().map(|seen| seen.data["max_results"].clone()).collect();
    assert_eq!(sent, [5, 5, 5, 3, 3, 10, 10]);
}

#[tokio::test]
async fn a_bad_request_never_reaches_the_provider() {
    let server = Running::start().await;
    let job = server.service().await;
    for query in [" ", "marker\u{7}", &"marker ".repeat(58), &"marker".repeat(20_000)] {
        let answer = job.search(query).await;
        assert_eq!(answer.problem(), "422 validation");
        assert!(answer.json["errors"][0]["field"] == "query" && !answer.text.contains("marker"));
    }
    for body in [
        json!({"query": "a", "count": 2.5}),
        json!({"query": "a", "count": "2"}),
        json!({"query": "a", "page": 2}),
    ] {
        assert_eq!(job.post(SEARCH, body).await.problem(), "400 bad-request");
    }
    assert!(server.provider.seen().is_empty());
}

#[tokio::test]
async fn a_providers_failure_is_502_with_none_of_its_words() {
    let server = Running::start().await;
    let answer = server.service().await.search("fail").await;
    assert_eq!(answer.problem(), "502 web-search-failed");
    assert!(answer.json["results"].is_null() && !answer.text.contains("own words"));
}

#[tokio::test]
async fn the_calls_deadline_bounds_the_provider() {
    let server =
        Running::with(|server| server.limits.deadline_seconds = 1.try_into().unwrap()).await;
    let answer = server.service().await.search("hang").await;
    assert!(answer.problem() == "502 web-search-failed" && answer.text.contains("timeout"));
}

#[tokio::test]
async fn a_missing_provider_is_named_before_a_missing_judge_and_no_search_is_made() {
    let neither = Running::with(|server| (server.provider, server.judging) = (None, None)).await;
    assert_eq!(
        neither.service().await.search("ferns").await.problem(),
        "503 web-search-unavailable"
    );
    let no_judge = Running::with(|server| server.judging = None).await;
    assert_eq!(
        no_judge.service().await.search("ferns").await.problem(),
        "503 model-input-unavailable"
    );
    assert!(no_judge.provider.seen().is_empty());
}
