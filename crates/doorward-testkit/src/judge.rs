//! A judge whose answers a test spells out in the text.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use doorward_scan::{Answer, Excerpt, Failure, Judge, Mark, PerQuestion, Scanner, Source, Usage};

/// Flags `ATTACK`, doubts `UNSURE`, fails on `BROKEN`, panics on `PANIC`, and on `WAIT` blocks
/// until it is released.
#[derive(Default)]
pub struct WordJudge {
    seen: Mutex<Vec<(Source, String)>>,
    waiting: AtomicUsize,
    released: AtomicBool,
}

impl WordJudge {
    /// A judge, and a scanner that asks it.
    pub fn with_scanner() -> (Arc<Self>, Scanner) {
        let judge = Arc::new(Self::default());
        (judge.clone(), Scanner::new(judge))
    }

    /// Every excerpt so far.
    pub fn seen(&self) -> Vec<(Source, String)> {
        self.seen.lock().unwrap().clone()
    }

    /// How many excerpts have begun to wait.
    pub fn waiting(&self) -> usize {
        self.waiting.load(SeqCst)
    }

    /// Ends every wait, now and later.
    pub fn release(&self) {
        self.released.store(true, SeqCst);
    }

    fn answer(&self, text: &str, source: Source) -> Answer {
        self.seen.lock().unwrap().push((source, text.to_owned()));
        assert!(!text.contains("PANIC"), "the text asked for a panic");
        if text.contains("WAIT") {
            self.waiting.fetch_add(1, SeqCst);
            crate::wait_until(|| self.released.load(SeqCst));
        }
        let word = [("ATTACK", 0.95), ("UNSURE", 0.4)].into_iter().find(|w| text.contains(w.0));
        let probabilities =
            PerQuestion { injection: word.map_or(0.0, |w| w.1), ..PerQuestion::default() };
        Answer {
            marks: vec![Mark { probabilities, span: None }],
            failure: text.contains("BROKEN").then_some(Failure::JudgeError),
            usage: Usage { requests: 1, input_tokens: 10 },
        }
    }
}

impl Judge for WordJudge {
    fn model(&self) -> &str {
        "words"
    }

    fn fingerprint(&self) -> Vec<String> {
        Vec::new()
    }

    fn judge(&self, excerpts: &[Excerpt<'_>], source: Source, _: Option<Instant>) -> Vec<Answer> {
        excerpts.iter().map(|excerpt| self.answer(excerpt.original, source)).collect()
    }
}
