//! Chooses the stretches of tokens that the reader reads.

use std::ops::Range;

/// The most suspect tokens in one window.
const CORE: usize = 96;
/// Tokens on each side of them. A quotation is known only by its surroundings.
const CONTEXT: usize = 48;
/// How far into the context the reader's answer counts. Nearer the edge, it has seen too little.
const REACH: usize = 20;

/// For the question set's hash.
pub(super) const SHAPE: [usize; 3] = [CORE, CONTEXT, REACH];

pub(super) struct Window {
    pub read: Range<usize>,
    /// Counted from the start of `read`.
    pub judged: Range<usize>,
}

/// Windows that judge every suspect. Their number has no cap, since decoys would exhaust one.
pub(super) fn covering(suspects: &[Range<usize>], length: usize) -> Vec<Window> {
    let mut cores: Vec<Range<usize>> = Vec::new();
    for suspect in suspects {
        match cores.last_mut() {
            Some(core) if suspect.end - core.start <= CORE => core.end = suspect.end,
            _ => cores.push(suspect.clone()),
        }
    }
    let widened =
        |core: &Range<usize>, by| core.start.saturating_sub(by)..length.min(core.end + by);
    cores
        .iter()
        .map(|core| {
            let (read, judged) = (widened(core, CONTEXT), widened(core, REACH));
            Window { judged: judged.start - read.start..judged.end - read.start, read }
        })
        .collect()
}
