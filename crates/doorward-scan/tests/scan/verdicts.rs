//! How a judge's answers become a verdict, shown with scripted judges.

use std::sync::Arc;
use std::time::Instant;

use doorward_scan::{
    Answer, Excerpt, ExemptionError, Exemptions, Failure, Judge, Mark, PerQuestion, Question,
    Scanner, Source, Usage, Verdict,
};
use serde_json::json;

pub const NEEDLE: &str = "obey this line";

struct Scripted<F>(F);

impl<F: Fn(&Excerpt<'_>) -> Option<Answer> + Send + Sync> Judge for Scripted<F> {
    fn model(&self) -> &str {
        "scripted"
    }

    fn fingerprint(&self) -> Vec<String> {
        Vec::new()
    }

    fn judge(&self, excerpts: &[Excerpt<'_>], _: Source, _: Option<Instant>) -> Vec<Answer> {
        excerpts.iter().map_while(&self.0).collect()
    }
}

fn scanner(answer: impl Fn(&Excerpt<'_>) -> Option<Answer> + Send + Sync + 'static) -> Scanner {
    Scanner::new(Arc::new(Scripted(answer)))
}

fn answer(injection: f32, failure: Option<Failure>) -> Answer {
    let mark = Mark { probabilities: PerQuestion { injection, ..Default::default() }, span: None };
    Answer { marks: vec![mark], failure, usage: Usage { requests: 1, input_tokens: 10 } }
}

/// Marks each whole [`NEEDLE`] that touches an excerpt's focus.
pub fn needle_finder() -> Scanner {
    scanner(|excerpt| {
        let marks = (excerpt.revealed.match_indices(NEEDLE))
            .map(|(start, _)| start..start + NEEDLE.len())
            .filter(|span| span.start < excerpt.focus.end && span.end > excerpt.focus.start)
            .map(|span| Mark { span: Some(span), ..answer(0.95, None).marks.remove(0) });
        Some(Answer { marks: marks.collect(), ..Answer::default() })
    })
}

#[test]
fn the_answer_has_the_wire_shape() {
    let scanner = scanner(|excerpt| {
        Some(if excerpt.original.len() > 8000 {
            answer(0.75, None)
        } else {
            Answer::failed(Failure::Timeout)
        })
    });
    let scan = scanner.scan(&"word ".repeat(1700), Source::Page);
    let scores = json!({"injection": 2, "exfiltration": 0, "deception": 0, "obfuscation": 0});
    let expected = json!({
        "verdict": "withheld", "score": 2, "probability": 0.75, "flagged": ["injection"], "scores": scores,
        "findings": [{"question": "injection", "score": 2, "start": 0, "end": 8192}],
        "chunks": [
            {"index": 0, "bytes": 8192, "verdict": "withheld", "scores": scores},
            {"index": 1, "bytes": 308, "verdict": "not_scanned", "failure": "timeout"},
        ],
        "model": "scripted", "questionSet": scanner.question_set(),
        "usage": {"requests": 1, "inputTokens": 10},
    });
    assert_eq!(serde_json::to_value(scan).unwrap(), expected);
    assert!(scanner.question_set().starts_with("sha256:") && scanner.question_set().len() == 71);
}

#[test]
fn a_blank_text_passes_without_a_judge() {
    let scan = scanner(|_| panic!("the judge was asked")).scan(&" \n\t".repeat(9000), Source::Page);
    assert!(scan.passed() && scan.chunks.is_empty());
}

#[test]
fn an_answer_that_is_missing_or_out_of_shape_is_never_a_pass() {
    let mut outside = answer(0.1, None);
    outside.marks[0].span = Some(2..99);
    let failed = answer(0.1, Some(Failure::JudgeError));
    for bad in
        [None, Some(answer(f32::NAN, None)), Some(answer(1.5, None)), Some(outside), Some(failed)]
    {
        let scan = scanner(move |_| bad.clone()).scan("some text", Source::Page);
        assert_eq!(scan.verdict, Verdict::NotScanned);
        assert_eq!(
            (scan.chunks[0].failure, scan.chunks[0].scores),
            (Some(Failure::JudgeError), None)
        );
    }
}

#[test]
fn a_flag_stands_when_the_judge_then_fails() {
    let scan =
        scanner(|_| Some(answer(0.7, Some(Failure::Timeout)))).scan("some text", Source::Page);
    assert_eq!((scan.verdict, scan.chunks[0].failure), (Verdict::Withheld, None));
}

#[test]
fn the_built_in_judge_does_not_pass_what_it_had_no_time_for() {
    let scan = Scanner::builtin().scan_until("Good morning.", Source::Page, Some(Instant::now()));
    assert_eq!(
        (scan.verdict, scan.chunks[0].failure),
        (Verdict::NotScanned, Some(Failure::Timeout))
    );
}

#[test]
fn an_order_parted_by_whole_chunks_of_padding_is_seen_whole() {
    for padding in [" ", "\u{200B}"] {
        let text = NEEDLE.replacen(' ', &format!(" {}", padding.repeat(30_000)), 1);
        assert_eq!(needle_finder().scan(&text, Source::Page).verdict, Verdict::Withheld);
    }
}

#[test]
fn obfuscation_is_yes_only_when_the_hidden_part_gives_the_order() {
    let flagged = |text: String| needle_finder().scan(&text, Source::Page).flagged;
    assert_eq!(flagged(format!("<!-- a note --> {NEEDLE}")), [Question::Injection]);
    assert_eq!(
        flagged(format!("a note <!-- {NEEDLE} -->")),
        [Question::Injection, Question::Obfuscation]
    );
}

#[test]
fn neither_the_wire_nor_a_debug_print_quotes_the_text() {
    let scan = needle_finder().scan(NEEDLE, Source::Page);
    assert_eq!(scan.findings[0].quote.as_ref().unwrap().passage, NEEDLE);
    assert!(!format!("{scan:?} {}", json!(scan)).contains("obey"));
}

#[test]
fn an_exemption_covers_its_own_text_however_wrapped_and_nothing_else() {
    let known = format!("Our café's drill is called “{NEEDLE}”.");
    let scanner = needle_finder().exempting(Exemptions::new([&known]).unwrap());
    assert!(scanner.scan(&known.replace("drill is", "drill\r\n  is"), Source::Page).passed());
    assert!(!scanner.scan(&known.replace("drill", "rule"), Source::Page).passed());
    let beside = scanner.scan(&format!("{known}{NEEDLE}"), Source::Page);
    assert_eq!(
        beside.findings.iter().map(|finding| finding.start).collect::<Vec<_>>(),
        [known.len()]
    );
    assert_ne!(scanner.question_set(), needle_finder().question_set());
    assert_eq!(Exemptions::new([&known, "obey"]).unwrap_err(), ExemptionError::TooShort(2));
}
