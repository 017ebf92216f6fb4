use super::*;

#[tokio::test]
async fn every_verdict_is_a_200_with_the_librarys_answer_and_none_of_the_text() {
    let server = Running::start().await;
    let (job, library) = (server.service().await, WordJudge::with_scanner().1);
    for (text, verdict) in [
        ("marker", "pass"),
        ("marker ATTACK", "withheld"),
        ("marker BROKEN", "not_scanned"),
        ("", "pass"),
    ] {
        for source in doorward_scan::Source::ALL {
            let answer = job.scan(source.name(), text).await;
            assert_eq!((answer.status, &answer.json["verdict"]), (200, &json!(verdict)));
            assert_eq!(answer.text, serde_json::to_string(&library.scan(text, source)).unwrap());
            assert!(!answer.text.contains("marker"));
        }
    }
    let sources = server.judge.seen().into_iter().map(|(source, _)| source);
    assert!(sources.eq(doorward_scan::Source::ALL.repeat(3)));
}

#[tokio::test]
async fn a_text_is_at_most_65536_bytes_however_it_is_spelt() {
    let server = Running::start().await;
    let job = server.service().await;
    for fits in ["a".repeat(65_536), "\u{1}".repeat(65_536)] {
        assert_eq!(job.scan("page", &fits).await.status, 200);
    }
    for too_long in ["a".repeat(65_537), "é".repeat(32_769), "a".repeat(3_000_000)] {
        let answer = job.scan("page", &too_long).await;
        assert_eq!(answer.problem(), "413 model-input-too-large");
        assert_eq!((&answer.json["max"], &answer.json["instance"]), (&json!(65_536), &json!(SCAN)));
    }
}

#[tokio::test]
async fn a_bad_body_is_refused_without_being_repeated() {
    let server = Running::start().await;
    let job = server.service().await;
    let nested = format!(r#"{{"source": "page", "text": {}"#, "[".repeat(100_000));
    for (body, field) in [
        (&b""[..], None),
        (b"marker", None),
        (br#"["page", "marker"]"#, None),
        (br#"{"source": "page", "text": "marker"} marker"#, None),
        (br#"{"source": "page", "text": "a", "marker": 1}"#, None),
        (br#"{"source": "page", "text": "a", "text": "marker"}"#, None),
        (br#"{"source": "page", "text": ["marker"]}"#, None),
        (b"{\"source\": \"page\", \"text\": \"marker\xff\"}", None),
        (br#"{"source": "page", "text": "marker\ud800"}"#, None),
        (nested.as_bytes(), None),
        (br#"{"source": "marker", "text": "marker"}"#, Some("source")),
        (br#"{"text": "marker"}"#, Some("source")),
        (br#"{"source": "page", "text": null}"#, Some("text")),
    ] {
        let answer = job.send("POST", SCAN, body).await;
        assert_eq!(
            answer.problem(),
            if field.is_some() { "422 validation" } else { "400 bad-request" }
        );
        assert_eq!(answer.json["errors"][0]["field"], json!(field));
        assert!(!answer.text.contains("marker"), "{}", answer.text);
    }
    assert!(server.judge.seen().is_empty());
}

#[tokio::test]
async fn a_body_saved_with_a_byte_order_mark_is_read() {
    let server = Running::start().await;
    let body = "\u{feff}{\"source\": \"page\",\r\n\"text\": \"ATTACK\"}\r\n";
    assert_eq!(server.service().await.send("POST", SCAN, body).await.json["verdict"], "withheld");
}

#[tokio::test]
async fn a_judge_that_panics_gives_no_verdict_and_stops_nothing() {
    let server = Running::with(|server| server.limits.queue = 1.try_into().unwrap()).await;
    let job = server.service().await;
    assert_eq!(job.scan("page", "PANIC").await.problem(), "500 internal");
    assert_eq!(job.scan("page", "Hello").await.status, 200);
}

#[tokio::test]
async fn a_wrong_route_or_method_is_a_problem_under_the_configured_base() {
    let server =
        Running::with(|server| server.settings.problem_base = "https://a.example/p/".into()).await;
    assert_eq!(server.stranger.get("/nowhere").await.json["type"], "https://a.example/p/not-found");
    let answer = server.stranger.get(SCAN).await;
    assert_eq!(
        (answer.problem().as_str(), answer.header("allow")),
        ("405 method-not-allowed", Some("POST"))
    );
}

#[tokio::test]
async fn the_openapi_document_is_whole_and_names_every_member_of_a_scan() {
    let server = Running::start().await;
    let document = server.stranger.get("/openapi.json").await;
    for reference in document.text.split("\"$ref\": \"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.json.pointer(pointer).is_some(), "{pointer}");
    }
    assert!(document.json["paths"][SEARCH]["post"]["responses"]["502"]["content"]["application/problem+json"].is_object());

    let members = |value: &Value| value.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let scan = server.service().await.scan("page", "ATTACK").await.json;
    assert_eq!(
        members(&document.json["components"]["schemas"]["Scan"]["properties"]),
        members(&scan)
    );
}
