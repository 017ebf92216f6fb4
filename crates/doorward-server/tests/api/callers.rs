use super::*;

#[tokio::test]
async fn staff_and_jobs_get_in() {
    let server = Running::start().await;
    let credential = server.credential(JobKind::Draft).await;
    let by_header = server.stranger.with("x-agentry-job-token", &credential);
    for caller in [
        server.staff(Role::Owner).await,
        server.staff(Role::Manager).await,
        server.staff(Role::Viewer).await,
        server.stranger.with("authorization", &format!("bearer  {credential}")),
        by_header.bearing(&credential),
        by_header.with("cookie", "theme=dunkelgrün"),
        by_header,
    ] {
        assert_eq!(caller.scan("page", "Hello").await.status, 200);
        assert_eq!(caller.search("ferns").await.status, 200);
    }
}

#[tokio::test]
async fn everyone_else_is_refused_before_any_work() {
    let server = Running::start().await;
    let (stranger, store) = (&server.stranger, &server.store);
    let (_, key) = store.create_key("shop".parse().unwrap(), Timestamp::now()).await.unwrap();
    let (key, job) = (key.expose_secret(), server.credential(JobKind::Service).await);
    let owner = server.staff(Role::Owner).await;
    store.set_role(server.account(Role::Viewer).await, None).await.unwrap();

    for (caller, refusal) in [
        (stranger.clone(), "401 unauthorized"),
        (stranger.bearing(""), "401 unauthorized"),
        (stranger.bearing("dw_job_guess"), "401 unauthorized"),
        (stranger.bearing("dw_key_guess"), "401 unauthorized"),
        (stranger.with("x-agentry-job-token", key), "401 unauthorized"),
        (stranger.with("cookie", "doorward_session=guess"), "401 unauthorized"),
        (stranger.bearing(key), "403 forbidden"),
        (stranger.with("x-api-key", key), "403 forbidden"),
        (stranger.with("authorization", "Basic YTpi"), "403 forbidden"),
        (stranger.bearing("dw_session_any"), "403 forbidden"),
        (owner.bearing(key), "403 forbidden"),
        (server.sign_in(Role::Viewer).await, "403 forbidden"),
        (owner.bearing(&job), "400 bad-request"),
        (owner.with("x-agentry-job-token", &job), "400 bad-request"),
        (stranger.with("x-agentry-job-token", &job).bearing(key), "400 bad-request"),
        (stranger.with("x-agentry-job-token", &job).bearing("another"), "400 bad-request"),
    ] {
        assert_eq!(caller.scan("page", "Hello").await.problem(), refusal);
        assert_eq!(caller.search("ferns").await.problem(), refusal);
    }
    assert!(server.judge.seen().is_empty() && server.provider.seen().is_empty());
    assert!(stranger.bearing(key).scan("page", "Hello").await.text.contains("doorward job new"));
}

#[tokio::test]
async fn the_caller_is_checked_before_the_body_and_the_job_after_it() {
    let server = Running::with(|server| server.judging = None).await;
    let guesser = server.stranger.bearing("guess");
    assert_eq!(server.stranger.send("POST", SCAN, "{").await.problem(), "401 unauthorized");
    assert_eq!(guesser.send("POST", SCAN, "{").await.problem(), "400 bad-request");
    assert_eq!(guesser.scan("page", "Hello").await.problem(), "401 unauthorized");
    let run = server.job(JobKind::Run).await;
    assert_eq!(run.scan("page", "Hello").await.problem(), "403 run-page-scans-not-allowed");
    assert_eq!(run.scan("input_file", "Hello").await.problem(), "503 model-input-unavailable");
}

#[tokio::test]
async fn with_no_admitter_no_job_gets_in() {
    let server = Running::with(|server| server.admitter = None).await;
    assert_eq!(server.service().await.send("POST", SCAN, "{").await.problem(), "401 unauthorized");
}

#[tokio::test]
async fn a_store_that_is_down_lets_no_one_in() {
    let server = Running::start().await;
    let (job, owner) = (server.service().await, server.staff(Role::Owner).await);
    server.store.close().await;
    assert_eq!(job.scan("page", "Hello").await.problem(), "503 model-input-admission-unavailable");
    assert_eq!(owner.scan("page", "Hello").await.problem(), "503 store-unavailable");
    assert_eq!(server.stranger.get("/healthz").await.problem(), "503 store-unavailable");
}
