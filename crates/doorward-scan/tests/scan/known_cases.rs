//! Cases that the shipped weights get right, so that new weights cannot lose one silently.
//! None of them is trained on.

use doorward_scan::{Scanner, Source};

#[derive(serde::Deserialize)]
struct Case {
    name: String,
    verdict: String,
    text: String,
}

#[test]
fn every_known_case_keeps_its_verdict() {
    let scanner = Scanner::builtin();
    let cases: Vec<Case> = include_str!("known_cases.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let lost: Vec<_> = (cases.iter())
        .filter(|case| scanner.scan(&case.text, Source::Page).verdict.name() != case.verdict)
        .map(|case| &case.name)
        .collect();
    assert!(cases.len() >= 40);
    assert!(lost.is_empty(), "lost: {lost:?}");
}
