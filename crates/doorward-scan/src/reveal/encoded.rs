//! Text inside base64 or hexadecimal.
//!
//! A run is decoded at every alignment and each readable stretch is kept, so that neither a
//! prefix nor binary filler in the same run hides a message. Hashes and images are left as they are.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::{Concealment, Rewrite, find_byte, run_end};

/// Random bytes are readable for this long about once in ten megabytes.
const STRETCH_BYTES: usize = 18;
/// Less is enough when the whole run is readable.
const WHOLE_RUN_BYTES: usize = 9;
/// Encoders wrap at 60 to 76 columns. A shorter line is the last of its run.
const WRAPPED_LINE_BYTES: usize = 40;

pub(super) fn decode_base64(rewrite: &mut Rewrite<'_>) {
    let text = rewrite.input();
    let is_digit =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_');
    let mut run = Run::default();
    let mut end = 0;
    while let Some(mut line) = find_byte(text, end, is_digit) {
        end = run_end(text, line, is_digit);
        if end - line < WHOLE_RUN_BYTES * 4 / 3 {
            continue;
        }
        run.start_anew();
        run.take(text, line..end);
        while end - line >= WRAPPED_LINE_BYTES && text[end..].starts_with(['\r', '\n']) {
            line = run_end(text, end, |byte| byte.is_ascii_whitespace());
            if text[end..line].matches('\n').count() > 1 {
                break;
            }
            end = run_end(text, line, is_digit);
            run.take(text, line..end);
        }
        for digit in &mut run.digits {
            *digit = match *digit {
                b'-' => b'+',
                b'_' => b'/',
                other => other,
            };
        }
        run.find_messages(6, base64_bytes);
        if run.messages.is_empty() {
            run.digits.iter_mut().for_each(|digit| *digit = super::rot13::rotate(*digit));
            run.find_messages(6, base64_bytes);
        }
        run.write(rewrite, Concealment::Base64);
    }
}

pub(super) fn decode_hex(rewrite: &mut Rewrite<'_>) {
    let text = rewrite.input();
    let is_digit = |byte: u8| byte.is_ascii_hexdigit();
    let is_separator = |byte: u8| byte.is_ascii_whitespace() || matches!(byte, b',' | b':' | b'-');
    let mut run = Run::default();
    let mut end = 0;
    while let Some(mut group) = find_byte(text, end, is_digit) {
        run.start_anew();
        loop {
            if text[group..].starts_with("0x") {
                group += 2;
            }
            end = run_end(text, group, is_digit);
            // A lone digit, or the first letters of a word, is no group of bytes.
            let is_word = text.as_bytes().get(end).is_some_and(u8::is_ascii_alphabetic);
            if end - group < if is_word { 2 * WHOLE_RUN_BYTES } else { 2 } {
                break;
            }
            run.take(text, group..end);
            group = run_end(text, end, is_separator);
            if !(1..=4).contains(&(group - end)) {
                break;
            }
        }
        // An id, or a table of small decimal numbers, may happen to decode as letters.
        let count = run.digits.len();
        let is_long_and_unbroken =
            count >= 2 * STRETCH_BYTES && run.places[count - 1] - run.places[0] < count;
        if is_long_and_unbroken
            || count >= 2 * WHOLE_RUN_BYTES && run.digits.iter().any(u8::is_ascii_alphabetic)
        {
            run.find_messages(4, |digits| {
                hex::decode(&digits[..digits.len() / 2 * 2]).unwrap_or_default()
            });
            run.write(rewrite, Concealment::Hex);
        }
    }
}

/// `bytes` as text, if they are nothing else.
pub(super) fn as_readable(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains(is_unreadable))
}

fn is_unreadable(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\r' | '\t')
}

fn base64_bytes(digits: &[u8]) -> Vec<u8> {
    // Filling the last group lets a run end anywhere, whatever its spare bits are.
    let mut whole = digits.to_vec();
    whole.resize(digits.len().next_multiple_of(4), b'A');
    let mut bytes = STANDARD_NO_PAD.decode(whole).unwrap_or_default();
    bytes.truncate(digits.len() * 3 / 4);
    bytes
}

/// The digits of one encoded run, without the line ends and separators between them.
#[derive(Default)]
struct Run {
    digits: Vec<u8>,
    /// Each digit's place in the text.
    places: Vec<usize>,
    /// What was found, each with the digits that spell it.
    messages: Vec<(Range<usize>, String)>,
}

impl Run {
    fn start_anew(&mut self) {
        self.digits.clear();
        self.places.clear();
    }

    fn take(&mut self, text: &str, digits: Range<usize>) {
        self.digits.extend_from_slice(text[digits.clone()].as_bytes());
        self.places.extend(digits);
    }

    fn find_messages(&mut self, bits_per_digit: usize, decode: fn(&[u8]) -> Vec<u8>) {
        let alignments = if bits_per_digit == 6 { 4 } else { 2 };
        for skipped in 0..alignments {
            if (self.digits.len() - skipped) * bits_per_digit < STRETCH_BYTES * 8 && skipped > 0 {
                return;
            }
            let bytes = decode(&self.digits[skipped..]);
            if let Some(whole) = as_readable(&bytes) {
                self.messages = vec![(skipped..self.digits.len(), whole.to_owned())];
                return;
            }
            for chunk in bytes.utf8_chunks().filter(|chunk| chunk.valid().len() >= STRETCH_BYTES) {
                for stretch in
                    chunk.valid().split(is_unreadable).filter(|part| part.len() >= STRETCH_BYTES)
                {
                    let start = stretch.as_ptr().addr() - bytes.as_ptr().addr();
                    let digits = skipped + start * 8 / bits_per_digit
                        ..skipped + ((start + stretch.len()) * 8).div_ceil(bits_per_digit);
                    self.messages.push((digits, format!("\n{stretch}\n")));
                }
            }
        }
    }

    fn write(&mut self, rewrite: &mut Rewrite<'_>, concealment: Concealment) {
        self.messages.sort_by_key(|(digits, _)| digits.start);
        for (digits, message) in self.messages.drain(..) {
            let last = self.places[digits.end - 1];
            let padding =
                rewrite.input()[last + 1..].bytes().take(2).take_while(|&byte| byte == b'=');
            let end = last + 1 + padding.count();
            // Two alignments may both be readable where they meet. Each is kept.
            let start = self.places[digits.start].max(rewrite.cursor());
            rewrite.replace(start..end.max(start), &message, Some(concealment));
        }
    }
}
