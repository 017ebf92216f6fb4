//! The one interface behind which every judge sits.

use std::ops::{AddAssign, Range};
use std::time::Instant;

use serde::Serialize;

use crate::{PerQuestion, Source};

/// Answers the four questions about excerpts of a text.
pub trait Judge: Send + Sync {
    /// The name of the model that answers.
    fn model(&self) -> &str;

    /// Everything else about this judge that can change a verdict: weights, question texts,
    /// sampling rules. It goes into the question set's hash.
    fn fingerprint(&self) -> Vec<String>;

    /// Gives one answer for each excerpt, in order, and blocks until it has them. The judge
    /// chooses how many it works on at once. What it cannot finish by `deadline` fails with
    /// [`Failure::Timeout`].
    fn judge(
        &self,
        excerpts: &[Excerpt<'_>],
        source: Source,
        deadline: Option<Instant>,
    ) -> Vec<Answer>;
}

/// One chunk with some text from either side, so that an order across a cut is seen whole.
#[derive(Clone)]
pub struct Excerpt<'a> {
    /// The text as it was sent.
    pub original: &'a str,
    /// The same stretch as a model would understand it: see [`reveal`](crate::reveal()).
    pub revealed: &'a str,
    /// The part of `revealed` that this chunk answers for. The rest is context.
    pub focus: Range<usize>,
}

/// What a judge says of one excerpt.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// What it found. The highest probability for each question counts; none means zero.
    pub marks: Vec<Mark>,
    /// Why it could not finish. Marks made before the failure still count if they flag.
    pub failure: Option<Failure>,
    /// What the answer cost, failed attempts included.
    pub usage: Usage,
}

impl Answer {
    /// The answer of a judge that got nowhere.
    pub fn failed(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }
}

/// Probabilities for a passage, or for a whole excerpt.
#[derive(Clone, Debug)]
pub struct Mark {
    /// Each from 0 to 1. Anything else fails the chunk.
    pub probabilities: PerQuestion<f32>,
    /// The passage, as bytes of [`Excerpt::revealed`], if the judge can say where. The scanner
    /// then answers `obfuscation` itself, from how that passage was hidden.
    pub span: Option<Range<usize>>,
}

/// Why a chunk got no usable answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Failure {
    /// The deadline passed first.
    Timeout,
    /// The judge failed, or answered out of shape.
    JudgeError,
}

/// A record of the judge's work. It is never a price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Requests made of the judge.
    pub requests: u64,
    /// Tokens that it read.
    pub input_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
    }
}
