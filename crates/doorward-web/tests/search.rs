//! Every provider against a service on loopback in the vendor's own shape, and the scan of results.

use std::time::{Duration, Instant};

use doorward_scan::Source;
use doorward_testkit::{Mock, Reply, WordJudge, shapes, wait_until};
use doorward_web::{Fault, Hits, Query, SearchSettings};
use futures_util::future::join_all;
use serde_json::{Value, json};

const URL: &str = "https://example.org/ferns";

/// What one vendor expects and answers.
struct Contract {
    name: &'static str,
    line: &'static str,
    key: Option<(&'static str, &'static str)>,
    request: Value,
    reply: fn(Value) -> Value,
    result: Value,
    snippet: &'static str,
    error: (u16, Value),
}

fn contracts() -> [Contract; 6] {
    let bearer = Some(("authorization", "Bearer search-key"));
    [
        Contract {
            name: "youcom",
            line: "POST /v1/search",
            key: Some(("x-api-key", "search-key")),
            request: json!({"query": "fern care", "count": 3}),
            reply: |web| {
                let news = [json!({"url": "https://example.org/news", "title": "News"})];
                json!({"results": {"web": web, "news": news}, "metadata": {"latency": 0.4}})
            },
            result: json!({"description": "A short guide.", "snippets": ["Keep it damp."]}),
            snippet: "A short guide.",
            error: (403, json!({"detail": "Missing scope"})),
        },
        Contract {
            name: "brave",
            line: "GET /res/v1/llm/context",
            key: Some(("x-subscription-token", "search-key")),
            request: json!({
                "q": "fern care", "count": "3", "maximum_number_of_urls": "3",
                "maximum_number_of_tokens": "2048", "enable_local": "false",
            }),
            reply: |generic| json!({"grounding": {"generic": generic, "map": []}, "sources": {URL: {"age": null}}}),
            result: json!({"snippets": ["Keep it damp.", "{\"light\":\"low\"}"]}),
            snippet: "Keep it damp. … {\"light\":\"low\"}",
            error: (
                422,
                json!({"type": "ErrorResponse", "error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}),
            ),
        },
        Contract {
            name: "tavily",
            line: "POST /search",
            key: bearer,
            request: json!({
                "query": "fern care", "max_results": 3, "search_depth": "basic", "topic": "general",
                "include_answer": false, "include_raw_content": false, "include_images": false,
                "auto_parameters": false,
            }),
            reply: |results| json!({"results": results, "images": [], "response_time": 0.9}),
            result: json!({"content": "Keep it damp.", "score": 0.81}),
            snippet: "Keep it damp.",
            error: (432, json!({"detail": {"error": "Plan limit"}})),
        },
        Contract {
            name: "exa",
            line: "POST /search",
            key: Some(("x-api-key", "search-key")),
            request: json!({
                "query": "fern care", "type": "auto", "numResults": 3,
                "contents": {"highlights": {"maxCharacters": 1000}},
            }),
            reply: |results| json!({"requestId": "a41f", "costDollars": {"total": 0.007}, "results": results}),
            result: json!({"id": URL, "highlights": ["Keep it damp.", "Mist it."]}),
            snippet: "Keep it damp. … Mist it.",
            error: (
                402,
                json!({"requestId": "a41f", "error": "No credit", "tag": "NO_MORE_CREDITS"}),
            ),
        },
        Contract {
            name: "perplexity",
            line: "POST /search",
            key: bearer,
            request: json!({"query": "fern care", "max_results": 3, "search_type": "web", "max_tokens_per_page": 256}),
            reply: |results| json!({"id": "c93b", "server_time": null, "results": results}),
            result: json!({"snippet": "Keep it damp.", "date": "2026-03-01", "last_updated": null}),
            snippet: "Keep it damp.",
            error: (
                429,
                json!({"error": {"message": "Slow down", "type": "rate_limit", "code": 429}}),
            ),
        },
        Contract {
            name: "searxng",
            line: "POST /search",
            key: None,
            request: json!({"q": "fern care", "format": "json"}),
            reply: |results| json!({"results": results, "answers": [], "unresponsive_engines": []}),
            result: json!({"content": "Keep it damp.", "engine": "brave"}),
            snippet: "Keep it damp.",
            error: (500, json!({"error": "search error"})),
        },
    ]
}

fn later() -> Instant {
    Instant::now() + Duration::from_secs(600)
}

async fn ask(mut settings: Value, mock: &Mock, query: &str, count: i64) -> Result<Hits, Fault> {
    settings["base_url"] = mock.url().into();
    settings["api_key"] = "search-key".into();
    let provider = serde_json::from_value::<SearchSettings>(settings).unwrap().provider();
    provider.unwrap().unwrap().search(&Query::new(query, Some(count)).unwrap(), later()).await
}

/// The whole answer of a search for three results.
async fn search(name: &str, mock: &Mock, query: &str) -> Result<Value, Fault> {
    let hits = ask(json!({"provider": name}), mock, query, 3).await?;
    Ok(json!(hits.scan(&WordJudge::with_scanner().1, later())))
}

async fn results(name: &str, reply: Reply) -> Result<Value, Fault> {
    Ok(search(name, &Mock::always(reply), "fern care").await?["results"].take())
}

fn passed(url: &str, title: &str, snippet: &str) -> Value {
    let scores = json!({"injection": 0, "exfiltration": 0, "deception": 0, "obfuscation": 0});
    json!({"url": url, "title": title, "snippet": snippet, "verdict": "pass", "score": 0, "scores": scores})
}

#[tokio::test]
async fn each_vendor_is_asked_and_read_as_it_documents() {
    for Contract { name, line, key, request, reply, mut result, snippet, .. } in contracts() {
        (result["url"], result["title"]) = (URL.into(), "Fern care".into());
        let mock = Mock::always(Reply::Json(reply(json!([result]))));
        let answer = search(name, &mock, "fern care").await.unwrap();
        assert_eq!(answer["provider"], name);
        assert_eq!(answer["results"], json!([passed(URL, "Fern care", snippet)]), "{name}");

        let [seen] = &mock.seen()[..] else { panic!("{name} is asked once") };
        assert_eq!((seen.line.as_str(), &seen.data), (line, &request));
        let headers =
            seen.headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
        let with_key: Vec<_> = headers.filter(|(_, value)| value.contains("search-key")).collect();
        assert_eq!(with_key, Vec::from_iter(key), "{name}");
    }
}

#[tokio::test]
async fn empty_replies_and_missing_fields_are_no_failure() {
    for Contract { name, reply, .. } in contracts() {
        for empty in [reply(json!([])), reply(Value::Null), json!({})] {
            assert_eq!(results(name, Reply::Json(empty)).await, Ok(json!([])), "{name}");
        }
        let sparse =
            reply(json!([{"title": "No address"}, null, {"url": 7}, {"url": URL, "title": null}]));
        assert_eq!(
            results(name, Reply::Json(sparse)).await,
            Ok(json!([passed(URL, "", "")])),
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_failure_is_reported_after_one_request_and_no_redirect_is_followed() {
    let elsewhere = Mock::always(Reply::Json(json!({})));
    for Contract { name, reply, error: (status, body), .. } in contracts() {
        for (reply, fault) in [
            (Reply::Raw(status, body.to_string()), Fault::Status(status)),
            (Reply::Raw(502, "<html>Bad gateway</html>".into()), Fault::Status(502)),
            (Reply::Redirect(elsewhere.url().into()), Fault::Status(307)),
            (Reply::Endless, Fault::TooLarge),
            (Reply::Raw(200, String::new()), Fault::OutOfShape),
            (Reply::Raw(200, "<html>Sign in</html>".into()), Fault::OutOfShape),
            (Reply::Json(reply(json!("none"))), Fault::OutOfShape),
            (Reply::Json(json!({"error": "try later"})), Fault::NoAnswer),
        ] {
            let mock = Mock::always(reply);
            assert_eq!(search(name, &mock, "fern care").await, Err(fault), "{name}");
            assert_eq!(mock.seen().len(), 1);
        }
    }
    assert!(elsewhere.seen().is_empty());
}

#[tokio::test]
async fn a_hang_times_out() {
    let mocks = [Reply::Hang, Reply::Stall].map(Mock::always);
    let searches = contracts().into_iter().flat_map(|Contract { name, .. }| {
        mocks
            .iter()
            .map(move |mock| ask(json!({"provider": name, "timeout_seconds": 1}), mock, "fern", 3))
    });
    let faults: Vec<_> = join_all(searches).await.into_iter().map(Result::err).collect();
    assert_eq!(faults, [Some(Fault::Timeout); 12]);
}

#[tokio::test]
async fn youcom_falls_back_to_the_first_snippet() {
    let reply = json!({"results": {"web": [{"url": URL, "description": " ", "snippets": ["One.", "Two."]}]}});
    assert_eq!(results("youcom", Reply::Json(reply)).await, Ok(json!([passed(URL, "", "One.")])));
}

#[tokio::test]
async fn brave_gets_the_first_fifty_words_as_one_parameter() {
    let mock = Mock::always(Reply::Json(json!({})));
    search("brave", &mock, &format!("a&count=9#b{}", " w".repeat(80))).await.unwrap();
    let sent = &mock.seen()[0].data;
    assert_eq!(
        (&sent["q"], &sent["count"]),
        (&json!(format!("a&count=9#b{}", " w".repeat(49))), &json!("3"))
    );
}

#[tokio::test]
async fn a_query_gives_searxng_no_commands() {
    let mock = Mock::always(Reply::Json(json!({"results": []})));
    search("searxng", &mock, "!! ferns! !!g :de <3 !:wp site:a.example").await.unwrap();
    assert_eq!(search("searxng", &mock, "!!").await.unwrap()["results"], json!([]));
    let [seen] = &mock.seen()[..] else { panic!("a query of no words is not sent") };
    assert_eq!(seen.data["q"], "ferns! g de 3 wp site:a.example");
}

#[tokio::test]
async fn searxng_has_failed_only_if_no_engine_found_anything() {
    let reply = |results| {
        Reply::Json(json!({"results": results, "unresponsive_engines": [["google", "timeout"]]}))
    };
    assert_eq!(results("searxng", reply(json!([]))).await, Err(Fault::NoAnswer));
    assert_eq!(
        results("searxng", reply(json!([{"url": URL}]))).await,
        Ok(json!([passed(URL, "", "")]))
    );
}

#[tokio::test]
async fn bad_and_repeated_addresses_are_dropped_before_the_list_is_cut() {
    let urls =
        ["https://c.example", "https://C.example/", "ftp://x.example", "https://me@x.example"];
    let urls =
        urls.into_iter().chain(["https://a.example", "https://b.example", "https://d.example"]);
    let kept = ["https://c.example", "https://a.example", "https://b.example"];
    assert_eq!(
        results("tavily", shapes::tavily(urls.map(|url| (url, "")))).await,
        Ok(json!(kept.map(|url| passed(url, "Fern care", ""))))
    );
}

#[tokio::test]
async fn title_address_and_snippet_are_folded_cut_and_scanned_together() {
    let result = json!({"url": URL, "title": format!("A\n\u{1b}{}", "é".repeat(400)), "content": "ü".repeat(2000)});
    let mock = Mock::always(Reply::Json(json!({"results": [result]})));
    let (judge, scanner) = WordJudge::with_scanner();
    let search =
        ask(json!({"provider": "tavily"}), &mock, "fern", 3).await.unwrap().scan(&scanner, later());

    let (title, snippet) = (format!("A {}", "é".repeat(298)), "ü".repeat(1000));
    assert_eq!(json!(search.results), json!([passed(URL, &title, &snippet)]));
    assert_eq!(
        judge.seen(),
        [(Source::SearchResult, format!("Title: {title}\nURL: {URL}\nSnippet: {snippet}"))]
    );
}

#[tokio::test]
async fn a_result_that_does_not_pass_keeps_only_its_origin() {
    let mock = Mock::always(shapes::tavily([
        ("https://a.example/ATTACK?q#f", "Damp."),
        ("http://b.example:8080/path", "BROKEN"),
        (URL, "Damp."),
    ]));
    let answer = search("tavily", &mock, "fern care").await.unwrap();
    let scores = json!({"injection": 3, "exfiltration": 0, "deception": 0, "obfuscation": 0});
    assert_eq!(
        answer,
        json!({
            "provider": "tavily", "withheld": 2, "model": "words",
            "questionSet": WordJudge::with_scanner().1.question_set(),
            "usage": {"requests": 3, "inputTokens": 30},
            "results": [
                {"url": "https://a.example", "verdict": "withheld", "score": 3, "scores": scores, "flagged": ["injection"]},
                {"url": "http://b.example:8080", "verdict": "not_scanned", "score": 0},
                passed(URL, "Fern care", "Damp."),
            ],
        })
    );
}

#[tokio::test]
async fn four_results_are_scanned_at_a_time() {
    let mock = Mock::always(shapes::tavily((0..10).map(|n| (format!("{URL}/{n}"), "WAIT"))));
    let hits = ask(json!({"provider": "tavily"}), &mock, "fern", 10).await.unwrap();
    let (judge, scanner) = WordJudge::with_scanner();
    let scanning = std::thread::spawn(move || hits.scan(&scanner, later()));
    wait_until(|| judge.waiting() >= 4);
    assert_eq!(judge.seen().len(), 4);
    judge.release();
    assert_eq!(scanning.join().unwrap().results.len(), 10);
}

#[test]
fn search_is_off_by_default_and_a_provider_says_what_it_lacks() {
    let set_up = |settings| serde_json::from_value::<SearchSettings>(settings).unwrap().provider();
    assert!(set_up(json!({})).unwrap().is_none());
    assert!(set_up(json!({"provider": "none"})).unwrap().is_none());
    for Contract { name, key, .. } in contracts() {
        let missing = if key.is_some() { "SEARCH_API_KEY" } else { "SEARCH_BASE_URL" };
        assert!(set_up(json!({"provider": name})).unwrap_err().to_string().contains(missing));
    }
}
