//! `doorward job`, `key` and `account`.

use serde_json::json;

use crate::sandbox::Sandbox;

#[tokio::test]
async fn a_job_made_with_no_server_keeps_its_caps_through_a_kill_and_ends_at_once() {
    let sandbox = Sandbox::new();
    let credential =
        sandbox.secret("job new --kind run --name nightly --cap page=2 --expires-in 2d");
    for statuses in [[200, 200], [403, 403]] {
        let server = sandbox.serve(&[]);
        let job = server.client.bearing(&credential);
        assert_eq!(
            [job.scan("page", "").await.status, job.scan("page", "").await.status],
            statuses
        );
    }
    let listed = sandbox.run("job list").out;
    assert!(
        listed.contains("nightly") && listed.contains("page 2/2, input_file 0/400"),
        "{listed}"
    );

    let server = sandbox.serve(&[]);
    let job = server.client.bearing(&credential);
    assert_eq!(job.scan("input_file", "").await.status, 200);
    let record = &sandbox.run("job list --json").lines()[0];
    assert_eq!(record["spend"]["calls"], 3);
    assert_eq!(sandbox.run(&format!("job end {}", record["id"].as_str().unwrap())).code, 0);
    assert_eq!(job.scan("input_file", "").await.status, 401);
}

#[test]
fn commands_that_start_together_on_a_new_folder_all_succeed() {
    let sandbox = Sandbox::new();
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| sandbox.secret("job new --kind draft --data-dir shared"));
        }
    });
    assert_eq!(sandbox.run("job --data-dir shared list --json").lines().len(), 6);
}

#[test]
fn a_data_folder_in_the_settings_starts_at_the_file_and_a_database_url_wins() {
    let sandbox = Sandbox::new();
    sandbox.write("etc/doorward.toml", "server.data_dir = 'records'");
    sandbox.secret("key new --name shop --config etc/doorward.toml");
    assert_eq!(sandbox.run("key list --json --data-dir etc/records").lines()[0]["name"], "shop");
    let sandbox = sandbox.with("DATABASE_URL", "sqlite:other.db");
    assert_eq!(sandbox.run("key list --json --data-dir etc/records").out, "");
}

#[test]
fn a_key_is_listed_as_text_and_revoked() {
    let sandbox = Sandbox::new();
    sandbox.secret("key new --name shop\u{202e}");
    assert!(sandbox.run("key list").out.contains(r"shop\u{202e}"));
    let id = sandbox.run("key list --json").lines()[0]["id"].take();
    assert_eq!(sandbox.run(&format!("key revoke {}", id.as_str().unwrap())).code, 0);
    assert!(sandbox.run("key list --json").lines()[0]["revokedAt"].is_string());
}

#[tokio::test]
async fn changes_to_an_account_reach_a_running_server() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve(&[]);
    sandbox.feed("account new --name Ann --role viewer", "\u{feff}the first password\r\n");
    let ann =
        server.client.with_cookie_of(&server.client.sign_in("ann", "the first password").await);
    for (command, role) in [("role --role manager", json!("manager")), ("disable", json!(null))] {
        sandbox.run(&format!("account {command} --name ann"));
        assert_eq!(ann.get("/api/v1/session").await.json["role"], role);
        assert_eq!(sandbox.run("account list --json").lines()[0]["role"], role);
    }
    sandbox.feed("account password --name ann", "the second password");
    assert_eq!(ann.get("/api/v1/session").await.status, 401);
    assert_eq!(server.client.sign_in("ann", "the second password").await.status, 200);
}

#[test]
fn wrong_use_is_explained_and_prints_no_secret() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "");
    for (arguments, advice) in [
        ("job new --kind cron", "service, draft, run"),
        ("job new --kind run --expires-in 0s", "such as 30m"),
        ("job new --kind run --cap pages=1", "CALL is one of search"),
        ("job new --kind run --data-dir file", "cannot use file"),
        ("job new --kind run --config missing.toml", "missing.toml"),
        ("job end 00000000-0000-0000-0000-000000000000", "no job has that id"),
        ("key new --name=", "1 to 100 characters"),
        ("account new --name ann --role owner", "12 to 256 characters"),
        ("account disable --name nobody", "no account has that name"),
    ] {
        let run = sandbox.run(arguments);
        assert!(run.code == 2 && run.out.is_empty() && run.errors.contains(advice), "{run:?}");
    }
}
