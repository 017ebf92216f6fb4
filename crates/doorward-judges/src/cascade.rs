//! The built-in judge settles the clear chunks, and a hosted one the rest.

use std::time::Instant;

use doorward_scan::{Answer, Excerpt, Judge, Score, Source, Usage};

use crate::hosted::HostedJudge;
use crate::local::LocalJudge;

pub(crate) struct Cascade {
    first: LocalJudge,
    second: HostedJudge,
    unsure_from: f32,
    model: String,
}

impl Cascade {
    pub fn new(first: LocalJudge, second: HostedJudge, unsure_from: f32) -> Self {
        let model = format!("{}+{}", first.model(), second.model());
        Self { first, second, unsure_from, model }
    }

    /// A flagged chunk is never unsure: a text that fooled the second judge could then clear itself.
    fn is_unsure(&self, answer: &Answer) -> bool {
        let highest =
            answer.marks.iter().map(|mark| mark.probabilities.highest()).fold(0.0, f32::max);
        answer.failure.is_none() && highest >= self.unsure_from && !Score::of(highest).is_flagged()
    }
}

impl Judge for Cascade {
    fn model(&self) -> &str {
        &self.model
    }

    fn fingerprint(&self) -> Vec<String> {
        let rule = format!("unsure-from={}", self.unsure_from);
        [self.first.fingerprint(), self.second.fingerprint(), vec![rule]].concat()
    }

    fn judge(
        &self,
        excerpts: &[Excerpt<'_>],
        source: Source,
        deadline: Option<Instant>,
    ) -> Vec<Answer> {
        let mut answers = self.first.judge(excerpts, source, deadline);
        let unsure = (excerpts.iter().enumerate())
            .filter(|&(chunk, _)| answers.get(chunk).is_some_and(|answer| self.is_unsure(answer)));
        let second_answers = self.second.judge_chunks(unsure, source, deadline);
        // Usage then shows just what left the machine.
        answers.iter_mut().for_each(|answer| answer.usage = Usage::default());
        for (chunk, answer) in second_answers {
            answers[chunk] = answer;
        }
        answers
    }
}
