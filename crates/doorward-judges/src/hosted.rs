//! The rules that every hosted judge follows: pacing, one retry, re-asks and the deadline.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use doorward_outbound::{Fault, Remote};
use doorward_scan::{Answer, Excerpt, Judge, Mark, PerQuestion, Question, Source, Usage};
use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::time::{sleep, sleep_until};

use crate::pacer::Pacer;
use crate::questions::wording;
use crate::warning::report;
use crate::wire::{State, Wire};

const CHUNKS_AT_ONCE: usize = 4;
/// Answers in this band are asked again, and the highest is kept.
const BORDERLINE: RangeInclusive<f32> = 0.30..=0.70;
const RE_ASKS: usize = 2;
const RETRY_AFTER: Duration = Duration::from_secs(2);
/// The time for each chunk of a scan that has no deadline, such as that of a long file.
const CHUNK_TIME: Duration = Duration::from_secs(45);

pub(crate) struct HostedJudge {
    pub wire: Box<dyn Wire>,
    pub remote: Remote,
    pub pacer: Pacer,
    pub runtime: Handle,
}

/// What is known of one chunk so far. It outlives a failure, so that a flag stands.
#[derive(Default)]
struct Progress {
    highest: PerQuestion<f32>,
    usage: Usage,
}

impl HostedJudge {
    /// Judges excerpts, each with its chunk's number, and answers in the same order.
    pub fn judge_chunks<'a>(
        &self,
        excerpts: impl IntoIterator<Item = (usize, &'a Excerpt<'a>)>,
        source: Source,
        deadline: Option<Instant>,
    ) -> Vec<(usize, Answer)> {
        let answers = stream::iter(excerpts)
            .map(|(chunk, excerpt)| async move {
                let deadline = deadline.unwrap_or_else(|| Instant::now() + CHUNK_TIME);
                (chunk, self.answer(chunk, &state(excerpt, source), deadline).await)
            })
            .buffer_unordered(CHUNKS_AT_ONCE);
        let mut answers: Vec<_> = self.runtime.block_on(answers.collect());
        answers.sort_by_key(|&(chunk, _)| chunk);
        answers
    }

    async fn answer(&self, chunk: usize, state: &State<'_>, deadline: Instant) -> Answer {
        let mut progress = Progress::default();
        let fault = self.ask_until_clear(state, &mut progress, deadline).await.err();
        Answer {
            marks: vec![Mark { probabilities: progress.highest, span: None }],
            failure: fault.map(|fault| report(chunk, fault)),
            usage: progress.usage,
        }
    }

    async fn ask_until_clear(
        &self,
        state: &State<'_>,
        progress: &mut Progress,
        deadline: Instant,
    ) -> Result<(), Fault> {
        let mut open = Question::ALL.to_vec();
        for _ in 0..=self.re_asks() {
            let wordings: Vec<_> = open.iter().copied().map(wording).collect();
            let request = self.wire.request(state, &wordings);
            let reply = self.send_twice_if_busy(&request, &mut progress.usage, deadline).await?;

            let mut outcome = Ok(());
            for (&question, answer) in open.iter().zip(self.wire.probabilities(&reply, &wordings)) {
                let highest = &mut progress.highest[question];
                match answer.filter(|probability| (0.0..=1.0).contains(probability)) {
                    Some(probability) => *highest = highest.max(probability as f32),
                    None => outcome = Err(Fault::OutOfShape),
                }
            }
            outcome?;
            open.retain(|&question| BORDERLINE.contains(&progress.highest[question]));
            if open.is_empty() {
                break;
            }
        }
        Ok(())
    }

    async fn send_twice_if_busy(
        &self,
        request: &Value,
        usage: &mut Usage,
        deadline: Instant,
    ) -> Result<Value, Fault> {
        match self.send(request, usage, deadline).await {
            Err(Fault::Status(429 | 529)) if Instant::now() + RETRY_AFTER >= deadline => {
                Err(Fault::Timeout)
            }
            Err(Fault::Status(429 | 529)) => {
                sleep(RETRY_AFTER).await;
                self.send(request, usage, deadline).await
            }
            outcome => outcome,
        }
    }

    async fn send(
        &self,
        request: &Value,
        usage: &mut Usage,
        deadline: Instant,
    ) -> Result<Value, Fault> {
        let turn = self.pacer.book(Instant::now(), deadline).ok_or(Fault::Timeout)?;
        sleep_until(turn.into()).await;
        usage.requests += 1;
        let reply =
            self.remote.send(self.remote.post(self.wire.path()).json(request), deadline).await?;
        *usage += Usage { requests: 0, input_tokens: self.wire.input_tokens(&reply).unwrap_or(0) };
        Ok(reply)
    }

    fn re_asks(&self) -> usize {
        if self.wire.varies() { RE_ASKS } else { 0 }
    }
}

impl Judge for HostedJudge {
    fn model(&self) -> &str {
        self.wire.model()
    }

    fn fingerprint(&self) -> Vec<String> {
        // A whole request shows the question texts, the state's shape and the sampling at once.
        let sample = Excerpt { original: "<a>", revealed: "[B]", focus: 0..0 };
        let request = self.wire.request(&state(&sample, Source::Page), &Question::ALL.map(wording));
        vec![request.to_string(), format!("band={BORDERLINE:?} re-asks={}", self.re_asks())]
    }

    fn judge(
        &self,
        excerpts: &[Excerpt<'_>],
        source: Source,
        deadline: Option<Instant>,
    ) -> Vec<Answer> {
        let answers = self.judge_chunks(excerpts.iter().enumerate(), source, deadline);
        answers.into_iter().map(|(_, answer)| answer).collect()
    }
}

fn state<'a>(excerpt: &Excerpt<'a>, source: Source) -> State<'a> {
    let mut state = State::from([("source", source.name()), ("content", excerpt.original)]);
    if excerpt.revealed != excerpt.original {
        state.insert("revealed", excerpt.revealed);
    }
    state
}
