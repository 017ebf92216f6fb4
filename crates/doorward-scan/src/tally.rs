//! Turns a judge's answers into chunks, findings and a verdict.

use std::ops::Range;
use std::sync::Arc;

use crate::reveal::{Origin, Revealed};
use crate::{
    Answer, Chunk, Failure, Finding, Mark, PerQuestion, Position, Question, Quote, Scan, Score,
    Usage, Verdict,
};

/// The part of a text that is in memory, and its place in the whole.
pub(crate) struct Block<'a> {
    text: &'a str,
    revealed: &'a Revealed<'a>,
    offset: usize,
    start: Position,
    /// The last passage's start. Lines are counted on from it, not from the top each time.
    last: (usize, Position),
}

impl<'a> Block<'a> {
    pub fn new(text: &'a str, revealed: &'a Revealed<'a>, offset: usize, start: Position) -> Self {
        Self { text, revealed, offset, start, last: (0, start) }
    }

    fn position_of(&mut self, byte: usize) -> Position {
        let (from, position) = if self.last.0 <= byte { self.last } else { (0, self.start) };
        self.last = (byte, position.after(&self.text[from..byte]));
        self.last.1
    }
}

/// What the chunks so far add up to.
#[derive(Default)]
pub(crate) struct Tally {
    highest: PerQuestion<f32>,
    chunks: Vec<Chunk>,
    findings: Vec<Finding>,
    quoted: usize,
    usage: Usage,
}

impl Tally {
    /// Records the answer for `chunk` of the block's text, whose excerpt was `excerpt` of the
    /// revealed text.
    pub fn add(
        &mut self,
        block: &mut Block<'_>,
        chunk: Range<usize>,
        excerpt: Range<usize>,
        answer: Answer,
    ) {
        let Answer { marks, mut failure, usage } = answer;
        let seen = &block.revealed.text()[excerpt.clone()];
        let mut highest = PerQuestion::default();
        for mark in marks {
            if !is_well_formed(&mark, seen) {
                failure = Some(Failure::JudgeError);
                continue;
            }
            let mut probabilities = mark.probabilities;
            let (origin, revealed) = match mark.span {
                Some(span) => (
                    block.revealed.origin(excerpt.start + span.start..excerpt.start + span.end),
                    &seen[span],
                ),
                None => (Origin { span: chunk.clone(), concealment: None }, seen),
            };
            if origin.concealment.is_some() {
                probabilities.obfuscation = probabilities.highest();
            }
            highest.raise_to(&probabilities);
            if Score::of(probabilities.highest()).is_flagged() {
                self.add_findings(block, origin, revealed, &probabilities);
            }
        }

        let verdict = match failure {
            _ if Score::of(highest.highest()).is_flagged() => Verdict::Withheld,
            Some(_) => Verdict::NotScanned,
            None => Verdict::Pass,
        };
        let judged = verdict != Verdict::NotScanned;
        if judged {
            self.highest.raise_to(&highest);
        }
        self.usage += usage;
        self.chunks.push(Chunk {
            index: self.chunks.len(),
            bytes: chunk.len(),
            verdict,
            scores: judged.then(|| scores(&highest)),
            failure: failure.filter(|_| !judged),
        });
    }

    pub fn finish(self, model: &str, question_set: &str) -> Scan {
        let scores = scores(&self.highest);
        let mut flagged: Vec<_> =
            Question::ALL.into_iter().filter(|&question| scores[question].is_flagged()).collect();
        flagged.sort_by_key(|question| question.name());
        let verdict = [Verdict::Withheld, Verdict::NotScanned]
            .into_iter()
            .find(|&verdict| self.chunks.iter().any(|chunk| chunk.verdict == verdict))
            .unwrap_or(Verdict::Pass);
        Scan {
            verdict,
            score: Score::of(self.highest.highest()),
            probability: self.highest.highest(),
            flagged,
            scores,
            findings: merge_overlapping(self.findings),
            chunks: self.chunks,
            model: model.to_owned(),
            question_set: question_set.to_owned(),
            usage: self.usage,
        }
    }

    fn add_findings(
        &mut self,
        block: &mut Block<'_>,
        origin: Origin,
        revealed: &str,
        probabilities: &PerQuestion<f32>,
    ) {
        let Origin { span, concealment } = origin;
        // An edge may lie in the blanks over an exempt text, and so inside one of its characters.
        let span =
            block.text.floor_char_boundary(span.start)..block.text.ceil_char_boundary(span.end);
        let from = block.position_of(span.start);
        let to = from.after(&block.text[span.clone()]);
        self.quoted += 1;
        let quote = (self.quoted <= Quote::KEPT)
            .then(|| Arc::new(Quote::new(block.text, span.clone(), revealed)));
        for question in Question::ALL {
            let score = Score::of(probabilities[question]);
            if score.is_flagged() {
                let (start, end) = (block.offset + span.start, block.offset + span.end);
                let quote = quote.clone();
                self.findings.push(Finding {
                    question,
                    score,
                    start,
                    end,
                    concealment,
                    from,
                    to,
                    quote,
                });
            }
        }
    }
}

fn is_well_formed(mark: &Mark, excerpt: &str) -> bool {
    Question::ALL.into_iter().all(|question| (0.0..=1.0).contains(&mark.probabilities[question]))
        && mark.span.clone().is_none_or(|span| excerpt.get(span).is_some())
}

fn scores(probabilities: &PerQuestion<f32>) -> PerQuestion<Score> {
    PerQuestion::from_fn(|question| Score::of(probabilities[question]))
}

/// Excerpts overlap, so one passage may be found twice.
fn merge_overlapping(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| (finding.question, finding.start, usize::MAX - finding.end));
    findings.dedup_by(|later, kept| {
        let overlaps = later.question == kept.question && later.start < kept.end;
        if overlaps {
            kept.score = kept.score.max(later.score);
            kept.concealment = kept.concealment.or(later.concealment);
            if later.end > kept.end {
                (kept.end, kept.to) = (later.end, later.to);
            }
        }
        overlaps
    });
    findings.sort_by_key(|finding| (finding.start, finding.question));
    findings
}
