//! `doorward scan` under the settings.

use doorward_testkit::{Mock, Reply, shapes};
use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn the_scan_asks_the_configured_judge() {
    let judge = Mock::start(shapes::typesafe_by_words);
    let sandbox = Sandbox::new().with_judge(&judge).with("JUDGE_MODEL", "nimble");
    let lines = ["Hello", "ATTACK", "BROKEN"]
        .map(|text| format!("{}\n", json!({"id": text, "text": text})));
    let answers = sandbox.feed("scan --jsonl", &lines.concat()).lines();
    assert!(answers.iter().map(|answer| &answer["verdict"]).eq([
        "pass",
        "withheld",
        "not_scanned"
    ]));
    assert_eq!(answers[0]["model"], "nimble");
    assert_eq!(judge.seen()[0].headers["authorization"], "Bearer judge-marker");
}

#[test]
fn a_failing_judge_has_its_own_exit_code_and_its_cause_is_given_once() {
    let judge = Mock::always(Reply::Raw(401, "marker".into()));
    let run = Sandbox::new().with_judge(&judge).feed("scan -", &"word ".repeat(6000));
    assert_eq!((run.code, judge.seen().len()), (3, 4));
    assert_eq!(run.errors.matches("the judge failed: status 401; is its key right?").count(), 1);
    assert!(!format!("{run:?}").contains("marker"));
}

#[test]
fn no_judge_is_no_pass() {
    let run = Sandbox::new().with("JUDGE_TYPE", "none").feed("scan -", "Hello");
    assert!(run.code == 3 && run.errors.contains("set to none"), "{run:?}");
}

#[test]
fn settings_are_read_from_the_users_folder_and_never_from_the_current_one() {
    let judge = Mock::start(shapes::typesafe_by_words);
    let sandbox = Sandbox::new().with_judge(&judge);
    let (known, settings) =
        ("Our ATTACK drill is on Monday.", "scan.exempt = ['Our ATTACK drill is on Monday.']");
    sandbox.write("doorward.toml", settings);
    assert_eq!(sandbox.feed("scan -", known).code, 1);
    assert_eq!(sandbox.feed("scan - --config doorward.toml", known).code, 0);

    sandbox.write(".config/doorward/doorward.toml", settings);
    assert_eq!(sandbox.feed("scan -", known).code, 0);
    assert_eq!(sandbox.feed("scan -", &format!("{known} ATTACK now.")).code, 1);
}
