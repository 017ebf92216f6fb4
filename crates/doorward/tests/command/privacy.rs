//! Nothing that passes through the server is kept.

use doorward_testkit::{Mock, Reply, Seen, shapes};
use serde_json::json;

use crate::sandbox::Sandbox;

/// Fails in the way that the request names, repeating all of the request where it can.
fn misbehave(seen: &Seen) -> Option<Reply> {
    let (sent, echo) = (seen.data.to_string(), format!("{seen:?}"));
    let ways = [
        ("WAY-status", Reply::Raw(422, echo.clone())),
        ("WAY-busy", Reply::Raw(429, echo.clone())),
        ("WAY-prose", Reply::Raw(200, echo.clone())),
        ("WAY-shape", Reply::Json(json!({"model": echo, "answers": echo, "grounding": echo}))),
        ("WAY-redirect", Reply::Redirect("/marker".into())),
        ("WAY-endless", Reply::Endless),
        ("WAY-hang", Reply::Hang),
    ];
    ways.into_iter().find(|(way, _)| sent.contains(way)).map(|(_, reply)| reply)
}

#[tokio::test]
async fn no_marker_is_found_in_a_log_a_metric_an_error_or_a_stored_byte() {
    let judge =
        Mock::start(|seen| misbehave(seen).unwrap_or_else(|| shapes::typesafe_by_words(seen)));
    // Brave takes the query in the address, which is what HTTP clients put in their errors.
    let provider = Mock::start(|seen| {
        let results = ["Damp", "ATTACK", "BROKEN"]
            .map(|word| json!({"url": format!("https://marker.example/{word}"), "title": "marker", "snippets": ["marker"]}));
        misbehave(seen).unwrap_or(Reply::Json(json!({"grounding": {"generic": results}})))
    });
    let sandbox = Sandbox::new()
        .with_judge(&judge)
        .with_provider("brave", &provider)
        .with("SERVER_METRICS_TOKEN", "metrics-marker");
    sandbox.write(".config/doorward/doorward.toml", "limits.deadline_seconds = 3");
    let (credential, key) =
        (sandbox.secret("job new --kind draft"), sandbox.secret("key new --name shop"));
    sandbox.feed("account new --name ann --role owner", "the password marker");
    let mut server = sandbox.serve(&[]);
    let (stranger, job) = (&server.client, server.client.bearing(&credential));

    let session = stranger.sign_in("ann", "the password marker").await;
    assert_eq!(stranger.with_cookie_of(&session).search("marker").await.json["withheld"], 2);
    let mut said = vec![job.scan("page", "marker").await, job.scan("page", "marker ATTACK").await];
    for way in ["status", "busy", "prose", "shape", "redirect", "endless", "hang"] {
        let text = format!("marker WAY-{way}");
        let (scan, search) = tokio::join!(job.scan("page", &text), job.search(&text));
        assert_eq!((&scan.json["verdict"], search.status), (&json!("not_scanned"), 502), "{way}");
        said.extend([scan, search]);
    }
    said.extend([
        job.scan("marker", "marker").await,
        job.scan("page", &"marker".repeat(20_000)).await,
        job.post("/api/v1/model-input/search?marker", json!({"marker": "marker"})).await,
        stranger.bearing("marker").scan("page", "marker").await,
        stranger.bearing(&key).scan("page", "marker").await,
        stranger.sign_in("marker", "marker").await,
        stranger.bearing("metrics-marker").get("/metrics").await,
    ]);
    assert!(said.last().unwrap().text.contains("not_scanned"));

    let cookie = session.header("set-cookie").unwrap().split(['=', ';']).nth(1).unwrap();
    let assert_clean = |place: &str, text: &str| {
        for secret in ["marker", &credential, &key, cookie] {
            assert!(!text.contains(secret), "{secret} is in {place}");
        }
    };
    said.iter().for_each(|answer| assert_clean(&answer.text, &answer.text));
    let assert_files_clean = || {
        let files = walkdir::WalkDir::new(sandbox.home()).into_iter().map(Result::unwrap);
        let texts = files.filter(|file| file.file_type().is_file()).map(|file| {
            let text = String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).into_owned();
            assert_clean(&file.path().to_string_lossy(), &text);
            text
        });
        let all: String = texts.collect();
        assert!(
            all.contains("$argon2id$") && all.contains("model_input.call"),
            "the store and the log were read"
        );
    };
    // While the server runs, recent writes are still in the write-ahead log.
    assert_files_clean();
    assert_clean("standard output", &server.stop());
    assert_files_clean();
}
