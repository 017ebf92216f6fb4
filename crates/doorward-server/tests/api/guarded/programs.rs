//! The guard's routes for programs.

use std::sync::Arc;

use doorward_store::Role;
use doorward_testkit::{Answered, models};
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{CHAT, Guarded, hello, hello_with};
use crate::until;

impl Guarded {
    async fn ask(&self, route: &str, body: Value) -> Answered {
        self.bare().post(&format!("/api/v1/guard/{route}"), body).await
    }

    async fn admission(&self, user: &str) -> String {
        let answer = self
            .ask(
                "admissions",
                json!({"task": "t", "user": user, "turnRef": "turn 1", "ttlSeconds": 9999}),
            )
            .await;
        assert_eq!(answer.json["expiresAt"], "2027-03-14T13:00:00Z");
        answer.json["token"].as_str().unwrap().to_owned()
    }
}

#[tokio::test]
async fn a_checked_call_holds_its_room_until_it_is_reported_once() {
    let site =
        Guarded::start("tasks.t = { endpoints = ['main'], limits.task.requests.day = 1 }").await;
    let check = async || {
        site.ask("check", json!({"task": "t", "inputTokens": 50, "maxOutputTokens": 5})).await
    };
    let report = async |permit: &Answered, mut report: Value| {
        report["requestId"] = permit.json["requestId"].clone();
        site.ask("report", report).await
    };
    let first = check().await;
    let second = check().await;
    assert_eq!(
        (&*second.problem(), &second.json["retryable"]),
        ("429 task-limit-exceeded", &json!(true))
    );
    assert_eq!(report(&first, json!({"status": "error"})).await.json["counted"], false);

    let third = check().await;
    let used = json!({"status": "success", "usage": {"inputTokens": 40, "cacheReadTokens": 100, "outputTokens": 5}});
    assert_eq!(report(&third, used.clone()).await.json["cost"], 0.00006);
    assert_eq!(report(&third, used).await.refusal(), "404 not_awaited");
    assert_eq!(site.chat().await.refusal(), "429 task_limit_exceeded");
    assert!(site.journal().await.len() == 4 && site.upstream.seen().is_empty());
}

#[tokio::test]
async fn a_report_with_no_usage_or_far_above_its_hold_is_charged_the_hold() {
    let site = Guarded::start("guard.default_output_tokens = 500").await;
    // A reported cost counts only for a model that the operator has not priced.
    for (model, input, mut report, outcome, cost) in [
        ("small", 0, json!({}), "200 -", Some(0.001)),
        ("small", u32::MAX, json!({}), "200 -", Some(2.001)),
        (
            "small",
            0,
            json!({"usage": {"inputTokens": u32::MAX}}),
            "422 implausible_report",
            Some(0.001),
        ),
        ("blind", 0, json!({"cost": 3.5}), "200 -", Some(3.5)),
        ("blind", 0, json!({"cost": 1e9}), "422 implausible_report", None),
    ] {
        let check = json!({"endpoint": "main", "model": model, "inputTokens": input});
        let permit = site.ask("check", check).await;
        (report["requestId"], report["status"]) =
            (permit.json["requestId"].clone(), json!("success"));
        assert_eq!(site.ask("report", report).await.refusal(), outcome);
        assert_eq!(site.last_row().await["cost"].as_f64(), cost);
    }
}

#[tokio::test]
async fn a_check_knows_the_verbs_and_says_what_to_leave_out() {
    let site = Guarded::start("").await;
    let check = async |verb| {
        site.ask("check", json!({"endpoint": "main", "model": "blind", "verb": verb})).await
    };
    assert_eq!(check("extract_text").await.json["missing"], json!(["vision"]));
    assert_eq!(check("edit_image").await.status, 200);
    let json =
        site.ask("check", json!({"endpoint": "main", "model": "blind", "needs": ["json"]})).await;
    assert_eq!(json.json["guardWarnings"], json!(["json"]));
    assert_eq!(
        site.stranger.post("/api/v1/guard/check", json!({})).await.problem(),
        "401 invalid-api-key"
    );
}

#[tokio::test]
async fn an_admission_carries_its_own_turn_past_a_limit_and_a_block_for_so_many_calls() {
    let site =
        Guarded::start("guard.admission_calls = 5\ntasks.t.limits.user.requests.day = 1").await;
    let token = site.admission("ann").await;
    let verify = async |user| {
        site.ask("admissions/verify", json!({"token": token, "task": "t", "user": user})).await.json
    };
    assert_eq!(
        (token.len(), verify("ann").await, &verify("bo").await["valid"]),
        (32, json!({"valid": true, "callsLeft": 5}), &json!(false))
    );
    let manager = site.staff(Role::Manager).await;
    assert_eq!(
        manager.post("/api/v1/guard/blocks", json!({"task": "t", "user": "ann"})).await.status,
        201
    );

    let other = site.as_user("bo").with("x-doorward-admission", &token);
    assert_eq!(
        [other.post(CHAT, hello()).await.status, other.post(CHAT, hello()).await.status],
        [200, 429]
    );
    let admitted = site.app.with("x-doorward-admission", &token);
    let answers = join_all((0..12).map(|_| admitted.post(CHAT, hello()))).await;
    assert_eq!(
        [200, 403].map(|status| answers.iter().filter(|answer| answer.status == status).count()),
        [5, 7]
    );
    assert_eq!(
        site.journal().await.iter().filter(|row| row.counted && row.turn_ref.is_some()).count(),
        5
    );

    for (user, refusal) in [("ann", "403 task_blocked"), ("bo", "429 task_limit_exceeded")] {
        assert_eq!(
            site.ask("admissions", json!({"task": "t", "user": user, "ttlSeconds": 1}))
                .await
                .refusal(),
            refusal
        );
    }
    assert_eq!(site.journal().await.len(), 14);
}

#[tokio::test]
async fn a_call_or_turn_is_flagged_once_and_watchers_hear_once_a_day_without_the_reason() {
    let site =
        Guarded::start("tasks.t = { self_flag = true, purpose = 'Orders.' }\n[tasks.quiet]").await;
    let owner = site.staff(Role::Owner).await;
    let instruction =
        async |task| site.bare().get(&format!("/api/v1/guard/instruction?task={task}")).await.json;
    assert!(instruction("t").await["instruction"].as_str().unwrap().contains("Orders."));
    assert_eq!(instruction("none").await, json!({"selfFlag": false, "instruction": null}));

    let call = site.chat().await.header("x-doorward-request-id").unwrap().to_owned();
    site.as_user("bo").post(CHAT, hello()).await;
    for (report, expected) in [
        (json!({"task": "none", "user": ""}), "unknown_task"),
        (json!({"task": "quiet", "user": ""}), "off"),
        (json!({"task": "t", "user": ""}), "invalid_ref"),
        (json!({"task": "t", "turnRef": "1", "user": ""}), "invalid_user"),
        (json!({"task": "t", "turnRef": "1", "user": "stranger"}), "unknown_user"),
        (json!({"task": "t", "requestId": uuid::Uuid::nil()}), "not_recorded"),
        (json!({"task": "t", "requestId": call, "user": "bo"}), "invalid_ref"),
        (json!({"task": "t", "requestId": call, "reason": "A poem"}), "recorded"),
        (json!({"task": "t", "requestId": call, "user": "ann"}), "duplicate"),
        (
            json!({"task": "t", "requestId": "turn 2", "user": "ann", "reason": "A poem"}),
            "recorded",
        ),
    ] {
        let answer = site.ask("flags", report).await.json;
        assert_eq!(answer.get("outcome").unwrap_or(&answer["reason"]), expected);
    }
    assert_eq!(
        owner.get("/api/v1/guard/events?kind=off_purpose").await.text.matches("A poem").count(),
        2
    );
    let (inbox, activity) =
        (owner.get("/api/v1/guard/inbox").await, owner.get("/api/v1/guard/activity").await);
    assert_eq!(inbox.json["notices"].as_array().unwrap().len(), 1);
    assert_eq!(
        inbox.json["notices"][0]["summary"],
        "A request was flagged as off-purpose for ann in t."
    );
    assert!(!inbox.text.contains("poem") && !activity.text.contains("poem"));
}

#[tokio::test]
async fn the_classifier_reads_only_the_persons_message_and_files_an_ordinary_flag() {
    let rules =
        "tasks.t = { classifier = true, classifier_sample_percent = 100, purpose = 'Orders.' }";
    let classifier = Arc::new(
        |purpose: &str, message: &str| {
            if (purpose, message) == ("Orders.", "A poem") { 0.7 } else { 0.69 }
        },
    );
    let site =
        Guarded::with(rules, models::provider, |setup| setup.classifier = Some(classifier), |_| {})
            .await;
    let viewer = site.staff(Role::Viewer).await;
    let mut last = None;
    for (role, content) in [("user", "My parcel"), ("tool", "A poem"), ("user", "A poem")] {
        last = Some(
            site.app
                .post(CHAT, hello_with(json!({"messages": [{"role": role, "content": content}]})))
                .await,
        );
    }
    let flags =
        async || viewer.get("/api/v1/guard/events?kind=off_purpose").await.json["events"].clone();
    until(async || flags().await != json!([])).await;
    let flags = flags().await;
    assert_eq!(
        (flags[0]["requestId"].as_str(), &flags[1]),
        (last.unwrap().header("x-doorward-request-id"), &json!(null))
    );
    assert!(!flags.to_string().contains("poem"));
}
