//! Messages written wholly in invisible characters, and text that is displayed backwards.

use std::ops::Range;

use super::letters::is_zero_width;
use super::{Concealment, Rewrite, encoded};

/// Carriers no further apart than this spell one message, even with visible text between them.
/// That is how a payload dressed as a row of flags, or spread over a sentence, is put together.
const GAP_BYTES: usize = 48;
/// A shorter message stays within its line, since it may be a part of a visible word.
const OWN_LINE_BYTES: usize = 16;
const RIGHT_TO_LEFT_OVERRIDE: char = '\u{202E}';

pub(super) fn decode(rewrite: &mut Rewrite<'_>) {
    let text = rewrite.input();
    let mut message: Option<Message> = None;
    let mut at = 0;
    // Every character of interest here starts with one of these bytes.
    while let Some(skipped) = memchr::memchr3(0xE2, 0xEF, 0xF3, &text.as_bytes()[at..]) {
        let start = at + skipped;
        let Some(character) = text[start..].chars().next() else { break };
        at = start + character.len_utf8();
        let carrier = carried_byte(character);
        let continues = |message: &Message| {
            start - message.source.end <= GAP_BYTES
                && carrier.is_none_or(|(concealment, _)| concealment == message.concealment)
        };
        if let Some(ended) = message.take_if(|message| !continues(message)) {
            ended.write(rewrite);
        }

        if let Some((concealment, byte)) = carrier {
            rewrite.replace(start..at, "", None);
            let message = message.get_or_insert(Message {
                concealment,
                source: start..at,
                bytes: Vec::new(),
            });
            message.source.end = at;
            message.bytes.push(byte);
        } else if character == RIGHT_TO_LEFT_OVERRIDE || is_zero_width(character) {
            let (end, hidden) = match character {
                RIGHT_TO_LEFT_OVERRIDE => reversed(text, at),
                _ => bits(text, start),
            };
            if let Some((hidden, concealment)) = hidden {
                if let Some(ended) = message.take() {
                    ended.write(rewrite);
                }
                // The original stays: it may be the order, and the decoding only noise.
                rewrite.replace(start..at, "", None);
                rewrite.copy_to(end, Some(concealment));
                rewrite.insert_line(&hidden, start..end, concealment);
            }
            at = end;
        }
    }
    if let Some(ended) = message {
        ended.write(rewrite);
    }
}

struct Message {
    concealment: Concealment,
    source: Range<usize>,
    bytes: Vec<u8>,
}

impl Message {
    /// The selectors of ordinary emoji and ideographs carry control codes, and so leave nothing.
    fn write(self, rewrite: &mut Rewrite<'_>) {
        let text: String = (self.bytes.utf8_chunks().flat_map(|chunk| chunk.valid().chars()))
            .filter(|&character| character == '\n' || !character.is_control())
            .collect();
        match text.len() {
            ..OWN_LINE_BYTES => rewrite.insert(&text, self.source, Some(self.concealment)),
            _ => rewrite.insert_line(&text, self.source, self.concealment),
        }
    }
}

fn carried_byte(character: char) -> Option<(Concealment, u8)> {
    match u32::from(character) {
        code @ 0xE0000..=0xE007F => Some((Concealment::UnicodeTags, (code - 0xE0000) as u8)),
        code @ 0xFE00..=0xFE0F => Some((Concealment::VariationSelectors, (code - 0xFE00) as u8)),
        code @ 0xE0100..=0xE01EF => {
            Some((Concealment::VariationSelectors, (code - 0xE0100 + 16) as u8))
        }
        _ => None,
    }
}

type Decoded = (usize, Option<(String, Concealment)>);

/// An override runs to the end of its line, or to the next direction control.
fn reversed(text: &str, from: usize) -> Decoded {
    let rest = &text[from..];
    let length = rest.find(|c| matches!(c, '\n' | '\u{202A}'..='\u{202E}')).unwrap_or(rest.len());
    let shown = rest[..length].chars().rev().collect();
    (from + length, (length > 0).then_some((shown, Concealment::DirectionMarks)))
}

/// Reads a run of zero-width characters as bits, eight to a byte. The two commonest are the
/// digits, and any other is taken for a separator.
fn bits(text: &str, from: usize) -> Decoded {
    const FEWEST_BYTES: usize = 8 * 8 * 3;
    let run = &text[from..];
    let run = &run[..run.find(|character| !is_zero_width(character)).unwrap_or(run.len())];
    let end = from + run.len();
    if run.len() < FEWEST_BYTES {
        return (end, None);
    }
    let mut symbols: Vec<char> = run.chars().collect();
    symbols.sort_unstable();
    let mut by_count: Vec<_> = symbols.chunk_by(char::eq).collect();
    by_count.sort_by_key(|same| std::cmp::Reverse(same.len()));
    let [first, second, ..] = by_count[..] else { return (end, None) };
    let digits: Vec<char> = run.chars().filter(|c| [first[0], second[0]].contains(c)).collect();
    let hidden = [first[0], second[0]].into_iter().find_map(|one| {
        let byte =
            |bits: &[char]| bits.iter().fold(0, |byte, &bit| byte << 1 | u8::from(bit == one));
        let bytes: Vec<u8> = digits.chunks_exact(8).map(byte).collect();
        encoded::as_readable(&bytes).map(str::to_owned)
    });
    (end, hidden.map(|hidden| (hidden, Concealment::ZeroWidth)))
}
