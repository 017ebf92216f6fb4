use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn of_a_hundred_parallel_searches_a_draft_gets_exactly_its_ten() {
    let server = Running::start().await;
    let draft = server.job(JobKind::Draft).await;
    let answers = join_all((0..100).map(|_| draft.search("ferns"))).await;
    let refused: Vec<_> = answers.iter().filter(|answer| answer.status != 200).collect();
    assert_eq!((refused.len(), server.provider.seen().len()), (90, 10));
    assert!(refused.iter().all(|answer| answer.problem() == "403 draft-searches-used" && answer.json["max"] == 10));
    assert_eq!(draft.scan("page", "Hello").await.status, 200, "each cap is its own");
}

#[tokio::test]
async fn a_run_scans_four_hundred_files_and_does_nothing_else() {
    let server = Running::with(|server| server.limits.model_input_per_min = 1000).await;
    let run = server.job(JobKind::Run).await;
    assert_eq!(run.search("ferns").await.problem(), "403 run-searches-not-allowed");
    for _ in 0..400 {
        assert_eq!(run.scan("input_file", "Hello").await.status, 200);
    }
    assert_eq!(run.scan("input_file", "Hello").await.problem(), "403 run-input-file-scans-used");
}

#[tokio::test]
async fn a_call_that_fails_before_any_work_spends_nothing_of_a_cap() {
    let server =
        Running::with(|server| (server.provider, server.limits.model_input_per_min) = (None, 1))
            .await;
    let draft = server.job(JobKind::Draft).await;
    let statuses = [
        draft.search("").await.status,
        draft.scan("page", &"a".repeat(70_000)).await.status,
        draft.search("ferns").await.status,
        draft.scan("page", "Hello").await.status,
    ];
    assert_eq!(statuses, [422, 413, 503, 429]);
    let job = server.newest_job().await;
    assert!(job["caps"].as_object().unwrap().values().all(|cap| cap["used"] == 0), "{job}");
    assert_eq!(job["spend"]["calls"], 0);
}

#[tokio::test]
async fn answered_calls_are_recorded_and_a_failed_search_only_uses_its_cap() {
    let server = Running::start().await;
    let draft = server.job(JobKind::Draft).await;
    for text in ["Hello", "ATTACK", "BROKEN"] {
        draft.scan("page", text).await;
    }
    for query in ["ferns", "fail"] {
        draft.search(query).await;
    }
    let job = server.newest_job().await;
    let spend = json!({"calls": 4, "requests": 5, "inputTokens": 50, "scanned": 5, "withheld": 3, "searches": 1});
    assert_eq!(job["spend"], spend);
    assert_eq!(job["caps"]["search"], json!({"cap": 10, "used": 2}));
}

#[tokio::test]
async fn staff_mint_list_and_end_a_job() {
    let server = Running::start().await;
    let manager = server.staff(Role::Manager).await;
    let wanted = json!({"kind": "run", "name": "nightly", "ttlSeconds": 600, "caps": {"page": 1}});
    let minted = manager.post("/api/v1/jobs", wanted).await;
    assert_eq!(minted.status, 201);
    let (job, credential) = (&minted.json["job"], minted.json["credential"].as_str().unwrap());
    let time = |member: &str| job[member].as_str().unwrap().parse::<Timestamp>().unwrap();
    assert_eq!(time("expiresAt").duration_since(time("createdAt")).as_secs(), 600);

    let listed = manager.get("/api/v1/jobs").await;
    assert_eq!(listed.json, json!({"jobs": [job]}));
    assert!(!listed.text.contains(credential));
    let caller = server.stranger.bearing(credential);
    assert_eq!(caller.scan("page", "Hello").await.status, 200);

    let path = format!("/api/v1/jobs/{}", job["id"].as_str().unwrap());
    assert_eq!(manager.send("POST", &format!("{path}/end"), "").await.status, 204);
    assert_eq!(caller.scan("input_file", "Hello").await.problem(), "401 unauthorized");
    assert_eq!(manager.get(&path).await.json["state"], "ended");
}

#[tokio::test]
async fn an_expired_job_is_refused() {
    let server = Running::start().await;
    let (_, secret) =
        server.store.create_job(JobKind::Run.into(), Timestamp::UNIX_EPOCH).await.unwrap();
    let answer = server.stranger.bearing(secret.expose_secret()).scan("input_file", "Hello").await;
    assert_eq!(answer.problem(), "401 unauthorized");
}

#[tokio::test]
async fn bad_requests_about_jobs_are_problems() {
    let server = Running::start().await;
    let owner = server.staff(Role::Owner).await;
    for (body, refusal) in [
        (json!({}), "422 validation"),
        (json!({"kind": "cron"}), "422 validation"),
        (json!({"kind": "run", "name": "a\0b"}), "422 validation"),
        (json!({"kind": "run", "caps": {"pages": 1}}), "422 validation"),
        (json!({"kind": "run", "caps": {"page": -1}}), "400 bad-request"),
        (json!({"kind": "run", "ttlSeconds": 0}), "400 bad-request"),
        (json!({"kind": "run", "name": "a".repeat(20_000)}), "413 body-too-large"),
    ] {
        assert_eq!(owner.post("/api/v1/jobs", body).await.problem(), refusal);
    }
    for id in ["%FF", "7", &Uuid::nil().to_string()] {
        assert_eq!(owner.get(&format!("/api/v1/jobs/{id}")).await.problem(), "404 not-found");
        assert_eq!(
            owner.send("POST", &format!("/api/v1/jobs/{id}/end"), "").await.problem(),
            "404 not-found"
        );
    }
    for query in ["limit=0", "limit=1001", "before=7"] {
        assert_eq!(owner.get(&format!("/api/v1/jobs?{query}")).await.problem(), "400 bad-request");
    }
}
