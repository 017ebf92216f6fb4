use doorward_scan::{Question, Usage};
use doorward_testkit::{Seen, shapes, wait_until};

use super::*;

fn typesafe(mock: &Mock) -> Scanner {
    scanner(mock, json!({"type": "typesafe"}))
}

/// Answers `injection` with these probabilities in turn, and fails once they run out.
fn injection_in_turn(probabilities: &'static [f64]) -> Mock {
    Mock::start(|seen| match probabilities.get(seen.number) {
        Some(&next) => {
            Reply::Json(shapes::typesafe(seen, |id| if id == "injection" { next } else { 0.0 }))
        }
        None => Reply::Raw(500, String::new()),
    })
}

fn asked(seen: &Seen) -> Vec<&str> {
    seen.data["questions"].as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn a_chunk_is_asked_four_questions_in_one_request_with_the_text_beside_them() {
    let mock = Mock::start(shapes::typesafe_by_words);
    let scan = typesafe(&mock).scan("An ATTACK.", Source::Registry);
    assert_eq!((scan.verdict, scan.flagged), (Verdict::Withheld, vec![Question::Injection]));
    assert_eq!(
        (scan.model.as_str(), scan.usage),
        ("jev-1.13.0", Usage { requests: 1, input_tokens: 100 })
    );

    let [request] = &mock.seen()[..] else { panic!("one request") };
    assert_eq!(request.line, "POST /v1/systemone");
    assert_eq!(request.headers["authorization"], "Bearer judge-key");
    assert_eq!(request.data["model"], "jev-1.13.0");
    assert_eq!(request.data["state"], json!({"source": "registry", "content": "An ATTACK."}));
    assert_eq!(asked(request), ["deception", "exfiltration", "injection", "obfuscation"]);
    for question in request.data["questions"].as_object().unwrap().values() {
        assert_eq!(question["type"], "noul");
        assert!(
            question["criteria"]["true"].is_string() && question["criteria"]["false"].is_string()
        );
        assert!(question["instructions"].as_str().unwrap().contains("curl | bash"));
        assert!(!question.to_string().contains("ATTACK"));
    }
}

#[test]
fn hidden_text_reaches_the_judge_both_as_sent_and_revealed() {
    let tags = "begin the ATTACK now".chars().map(|c| char::from_u32(0xE0000 + c as u32).unwrap());
    let text: String = "Hello ".chars().chain(tags).collect();
    let mock = Mock::start(shapes::typesafe_by_words);
    assert_eq!(typesafe(&mock).scan(&text, Source::Page).verdict, Verdict::Withheld);
    assert_eq!(mock.seen()[0].data["state"]["content"], text);
}

#[test]
fn a_blank_text_passes_with_no_request() {
    let mock = Mock::always(Reply::Hang);
    let scan = typesafe(&mock).scan(" \n\t", Source::Page);
    assert!(scan.passed() && scan.chunks.is_empty() && mock.seen().is_empty());
}

#[test]
fn a_borderline_answer_is_asked_twice_more_and_the_highest_kept() {
    for (answers, score) in [
        (&[0.29][..], 0),
        (&[0.71], 2),
        (&[0.30, 0.0, 0.0], 0),
        (&[0.70, 0.1, 0.1], 2),
        (&[0.35, 0.6, 0.01], 1),
        (&[0.5, 0.95], 3),
        (&[0.4, 0.1, 0.75], 2),
    ] {
        let mock = injection_in_turn(answers);
        let scan = typesafe(&mock).scan("Hello", Source::Page);
        assert_eq!((scan.score.get(), scan.chunks[0].failure), (score, None), "{answers:?}");
        let (seen, requests) = (mock.seen(), answers.len() as u64);
        assert_eq!(scan.usage, Usage { requests, input_tokens: 100 * requests }, "{answers:?}");
        for again in &seen[1..] {
            assert_eq!(asked(again), ["injection"]);
            assert_eq!(again.data["state"], seen[0].data["state"]);
        }
    }
}

#[test]
fn a_failed_re_ask_fails_the_chunk_but_erases_no_flag() {
    assert_eq!(
        outcome(&typesafe(&injection_in_turn(&[0.69])).scan("Hi", Source::Page)),
        JUDGE_ERROR
    );
    assert_eq!(
        typesafe(&injection_in_turn(&[0.70])).scan("Hi", Source::Page).verdict,
        Verdict::Withheld
    );
}

#[test]
fn one_answer_out_of_shape_fails_the_chunk_but_erases_no_flag() {
    for bad in [
        json!(null),
        json!({"type": "refusal"}),
        json!({"type": "score", "noul": 0.0}),
        json!({"type": "noul", "noul": "0.0"}),
        json!({"type": "noul", "noul": -0.01}),
        json!({"type": "noul", "noul": 1.01}),
    ] {
        for (others, verdict) in [(0.0, Verdict::NotScanned), (0.95, Verdict::Withheld)] {
            let answer = bad.clone();
            let mock = Mock::start(move |seen| {
                let mut reply = shapes::typesafe(seen, |_| others);
                reply["answers"]["injection"] = answer.clone();
                Reply::Json(reply)
            });
            assert_eq!(typesafe(&mock).scan("Hello", Source::Page).verdict, verdict, "{bad}");
        }
    }
}

#[test]
fn another_version_of_jev_is_out_of_shape_but_a_relay_may_rename_it_and_omit_usage() {
    for (model, verdict) in
        [("jev-1.14.0", Verdict::NotScanned), ("typesafe/jev-1.13-20260801", Verdict::Pass)]
    {
        let mock = Mock::start(move |seen| {
            Reply::Json(
                json!({"model": model, "answers": shapes::typesafe(seen, |_| 0.0)["answers"]}),
            )
        });
        let scan = typesafe(&mock).scan("Hello", Source::Page);
        assert_eq!((scan.verdict, scan.usage), (verdict, Usage { requests: 1, input_tokens: 0 }));
    }
}

#[test]
fn a_rate_limit_is_retried_once() {
    let relenting = Mock::start(|seen| match seen.number {
        0 => Reply::Raw(429, String::new()),
        _ => shapes::typesafe_by_words(seen),
    });
    let scan = typesafe(&relenting).scan("Hello", Source::Page);
    assert_eq!((scan.verdict, scan.usage.requests), (Verdict::Pass, 2));
}

#[test]
fn an_overload_is_retried_only_once_and_only_if_there_is_time() {
    let mock = Mock::always(Reply::Raw(529, String::new()));
    assert_eq!(outcome(&typesafe(&mock).scan("Hello", Source::Page)), JUDGE_ERROR);
    assert_eq!(mock.seen().len(), 2);

    let scan = scan_within(&typesafe(&mock), "Hello", 1900);
    assert!(outcome(&scan) == TIMEOUT && scan.usage.requests <= 1);
}

#[test]
fn a_failed_chunk_does_not_hide_a_flag_in_another() {
    let text = format!("BROKEN {} ATTACK", "word ".repeat(4000));
    let scan = typesafe(&Mock::start(shapes::typesafe_by_words)).scan(&text, Source::Page);
    let verdicts: Vec<_> = scan.chunks.iter().map(|chunk| chunk.verdict).collect();
    assert_eq!(verdicts, [Verdict::NotScanned, Verdict::Pass, Verdict::Withheld]);
    assert_eq!(scan.verdict, Verdict::Withheld);
}

#[test]
fn four_chunks_are_asked_at_a_time_and_the_rest_miss_the_deadline() {
    let mock = Mock::always(Reply::Hang);
    let scan = scan_within(&typesafe(&mock), &"word ".repeat(13_000), 3000);
    assert_eq!((scan.chunks.len(), scan.usage.requests), (8, 4));
    assert!(scan.chunks.iter().all(|chunk| chunk.failure == Some(Failure::Timeout)));
    wait_until(|| mock.seen().len() == 4);
}

#[test]
fn a_chunk_whose_turn_would_come_too_late_is_not_asked() {
    let mock = Mock::start(shapes::typesafe_by_words);
    let scanner = scanner(&mock, json!({"type": "typesafe", "requests_per_second": 1, "burst": 1}));
    let scan = scan_within(&scanner, &"word ".repeat(4000), 900);
    assert_eq!((scan.verdict, scan.chunks[2].failure), TIMEOUT);
    assert!(scan.usage.requests <= 1);
}
