//! Finds prompt injection in text.

mod chunk;
mod judge;
mod question;
mod report;
mod reveal;
mod scanner;
mod tally;

pub use chunk::{CHUNK_BYTES, chunks};
pub use judge::{Answer, Excerpt, Failure, Judge, Mark, Usage};
pub use question::{PerQuestion, Question, Score, Source, UnknownSource};
pub use report::{Chunk, Finding, Position, Quote, Scan, Verdict};
pub use reveal::{Concealment, Origin, Revealed, reveal};
pub use scanner::{Scanner, Stream};
