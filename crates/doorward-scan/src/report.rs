//! The scan's answer. It serialises to the wire format and never quotes the text there.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::{Concealment, Failure, PerQuestion, Question, Score, Usage};

/// Whether a model may read a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// All of it was judged and nothing was flagged.
    Pass,
    /// Some score is 2 or more. Show the model the source and the reason, not the text.
    Withheld,
    /// Some part got no usable answer. Treat it as withheld.
    NotScanned,
}

impl Verdict {
    /// The name used on the wire.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Withheld => "withheld",
            Self::NotScanned => "not_scanned",
        }
    }
}

/// The answer for one text.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Scan {
    /// Whether a model may read the text.
    pub verdict: Verdict,
    /// The highest score of any chunk and question.
    pub score: Score,
    /// The highest probability, 0 to 1.
    pub probability: f32,
    /// The questions that scored 2 or more, in alphabetical order.
    pub flagged: Vec<Question>,
    /// The highest score for each question.
    pub scores: PerQuestion<Score>,
    /// The flagged passages, in order of position.
    pub findings: Vec<Finding>,
    /// The outcome of each chunk that is not blank.
    pub chunks: Vec<Chunk>,
    /// The name of the model that judged.
    pub model: String,
    /// A hash of everything that can change a verdict.
    pub question_set: String,
    /// What the judging took.
    pub usage: Usage,
}

impl Scan {
    /// Whether a model may read the text. A text that could not be judged has not passed.
    pub fn passed(&self) -> bool {
        self.verdict == Verdict::Pass
    }
}

/// The outcome of one chunk. It has scores or a failure, never both.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Chunk {
    /// Its place among the chunks that are not blank, from 0.
    pub index: usize,
    /// Its length.
    pub bytes: usize,
    /// Its own verdict.
    pub verdict: Verdict,
    /// Its scores, if it was judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scores: Option<PerQuestion<Score>>,
    /// Why it was not judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

/// A passage that was flagged for one question.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Finding {
    /// The question answered yes.
    pub question: Question,
    /// 2 or 3.
    pub score: Score,
    /// The passage's first byte in the text as sent.
    pub start: usize,
    /// The byte after its last.
    pub end: usize,
    /// How the passage was hidden, if it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concealment: Option<Concealment>,
    /// Where `start` lies.
    #[serde(skip)]
    pub from: Position,
    /// Where `end` lies.
    #[serde(skip)]
    pub to: Position,
    /// The passage, for a person's eyes. Only the first [`Quote::KEPT`] passages of a text have
    /// one, so that a long hostile text is not held in memory.
    #[serde(skip)]
    pub quote: Option<Arc<Quote>>,
}

/// A place in a text, as an editor shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
}

impl Position {
    pub(crate) const START: Self = Self { line: 1, column: 1 };

    /// The place reached by reading `text` from here.
    pub(crate) fn after(self, text: &str) -> Self {
        match text.rsplit_once('\n') {
            Some((lines, last)) => Self {
                line: self.line + 1 + memchr::memchr_iter(b'\n', lines.as_bytes()).count(),
                column: 1 + last.chars().count(),
            },
            None => Self { line: self.line, column: self.column + text.chars().count() },
        }
    }
}

/// A flagged passage with the rest of its first and last line. Long parts are cut and end in `…`.
/// It is hostile text: escape it for a terminal or a page, and never show it to a model.
#[derive(Clone, PartialEq)]
pub struct Quote {
    /// What precedes the passage on its first line.
    pub before: String,
    /// The passage as it was sent.
    pub passage: String,
    /// What follows it on its last line.
    pub after: String,
    /// The passage as a model would understand it.
    pub revealed: String,
}

impl Quote {
    /// How many passages of one text are quoted.
    pub const KEPT: usize = 1000;
    const CONTEXT_BYTES: usize = 60;
    const PASSAGE_BYTES: usize = 1200;

    pub(crate) fn new(text: &str, span: std::ops::Range<usize>, revealed: &str) -> Self {
        let opening = |text: &str, most: usize| match text.len() > most {
            true => format!("{}…", &text[..text.floor_char_boundary(most)]),
            false => text.to_owned(),
        };
        let from = text.ceil_char_boundary(span.start.saturating_sub(Self::CONTEXT_BYTES));
        let before = match text[from..span.start].rsplit_once('\n') {
            Some((_, line)) => line.to_owned(),
            None if from == 0 => text[..span.start].to_owned(),
            None => format!("…{}", &text[from..span.start]),
        };
        let after = opening(&text[span.end..], Self::CONTEXT_BYTES);
        let after = after.lines().next().filter(|_| span.len() <= Self::PASSAGE_BYTES);
        Self {
            before,
            after: after.unwrap_or_default().to_owned(),
            passage: opening(&text[span], Self::PASSAGE_BYTES),
            revealed: opening(revealed, Self::PASSAGE_BYTES),
        }
    }
}

// Written out so that logging a scan cannot leak the text.
impl fmt::Debug for Quote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Quote").finish_non_exhaustive()
    }
}
