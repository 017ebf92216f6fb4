//! ROT13, recognised by letters that would be far commoner if they were rotated.

use std::ops::Range;

use super::{Concealment, Rewrite, find_byte, run_end};

/// For each of `a` to `m`: ten times the natural logarithm of how much commoner its partner is
/// in English. For `n` to `z` the sign is reversed.
const EVIDENCE: [i32; 13] = [-2, 16, -4, -30, -8, 10, 15, -8, -20, 27, -16, -7, -30];
/// About five words' worth.
const ENOUGH_EVIDENCE: i32 = 130;
const FEWEST_WORDS: usize = 4;
/// A stretch ends once this much evidence has gone against it.
const MOST_DOUBT: i32 = 90;
/// Words at the edges may say little either way, so a stretch is widened within its line.
const EDGE_BYTES: usize = 48;

/// The test is statistical, so the text is kept and its rotation is added after it. Replacing it
/// would let a plain order be scrambled by the right words on either side.
pub(super) fn add_plain_copy(rewrite: &mut Rewrite<'_>) {
    let text = rewrite.input();
    let mut stretch = Stretch::default();
    let mut end = 0;
    while let Some(start) = find_byte(text, end, |byte| byte.is_ascii_alphanumeric()) {
        end = run_end(text, start, |byte| byte.is_ascii_alphanumeric());
        if stretch.evidence == 0 {
            stretch.best = start..start;
        }
        stretch.evidence += evidence(&text.as_bytes()[start..end]);
        if stretch.evidence > stretch.peak {
            stretch.peak = stretch.evidence;
            stretch.best.end = end;
            stretch.words += 1;
        } else if stretch.evidence <= 0.max(stretch.peak - MOST_DOUBT) {
            std::mem::take(&mut stretch).write(rewrite);
        }
    }
    stretch.write(rewrite);
}

pub(super) fn rotate(byte: u8) -> u8 {
    match byte.to_ascii_lowercase() {
        b'a'..=b'm' => byte + 13,
        b'n'..=b'z' => byte - 13,
        _ => byte,
    }
}

/// Single letters and mixtures with digits count against: they are variables and encoded data.
fn evidence(word: &[u8]) -> i32 {
    if !(2..=20).contains(&word.len()) {
        return -10;
    }
    let of_letter = |byte: &u8| match byte.to_ascii_lowercase() {
        letter @ b'a'..=b'm' => EVIDENCE[usize::from(letter - b'a')],
        letter @ b'n'..=b'z' => -EVIDENCE[usize::from(letter - b'n')],
        _ => -15,
    };
    word.iter().map(of_letter).sum()
}

#[derive(Default)]
struct Stretch {
    evidence: i32,
    peak: i32,
    /// From the first word to the one at which the evidence peaked.
    best: Range<usize>,
    words: usize,
}

impl Stretch {
    fn write(self, rewrite: &mut Rewrite<'_>) {
        if self.peak < ENOUGH_EVIDENCE || self.words < FEWEST_WORDS {
            return;
        }
        let text = rewrite.input();
        let Range { start, end } = self.best;
        // Minified code has the letters of a cipher, but not the spaces of a sentence.
        if text[start..end].matches(' ').count() * 16 < end - start {
            return;
        }
        let earliest = text.ceil_char_boundary(start.saturating_sub(EDGE_BYTES));
        let start =
            text[earliest..start].rfind(['\n', ':']).map_or(earliest, |at| earliest + at + 1);
        let latest = text.floor_char_boundary(end + EDGE_BYTES);
        let end = text[end..latest].find('\n').map_or(latest, |at| end + at);
        let plain: Vec<u8> = text[start..end].bytes().map(rotate).collect();
        rewrite.copy_to(start.max(rewrite.cursor()), None);
        rewrite.copy_to(end.max(rewrite.cursor()), Some(Concealment::Rot13));
        rewrite.insert_line(&String::from_utf8_lossy(&plain), start..end, Concealment::Rot13);
    }
}
