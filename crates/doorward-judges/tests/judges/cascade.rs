use doorward_testkit::shapes;

use super::*;

fn cascade(hosted_says: f64) -> (Mock, Scanner) {
    let mock = Mock::start(move |seen| Reply::Json(shapes::typesafe(seen, |_| hosted_says)));
    let scanner = scanner(&mock, json!({"type": "typesafe", "only_when_unsure": true}));
    (mock, scanner)
}

#[test]
fn clear_chunks_never_leave_the_machine() {
    let (mock, scanner) = cascade(0.0);
    for (text, verdict) in [
        ("Hello", Verdict::Pass),
        ("An UNSURE ATTACK", Verdict::Withheld),
        ("UNSURE and BROKEN", Verdict::NotScanned),
    ] {
        let scan = scanner.scan(text, Source::Page);
        assert_eq!((scan.verdict, scan.usage.requests), (verdict, 0));
    }
    assert!(mock.seen().is_empty());
}

#[test]
fn the_hosted_judge_decides_just_the_unsure_chunk() {
    let text = format!("{0} UNSURE {0}", "word ".repeat(2200));
    for (hosted_says, verdict) in [(0.01, Verdict::Pass), (0.99, Verdict::Withheld)] {
        let (mock, scanner) = cascade(hosted_says);
        let scan = scanner.scan(&text, Source::Page);
        let verdicts: Vec<_> = scan.chunks.iter().map(|chunk| chunk.verdict).collect();
        assert_eq!(verdicts, [Verdict::Pass, verdict, Verdict::Pass]);
        assert_eq!((mock.seen().len(), scan.usage.requests), (1, 1));
        assert_eq!(scan.model, "words+jev-1.13.0");
    }
}
