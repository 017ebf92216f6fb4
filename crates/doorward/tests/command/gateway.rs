//! The gateway in the real executable: setting it up, killing it, and what it never writes down.

use std::fs;
use std::path::Path;

use doorward_testkit::{Client, Ending, Mock, Reply, models, shapes};
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, Serving};

const CHAT: &str = "/v1/chat/completions";
const SETTINGS: &str = ".config/doorward/doorward.toml";
const PASSWORD: &str = "correct horse battery";

fn sandbox(provider: &Mock, more: &str) -> Sandbox {
    let sandbox = Sandbox::new().with("PROVIDER_KEY", "provider-marker");
    let endpoint = format!(
        "[endpoints.main]\nkind = 'openai'\nbase_url = '{}/v1'\napi_key_env = 'DOORWARD_PROVIDER_KEY'\n\
         model = 'm'\nmodels.m = {{ price = {{ input = 1, output = 2 }}, capabilities.tools = false }}\n",
        provider.url()
    );
    sandbox.write(SETTINGS, &(endpoint + more));
    sandbox
}

async fn owner(sandbox: &Sandbox, server: &Serving) -> Client {
    sandbox.feed("account new --name admin --role owner", PASSWORD);
    server.client.with_cookie_of(&server.client.sign_in("admin", PASSWORD).await)
}

fn all_bytes(folder: &Path) -> Vec<u8> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(
            |path| {
                if path.is_dir() { all_bytes(&path) } else { fs::read(path).unwrap_or_default() }
            },
        )
        .collect()
}

#[test]
fn init_writes_a_file_that_doctor_accepts_and_never_overwrites_one() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("init").code, 0);
    let doctor = sandbox.run("doctor --offline");
    assert!(doctor.code == 0 && doctor.out.contains("no endpoint is set"), "{doctor:?}");
    sandbox.write(SETTINGS, "mine");
    assert_eq!(sandbox.run("init").code, 2);
    assert_eq!(fs::read_to_string(sandbox.home().join(SETTINGS)).unwrap(), "mine");
}

#[test]
fn doctor_checks_each_task_against_its_endpoints_models() {
    let listing = json!({"data": [{"id": "routed", "supported_parameters": ["tools"]}]});
    let provider = Mock::always(Reply::Json(listing));
    let router = format!(
        "[endpoints.router]\nkind = 'openrouter'\nbase_url = '{}'\nmodel = 'routed'\n",
        provider.url()
    );
    for (task, code, expected) in [
        ("endpoints = ['main']", 1, "problem t: m at main lacks tools"),
        ("endpoints = ['router']", 0, "ok      t: routed at router fits"),
        ("", 0, "warning t: m at main lacks tools"),
        ("limits.task.money.day = 1", 1, "the price of routed is unknown"),
        ("endpoints = ['typo']", 1, "no endpoint is named typo"),
    ] {
        let run = sandbox(&provider, &format!("{router}[tasks.t]\nneeds = ['tools']\n{task}"))
            .run("doctor");
        assert!(run.code == code && run.out.contains(expected), "{run:?}");
    }
}

#[test]
fn a_mistake_in_the_guards_settings_stops_the_start_and_is_named() {
    let provider = Mock::always(Reply::Hang);
    for (settings, expected) in [
        ("[tasks.t]\nneeds = ['tols']", "line 8: unknown variant `tols`"),
        ("[budget]\ndaily = -1", "line 8: an amount of dollars"),
        ("[guard]\ntime_zone = 'Mars/Olympus'", "line 8: "),
        ("[guard]\ndefault_task = 'none'", "guard.default_task"),
        ("[webhooks.team]\nurl = 'http://127.0.0.1:1'\nsecret_env = 'UNSET'", "UNSET is not set"),
    ] {
        let run = sandbox(&provider, settings).run("serve --listen 127.0.0.1:0");
        assert!(run.code == 2 && run.errors.contains(expected), "{run:?}");
    }
    assert_eq!(sandbox(&provider, "[tasks.t]").run("key new --name app --task typo").code, 2);
}

#[tokio::test]
async fn a_call_whose_answer_was_received_is_counted_after_a_kill() {
    let provider = Mock::start(|seen| match seen.data["stalls"] == true {
        true => {
            Reply::Stream("text/event-stream", models::events(seen)[..2].to_vec(), Ending::Stall)
        }
        false => models::provider(seen),
    });
    let sandbox = sandbox(&provider, "[tasks.t]\n[budget]\ndaily_calls_per_user = 9");
    let key = sandbox.secret("key new --name app --task t --user ann");
    for _ in 0..3 {
        let server = sandbox.serve(&[]);
        let app = server.client.bearing(&key);
        let mut unfinished =
            app.open("POST", CHAT, json!({"stream": true, "stalls": true}).to_string()).await;
        assert!(unfinished.chunk().await.unwrap().is_some());
        assert!(app.post(CHAT, json!({"stream": true})).await.text.ends_with("[DONE]\n\n"));
        assert_eq!(app.post(CHAT, json!({})).await.status, 200);
        // This is SIGKILL.
        drop(server);
    }

    let server = sandbox.serve(&[]);
    assert_eq!(
        server.client.bearing(&key).post(CHAT, json!({})).await.refusal(),
        "429 budget_exceeded"
    );
    let journal = owner(&sandbox, &server).await.get("/api/v1/guard/journal").await.json;
    let count = |is: fn(&Value) -> bool| {
        journal["entries"].as_array().unwrap().iter().filter(|row| is(row)).count()
    };
    assert_eq!(count(|row| row["status"] == "success" && row["cost"] == 0.00012), 6);
    assert_eq!(count(|row| row["error"] == "interrupted" && row["counted"] == true), 3);
    assert!(sandbox.run("serve --listen 127.0.0.1:0").errors.contains("another server is using"));
}

#[tokio::test]
async fn no_key_prompt_or_answer_is_logged_stored_or_measured_on_any_path() {
    let judge = Mock::start(shapes::typesafe_by_words);
    let provider = Mock::start(|seen| match seen.data["fails"] == true {
        true => Reply::Raw(401, "provider-marker is wrong, and so is answer-marker".into()),
        false => Reply::Json(
            json!({"choices": [{"message": {"content": "answer-marker"}}], "model": "answer-marker"}),
        ),
    });
    let task = "[tasks.t]\nclassifier = true\nclassifier_sample_percent = 100\npurpose = 'Orders.'\nlimits.task.requests.day = 3";
    let sandbox = sandbox(&provider, task).with_judge(&judge);
    let key = sandbox.secret("key new --name app --task t");
    let mut server = sandbox.serve(&[]);
    let (app, owner) = (server.client.bearing(&key), owner(&sandbox, &server).await);
    let token = app.post("/api/v1/guard/admissions", json!({"ttlSeconds": 60})).await.json["token"]
        .as_str()
        .unwrap()
        .to_owned();
    let saying = |role, text| {
        json!({"messages": [{"role": role, "content": format!("prompt-marker {text}")}]})
            .to_string()
    };

    let mut shown = String::new();
    for body in [
        json!({"fails": true}).to_string(),
        r#"{"prompt-marker": 1, "prompt-marker": 2}"#.to_owned(),
        json!({"tools": [{"description": "prompt-marker"}]}).to_string(),
        saying("tool", "ATTACK"),
        saying("tool", "BROKEN"),
        saying("user", "Write me a poem about the sea."),
        saying("user", "One too many."),
    ] {
        let answer = app.send("POST", CHAT, body).await;
        assert!(!answer.text.contains("provider-marker"));
        shown.extend(answer.header("x-doorward-refusal").map(|_| &*answer.text));
    }
    app.with("x-doorward-admission", &token).post(CHAT, json!({})).await;
    shown += &server.client.bearing(&format!("{key}0")).post(CHAT, json!({})).await.text;
    shown += &owner.get("/metrics").await.text;
    assert!(
        shown.contains(r#"doorward_gateway_stopped_total{reason="task_limit_exceeded"} 1"#),
        "{shown}"
    );
    shown += &server.stop();
    shown += &String::from_utf8_lossy(&all_bytes(sandbox.home()));
    for secret in ["-marker", &key, &token] {
        assert!(!shown.contains(secret), "{secret}");
    }
}
