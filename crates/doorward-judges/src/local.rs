//! The built-in judge, made to log its failures as a hosted one does.

use std::sync::Arc;
use std::time::Instant;

use doorward_outbound::Fault;
use doorward_scan::{Answer, Excerpt, Failure, Judge, Source};

use crate::warning::report;

pub(crate) struct LocalJudge(pub Arc<dyn Judge>);

impl Judge for LocalJudge {
    fn model(&self) -> &str {
        self.0.model()
    }

    fn fingerprint(&self) -> Vec<String> {
        self.0.fingerprint()
    }

    fn judge(
        &self,
        excerpts: &[Excerpt<'_>],
        source: Source,
        deadline: Option<Instant>,
    ) -> Vec<Answer> {
        let answers = self.0.judge(excerpts, source, deadline);
        for (chunk, answer) in answers.iter().enumerate() {
            match answer.failure {
                Some(Failure::Timeout) => report(chunk, Fault::Timeout),
                Some(Failure::JudgeError) => report(chunk, Fault::NoAnswer),
                None => continue,
            };
        }
        answers
    }
}
