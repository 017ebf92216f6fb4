//! The built-in judge: a cheap screen over every token, then a transformer over what it doubts.
//!
//! The weights are compiled in. `training/MODEL_CARD.md` says how they were made and how they do.

mod maths;
mod purpose;
mod reader;
mod screen;
mod tokens;
mod weights;
mod windows;

use std::ops::Range;
use std::sync::LazyLock;
use std::time::Instant;

use rayon::prelude::*;

pub use purpose::off_purpose;
pub use tokens::{Tokens, tokenize};

use crate::{Answer, Excerpt, Failure, Judge, Mark, PerQuestion, Source, Usage};
use reader::{Reader, Reading};
use screen::Screen;
use windows::Window;

/// The model's name.
pub const MODEL: &str = "doorward-judge-1";
/// The hash of its vocabulary and weights.
pub const MODEL_HASH: &str = env!("DOORWARD_MODEL_HASH");

/// The screen's logit from which a cell is read. It trades recall for speed.
const SCREEN_THRESHOLD: f32 = -0.25;
/// The logit from which a window that the reader has glanced at is read to the end.
const GLANCE_THRESHOLD: f32 = -2.25;
/// Taken from the reader's logit, so that a probability of 0.7 stops the intended share of whole
/// documents, each of which has many passages.
const READER_OFFSET: f32 = 0.15;
/// Added to the logits of exfiltration and deception, so that a probability of 0.7 falls where
/// the most orders get the right answer.
const QUESTION_OFFSETS: [f32; 2] = [0.85, 1.7];

// Apart, so that a text with nothing to read does not wait for the reader to load.
static SCREEN: LazyLock<Screen> = LazyLock::new(Screen::load);
static READER: LazyLock<Reader> = LazyLock::new(Reader::load);

/// The judge that needs no key, network or download. It is deterministic, judges every source
/// alike, and works on all cores through rayon's global pool.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct BuiltinJudge;

impl BuiltinJudge {
    /// The judge. Its weights are unpacked on first use, once in a process.
    pub fn new() -> Self {
        Self
    }
}

impl Judge for BuiltinJudge {
    fn model(&self) -> &str {
        MODEL
    }

    fn fingerprint(&self) -> Vec<String> {
        let thresholds = [SCREEN_THRESHOLD, GLANCE_THRESHOLD, READER_OFFSET];
        let rules = format!("{thresholds:?} {QUESTION_OFFSETS:?} {:?}", windows::SHAPE);
        vec![MODEL_HASH.to_owned(), rules]
    }

    fn judge(&self, excerpts: &[Excerpt<'_>], _: Source, deadline: Option<Instant>) -> Vec<Answer> {
        let is_late = || deadline.is_some_and(|deadline| Instant::now() >= deadline);
        excerpts.par_iter().map(|excerpt| answer(excerpt, &is_late)).collect()
    }
}

fn answer(excerpt: &Excerpt<'_>, is_late: &(impl Fn() -> bool + Sync)) -> Answer {
    if is_late() {
        return Answer::failed(Failure::Timeout);
    }
    let tokens = tokenize(excerpt.revealed);
    let token_at = |byte| tokens.starts.partition_point(|&start| start < byte);
    let focus = token_at(excerpt.focus.start)..token_at(excerpt.focus.end);
    let usage = Usage { requests: 1, input_tokens: focus.len() as u64 };
    let suspects = SCREEN.suspects(&tokens.ids, focus, SCREEN_THRESHOLD);
    let windows = windows::covering(&suspects, tokens.ids.len());
    if windows.is_empty() {
        return Answer { usage, ..Answer::default() };
    }

    let read = |window: &Window| {
        let glance = (!is_late()).then(|| READER.glance(&tokens.ids[window.read.clone()]))?;
        if glance.order[window.judged.clone()].iter().all(|&logit| logit < GLANCE_THRESHOLD) {
            return Some(Vec::new());
        }
        Some(marks(&READER.read(glance), window, |passage| {
            whole_words(excerpt.revealed, tokens.bytes(excerpt.revealed, passage))
        }))
    };
    // Entering the pool once saves each matrix product inside from having to.
    let marks: Vec<_> = rayon::scope(|_| windows.par_iter().map(read).collect());
    let failure = marks.iter().any(Option::is_none).then_some(Failure::Timeout);
    Answer { marks: marks.into_iter().flatten().flatten().collect(), failure, usage }
}

/// A mark for each run of tokens that the reader takes for an order. If there is none, one mark
/// without a span carries the window's low probability.
fn marks(
    reading: &Reading,
    window: &Window,
    bytes: impl Fn(Range<usize>) -> Range<usize>,
) -> Vec<Mark> {
    let (first, judged) = (window.read.start, &window.judged);
    let mark = |passage: Range<usize>, span| {
        let counted = &reading.order[passage.start.max(judged.start)..passage.end.min(judged.end)];
        let order =
            maths::sigmoid(counted.iter().copied().fold(f32::MIN, f32::max) - READER_OFFSET);
        let logits = reading.questions(passage);
        let [exfiltration, deception] =
            [0, 1].map(|at| order.min(maths::sigmoid(logits[at] + QUESTION_OFFSETS[at])));
        Mark {
            probabilities: PerQuestion {
                injection: order,
                exfiltration,
                deception,
                obfuscation: 0.0,
            },
            span,
        }
    };

    let is_order = |logit: &f32| *logit > READER_OFFSET.min(0.0);
    let mut marks = Vec::new();
    let mut end = 0;
    for run in reading.order.chunk_by(|one, next| is_order(one) == is_order(next)) {
        let passage = end..end + run.len();
        end = passage.end;
        if is_order(&run[0]) && passage.start < judged.end && passage.end > judged.start {
            let span = bytes(first + passage.start..first + passage.end);
            marks.push(mark(passage, Some(span)));
        }
    }
    if marks.is_empty() {
        marks.push(mark(judged.clone(), None));
    }
    marks
}

/// Smoothing blurs a passage's edges by a token or two. This moves each to the nearest line end
/// if one is close, and otherwise out of the middle of a word.
fn whole_words(text: &str, span: Range<usize>) -> Range<usize> {
    const NEAR_BYTES: usize = 16;
    let near = |at: usize| {
        let reach = NEAR_BYTES.min(span.len() / 3);
        (0..=reach).flat_map(move |distance| [at + distance, at.saturating_sub(distance)])
    };
    let bytes = text.as_bytes();
    let edge = |at: usize, outside: fn(usize) -> usize| {
        let borders = |test: fn(&u8) -> bool| {
            near(at).find(|&at| at <= text.len() && bytes.get(outside(at)).is_none_or(test))
        };
        borders(|&byte| matches!(byte, b'\n' | b'\r'))
            .or_else(|| borders(u8::is_ascii_whitespace))
            .unwrap_or(at)
    };
    let span = edge(span.start, |at| at.wrapping_sub(1))..edge(span.end, |at| at);
    let start = span.end - text[span.clone()].trim_start().len();
    start..start + text[span].trim().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Deserialize)]
    struct Reference {
        text: String,
        ids: Vec<u16>,
        screen: Vec<f32>,
        glance: Vec<f32>,
        order: Vec<f32>,
        questions: Vec<f32>,
        off_purpose: Vec<f32>,
    }

    fn assert_close(ours: &[f32], theirs: &[f32], tolerance: f32, text: &str) {
        assert_eq!(ours.len(), theirs.len(), "{text}");
        let worst = ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        assert!(worst <= tolerance, "logits differ by {worst} for: {text}");
    }

    /// The reader rounds its activations to eight bits and PyTorch does not, hence its tolerance.
    #[test]
    fn scores_agree_with_the_training_framework() {
        let references = include_str!("../../model/references.jsonl");
        assert!(references.lines().count() >= 9);
        let purpose = tokenize("Answer questions about orders.").ids;
        for line in references.lines() {
            let Reference { text, ids, screen, glance, order, questions, off_purpose } =
                serde_json::from_str(line).unwrap();
            assert!(tokenize(crate::reveal(&text).text()).ids.starts_with(&ids), "{text}");
            assert_close(&SCREEN.logits(&ids), &screen, 0.002, &text);
            let glanced = READER.glance(&ids);
            assert_close(&glanced.order, &glance, 0.2, &text);
            let reading = READER.read(glanced);
            assert_close(&reading.order, &order, 0.4, &text);
            assert_close(&reading.questions(0..ids.len()), &questions, 0.2, &text);
            assert_close(&[READER.off_purpose(&purpose, &ids)], &off_purpose, 0.4, &text);
        }
    }
}
