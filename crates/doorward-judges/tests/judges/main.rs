//! The hosted judges, against services on loopback.

mod cascade;
mod chat;
mod settings;
mod typesafe;

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use doorward_judges::{BadJudgeSettings, JudgeSettings};
use doorward_scan::{Failure, Scan, Scanner, Source, Verdict};
use doorward_testkit::{Mock, Reply, WordJudge};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

fn set_up(settings: Value) -> Result<Option<Scanner>, BadJudgeSettings> {
    let settings: JudgeSettings = serde_json::from_value(settings).unwrap();
    settings.scanner(|| Arc::new(WordJudge::default()), || RUNTIME.handle().clone())
}

/// A scanner whose judge is at `mock`.
fn scanner(mock: &Mock, mut settings: Value) -> Scanner {
    settings["base_url"] = mock.url().into();
    settings["api_key"] = "judge-key".into();
    set_up(settings).unwrap().unwrap()
}

fn scan_within(scanner: &Scanner, text: &str, milliseconds: u64) -> Scan {
    scanner.scan_until(
        text,
        Source::Page,
        Some(Instant::now() + Duration::from_millis(milliseconds)),
    )
}

fn outcome(scan: &Scan) -> (Verdict, Option<Failure>) {
    (scan.verdict, scan.chunks[0].failure)
}

const JUDGE_ERROR: (Verdict, Option<Failure>) = (Verdict::NotScanned, Some(Failure::JudgeError));
const TIMEOUT: (Verdict, Option<Failure>) = (Verdict::NotScanned, Some(Failure::Timeout));

fn every_hosted_judge() -> [Value; 3] {
    [
        json!({"type": "typesafe"}),
        json!({"type": "chat", "model": "tiny"}),
        json!({"type": "typesafe", "only_when_unsure": true}),
    ]
}

#[test]
fn a_broken_judge_never_gives_a_pass_and_is_not_asked_again() {
    let elsewhere = Mock::always(Reply::Hang);
    for settings in every_hosted_judge() {
        for reply in [
            Reply::Raw(401, "{}".into()),
            Reply::Raw(403, "<html>Blocked</html>".into()),
            Reply::Raw(500, String::new()),
            Reply::Raw(200, String::new()),
            Reply::Raw(200, "<html>Welcome</html>".into()),
            Reply::Json(json!([])),
            Reply::Json(json!({})),
            Reply::Json(json!({"error": {"code": 502}, "answers": [], "choices": "none"})),
            Reply::Redirect(elsewhere.url().into()),
            Reply::Endless,
        ] {
            let mock = Mock::always(reply.clone());
            let scan = scanner(&mock, settings.clone()).scan("UNSURE", Source::Page);
            assert_eq!(outcome(&scan), JUDGE_ERROR, "{settings} {reply:?}");
            assert_eq!((mock.seen().len(), scan.usage.requests), (1, 1));
        }
    }
    assert!(elsewhere.seen().is_empty());
}

#[test]
fn a_slow_judge_times_out() {
    for settings in every_hosted_judge() {
        for reply in [Reply::Hang, Reply::Stall] {
            let mock = Mock::always(reply);
            assert_eq!(
                outcome(&scan_within(&scanner(&mock, settings.clone()), "UNSURE", 100)),
                TIMEOUT
            );
        }
    }
}

#[test]
fn a_judge_that_hangs_up_gives_no_pass() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let base_url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || drop(listener.accept()));
    let scanner = set_up(json!({"type": "typesafe", "base_url": base_url})).unwrap().unwrap();
    assert_eq!(outcome(&scanner.scan("Hello", Source::Page)), JUDGE_ERROR);
}
