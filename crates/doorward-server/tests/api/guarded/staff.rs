//! The guard's routes for staff.

use doorward_store::Role;
use doorward_testkit::Client;
use serde_json::{Value, json};

use super::{CHAT, Guarded, hello, hello_with};

const GUARD: &str = "/api/v1/guard";

async fn listed(client: &Client, route: &str, list: &str, member: &str) -> Vec<Value> {
    let answer = client.get(&format!("{GUARD}/{route}")).await.json;
    answer[list]
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .map(|item| item.pointer(member).unwrap().clone())
        .collect()
}

#[tokio::test]
async fn limits_exceptions_and_forgiving_take_effect_at_once_and_are_logged() {
    let site = Guarded::start("[tasks.t]").await;
    let manager = site.staff(Role::Manager).await;
    let (task, own) = (format!("{GUARD}/tasks/t"), format!("{GUARD}/tasks/t/users/ann/limits"));
    assert_eq!(site.chat().await.status, 200);
    manager
        .put(&format!("{task}/limits"), json!({"limits": {"user": {"money": {"day": 0.0001}}}}))
        .await;
    assert_eq!(site.chat().await.status, 429);
    manager.put(&own, json!({"money": {"day": 1}})).await;
    assert_eq!(site.chat().await.status, 200);
    manager.send("DELETE", &own, "").await;
    assert_eq!(site.chat().await.status, 429);
    manager.post(&format!("{task}/forgive"), json!({"user": "ann", "period": "day"})).await;
    assert_eq!([site.chat().await.status, site.chat().await.status], [200, 429]);

    let ann = manager.get(&format!("{task}/users/ann")).await.json;
    assert_eq!(ann["today"], json!({"money": 0.00036, "requests": 3, "tokens": 330}));
    assert_eq!(
        ann["limits"],
        json!([{"scope": "user", "period": "day", "unit": "money", "limit": 0.0001, "used": 0.00012, "held": 0.0, "remaining": 0.0}])
    );
    let mut actions = listed(&manager, "activity", "activity", "/action").await;
    assert_eq!(actions.extract_if(.., |action| action == "guard.limit_reached").count(), 2);
    assert_eq!(
        actions,
        [
            "guard.limits_updated",
            "guard.user_limits_updated",
            "guard.user_limits_deleted",
            "guard.limit_forgiven"
        ]
    );
    assert_eq!(
        listed(&manager, "journal?outcome=refused&user=ann&limit=2", "entries", "/error").await,
        ["task_limit_exceeded"; 2]
    );
}

#[tokio::test]
async fn a_viewer_can_change_nothing_and_a_key_can_read_nothing_of_the_staffs() {
    let site = Guarded::start("[tasks.t]").await;
    let (viewer, manager) = (site.staff(Role::Viewer).await, site.staff(Role::Manager).await);
    site.chat().await;
    let block =
        manager.post(&format!("{GUARD}/blocks"), json!({"task": "t", "user": "ann"})).await.json;
    let document = site.stranger.get("/openapi.json").await.json;
    let schemas = &document["components"]["schemas"];
    assert!(schemas["Usage"]["properties"]["requests"].is_object());
    assert!(schemas["CallUsage"]["properties"]["cacheReadTokens"].is_object());
    let mut changes = 0;
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, _) in operations
            .as_object()
            .unwrap()
            .iter()
            .filter(|(_, operation)| operation["tags"][0] == "guard: staff")
        {
            let body = match path.rsplit('/').next().unwrap() {
                "blocks" => json!({"task": "t", "user": "ann"}),
                "forgive" => json!({"period": "day"}),
                "capabilities" => json!({"model": "small", "capabilities": {}}),
                "read" => continue,
                _ => json!({}),
            };
            let path =
                path.replace("{task}", "t").replace("{user}", "ann").replace("{endpoint}", "main");
            let (path, method) =
                (path.replace("{id}", block["id"].as_str().unwrap()), method.to_uppercase());
            assert_eq!(
                site.bare().send(&method, &path, body.to_string()).await.status,
                401,
                "{path}"
            );
            let answer = viewer.send(&method, &path, body.to_string()).await;
            if method == "GET" {
                assert!(answer.status == 200 || path.contains("/journal/"), "{path}: {answer:?}");
            } else {
                assert_eq!(answer.problem(), "403 forbidden", "{path}");
                changes += 1;
            }
        }
    }
    assert_eq!(changes, 11);
}

#[tokio::test]
async fn a_person_is_blocked_from_a_flag_and_let_back_in_and_a_viewer_sees_no_private_reason() {
    let site =
        Guarded::start("tasks.t = { self_flag = true, private = true, block_group = 'chat' }")
            .await;
    let (viewer, manager, owner) = (
        site.staff(Role::Viewer).await,
        site.staff(Role::Manager).await,
        site.staff(Role::Owner).await,
    );
    let block = async |body: &Value| manager.post(&format!("{GUARD}/blocks"), body.clone()).await;
    assert_eq!(block(&json!({"task": "t", "user": "ann"})).await.refusal(), "422 unknown_user");
    let call = site.chat().await.header("x-doorward-request-id").unwrap().to_owned();
    let flag = site
        .bare()
        .post(
            &format!("{GUARD}/flags"),
            json!({"task": "t", "requestId": call, "reason": "secret"}),
        )
        .await
        .json;
    let request =
        json!({"task": "t", "user": "ann", "reason": "secret", "originEvent": flag["event"]["id"]});
    let made = block(&request).await.json;
    assert_eq!(
        (&made["originEvent"], &*block(&request).await.refusal()),
        (&flag["event"]["id"], "409 already_blocked")
    );
    assert_eq!(site.chat().await.refusal(), "403 task_blocked");
    assert_eq!(
        site.bare().get(&format!("{GUARD}/blocked?task=t&user=ann")).await.json,
        json!({"blocked": true, "group": "chat"})
    );

    let lift = format!("{GUARD}/blocks/{}/lift", made["id"].as_str().unwrap());
    assert_eq!(owner.post(&lift, json!({"note": "secret"})).await.status, 200);
    assert_eq!(
        (site.chat().await.status, &*owner.post(&lift, json!({})).await.refusal()),
        (200, "409 not_blocked")
    );
    for route in
        ["blocks?lifted=true", "events", "activity", "inbox", "journal", "journal?user=ann"]
    {
        let text = viewer.get(&format!("{GUARD}/{route}")).await.text;
        assert!(!text.contains("secret") && !text.contains(&call), "{text}");
    }
    let row = format!("{GUARD}/journal/{call}");
    assert_eq!([viewer.get(&row).await.status, manager.get(&row).await.status], [404, 200]);
    assert_eq!(viewer.get(&format!("{GUARD}/journal?task=t")).await.json, json!({"entries": []}));
    assert!(manager.get(&format!("{GUARD}/journal")).await.text.contains(&call));
    assert_eq!(listed(&manager, "blocks?lifted=true", "blocks", "/liftNote").await, ["secret"]);
    // The Owner watches, and is not told of what they did themselves.
    assert_eq!(
        listed(&owner, "inbox", "notices", "/event/kind").await,
        ["off_purpose_signal", "blocked"]
    );
    assert_eq!(
        listed(&site.bare(), "notices?user=ann", "events", "/kind").await,
        ["blocked", "unblocked"]
    );
}

#[tokio::test]
async fn chosen_watchers_replace_the_owners_and_never_include_the_person_concerned() {
    let rules = "budget.daily_calls_per_user = 9\ntasks.t = { watchers = ['Viewer'], sources = ['Web'], warn_percent = 50, limits.user.requests.day = 2 }";
    let site = Guarded::start(rules).await;
    let (viewer, owner, account) = (
        site.staff(Role::Viewer).await,
        site.staff(Role::Owner).await,
        site.account(Role::Manager).await,
    );
    let manager = site.sign_in(Role::Manager).await;
    assert_eq!(
        owner.put(&format!("{GUARD}/settings"), json!({"watchers": [account]})).await.status,
        204
    );
    assert_eq!(
        owner.put(&format!("{GUARD}/accounts/{account}/user"), json!({"user": "ann"})).await.status,
        204
    );
    for _ in 0..4 {
        site.chat().await;
        site.journal().await;
    }
    let kinds = async |client| listed(client, "inbox", "notices", "/event/kind").await;
    assert_eq!(kinds(&viewer).await, ["anomaly", "limit_reached"]);
    assert_eq!(kinds(&manager).await, ["limit_warning", "limit_reached"]);
    assert!(kinds(&owner).await.is_empty());

    let first = &listed(&viewer, "inbox", "notices", "/event/id").await[0];
    viewer.post(&format!("{GUARD}/inbox/read"), json!({"through": first})).await;
    assert_eq!(listed(&viewer, "inbox", "notices", "/read").await, [true, false]);
    assert_eq!(listed(&viewer, "budget?user=ann", "caps", "/remaining").await, [7]);
}

#[tokio::test]
async fn verified_only_refuses_the_unknown_until_an_admin_declares_it() {
    let site = Guarded::start("[tasks.t]").await;
    let manager = site.staff(Role::Manager).await;
    let with_tools =
        async || site.app.post(CHAT, hello_with(json!({"tools": [{"name": "f"}]}))).await.refusal();
    manager.put(&format!("{GUARD}/settings"), json!({"verifiedOnly": true})).await;
    assert_eq!(
        (&*with_tools().await, site.app.post(CHAT, hello()).await.status),
        ("422 model_unverified", 200)
    );
    let declaration = json!({"model": "small", "capabilities": {"tools": true}});
    manager.put(&format!("{GUARD}/endpoints/main/capabilities"), declaration).await;
    assert_eq!(with_tools().await, "200 -");
    let shown = manager.get(&format!("{GUARD}/endpoints")).await.json;
    assert_eq!(
        shown["endpoints"][1]["models"][2]["capabilities"],
        json!({"tools": {"able": true, "origin": "admin"}})
    );
}
