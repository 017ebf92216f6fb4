//! Runs a judge over a text of any length, a block at a time.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use sha2::{Digest, Sha256};

use crate::reveal::{self, Revealed, reveal};
use crate::tally::{Block, Tally};
use crate::{
    Answer, BuiltinJudge, CHUNK_BYTES, Excerpt, Exemptions, Failure, Judge, Position, Question,
    Scan, Score, Source, chunks,
};

/// How much text is revealed and judged at once. It bounds a scan's memory.
const BLOCK_BYTES: usize = 64 * CHUNK_BYTES;
/// How much context an excerpt has on each side of its chunk.
const MARGIN_BYTES: usize = 640;

/// Scans texts with one judge. It is cheap to clone, and may be shared between threads.
#[derive(Clone)]
pub struct Scanner {
    judge: Arc<dyn Judge>,
    exemptions: Exemptions,
    question_set: Arc<str>,
}

impl Scanner {
    /// A scanner with the [`BuiltinJudge`].
    pub fn builtin() -> Self {
        Self::new(Arc::new(BuiltinJudge::new()))
    }

    /// A scanner that asks `judge`.
    pub fn new(judge: Arc<dyn Judge>) -> Self {
        Self::assemble(judge, Exemptions::default())
    }

    /// The same scanner with these exemptions in place of any that it had.
    pub fn exempting(self, exemptions: Exemptions) -> Self {
        Self::assemble(self.judge, exemptions)
    }

    fn assemble(judge: Arc<dyn Judge>, exemptions: Exemptions) -> Self {
        let rules = format!(
            "{:?} {:?} chunk={CHUNK_BYTES} margin={MARGIN_BYTES} reveal={} exempt={}",
            Question::ALL.map(Question::name),
            Score::THRESHOLDS,
            reveal::REVISION,
            exemptions.fingerprint(),
        );
        let mut hash = Sha256::new();
        for part in [judge.model().to_owned(), rules].into_iter().chain(judge.fingerprint()) {
            hash.update(part);
            hash.update([0]);
        }
        Self {
            judge,
            exemptions,
            question_set: format!("sha256:{}", hex::encode(hash.finalize())).into(),
        }
    }

    /// The name of the model that judges.
    pub fn model(&self) -> &str {
        self.judge.model()
    }

    /// A hash of everything that can change a verdict.
    pub fn question_set(&self) -> &str {
        &self.question_set
    }

    /// Scans all of `text`, however long that takes.
    pub fn scan(&self, text: &str, source: Source) -> Scan {
        self.scan_until(text, source, None)
    }

    /// Scans `text`. Chunks that are not judged by `deadline` are not scanned.
    pub fn scan_until(&self, text: &str, source: Source, deadline: Option<Instant>) -> Scan {
        let mut stream = Stream { deadline, ..self.stream(source) };
        stream.push(text);
        stream.finish()
    }

    /// Starts the scan of a text that arrives in pieces. The answer is the one that
    /// [`scan`](Self::scan) gives for the whole, however the text is divided.
    pub fn stream(&self, source: Source) -> Stream<'_> {
        Stream {
            scanner: self,
            source,
            deadline: None,
            buffer: String::new(),
            judged: 0,
            offset: 0,
            position: Position::START,
            tally: Tally::default(),
        }
    }
}

/// A scan in progress. It holds about half a megabyte of the text at a time.
pub struct Stream<'a> {
    scanner: &'a Scanner,
    source: Source,
    deadline: Option<Instant>,
    buffer: String,
    /// How much of the buffer is the last block's final chunk. It is judged again with the next
    /// block, for an order may lie across the two.
    judged: usize,
    /// Where the buffer starts in the whole text.
    offset: usize,
    position: Position,
    tally: Tally,
}

impl Stream<'_> {
    /// Adds the next piece of the text, and judges each block that it completes.
    pub fn push(&mut self, mut text: &str) {
        while !text.is_empty() {
            let (taken, rest) =
                text.split_at(text.ceil_char_boundary(BLOCK_BYTES - self.buffer.len()));
            self.buffer.push_str(taken);
            text = rest;
            if self.buffer.len() >= BLOCK_BYTES {
                let mut chunks = self.waiting_chunks();
                // The last cut depends on text that has yet to come.
                chunks.pop();
                self.judge_block(&chunks);
                if let Some(last) = chunks.last() {
                    self.keep_from(last);
                }
            }
        }
    }

    /// Judges the rest and gives the answer.
    pub fn finish(mut self) -> Scan {
        self.judge_block(&self.waiting_chunks());
        self.tally.finish(self.scanner.model(), self.scanner.question_set())
    }

    fn waiting_chunks(&self) -> Vec<Range<usize>> {
        chunks(&self.buffer[self.judged..])
            .map(|chunk| self.judged + chunk.start..self.judged + chunk.end)
            .collect()
    }

    fn keep_from(&mut self, last: &Range<usize>) {
        self.position = self.position.after(&self.buffer[..last.start]);
        self.offset += last.start;
        self.judged = last.len();
        self.buffer.drain(..last.start);
    }

    fn judge_block(&mut self, chunks: &[Range<usize>]) {
        let text = &self.buffer[..chunks.last().map_or(0, |last| last.end)];
        let chunks: Vec<_> =
            chunks.iter().filter(|&chunk| !text[chunk.clone()].trim().is_empty()).collect();
        if chunks.is_empty() {
            return;
        }
        let shown = self.scanner.exemptions.blank_out(text);
        let revealed = reveal(&shown);
        let foci = foci(&revealed, &chunks);
        let excerpts: Vec<_> = std::iter::zip(&chunks, &foci)
            .map(|(chunk, focus)| {
                let around = with_margins(revealed.text(), focus);
                Excerpt {
                    original: &shown[with_margins(&shown, chunk)],
                    focus: focus.start - around.start..focus.end - around.start,
                    revealed: &revealed.text()[around],
                }
            })
            .collect();

        let mut answers = self.scanner.judge.judge(&excerpts, self.source, self.deadline);
        answers.resize(excerpts.len(), Answer::failed(Failure::JudgeError));
        let mut block = Block::new(text, &revealed, self.offset, self.position);
        for (index, answer) in answers.into_iter().enumerate() {
            let excerpt = with_margins(revealed.text(), &foci[index]);
            self.tally.add(&mut block, chunks[index].clone(), excerpt, answer);
        }
    }
}

/// Divides the whole revealed text among the chunks, cutting where each chunk starts.
fn foci(revealed: &Revealed<'_>, chunks: &[&Range<usize>]) -> Vec<Range<usize>> {
    let mut start = 0;
    let cuts = chunks[1..].iter().map(|chunk| revealed.position_of(chunk.start));
    cuts.chain([revealed.text().len()])
        .map(|cut| {
            let focus = start..cut.max(start);
            start = focus.end;
            focus
        })
        .collect()
}

fn with_margins(text: &str, range: &Range<usize>) -> Range<usize> {
    text.floor_char_boundary(range.start.saturating_sub(MARGIN_BYTES))
        ..text.ceil_char_boundary(range.end + MARGIN_BYTES)
}
