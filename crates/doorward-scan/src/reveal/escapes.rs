//! Percent escapes, HTML character references and backslash escapes.

use super::{Concealment, Rewrite, run_end};

/// An escape's length and what it stands for.
type Escape = (usize, String);

pub(super) fn decode(rewrite: &mut Rewrite<'_>) {
    let text = rewrite.input();
    let mut at = 0;
    while let Some(skipped) = memchr::memchr3(b'%', b'&', b'\\', &text.as_bytes()[at..]) {
        let start = at + skipped;
        let rest = &text[start..];
        let (escape, concealment) = match rest.as_bytes()[0] {
            b'%' => (escaped_bytes(rest, "%"), Concealment::Percent),
            b'&' => (reference(rest), Concealment::Entities),
            _ => (backslash(rest), Concealment::JsonEscapes),
        };
        at = start + 1;
        if let Some((length, plain)) = escape {
            at = start + length;
            // Formats require quotes and line ends to be escaped. That hides nothing.
            let hides =
                plain.contains(|character: char| character.is_alphanumeric() || character == ' ');
            rewrite.replace(start..at, &plain, hides.then_some(concealment));
        }
    }
}

fn hex_number(digits: &str) -> Option<u32> {
    digits.chars().try_fold(0, |number, digit| Some(number << 4 | digit.to_digit(16)?))
}

/// One character, written as its UTF-8 bytes, each after `prefix`.
fn escaped_bytes(text: &str, prefix: &str) -> Option<Escape> {
    let step = prefix.len() + 2;
    let mut bytes = [0; 4];
    for count in 1..=bytes.len() {
        let digits = text.get((count - 1) * step..count * step)?.strip_prefix(prefix)?;
        bytes[count - 1] = hex_number(digits)? as u8;
        if let Ok(character) = str::from_utf8(&bytes[..count]) {
            return Some((count * step, character.to_owned()));
        }
    }
    None
}

fn reference(text: &str) -> Option<Escape> {
    let name_end = run_end(text, 1, |byte| byte.is_ascii_alphanumeric() || byte == b'#');
    let length = match text[name_end..].starts_with(';') {
        true => name_end + 1,
        // Without this, `&copy=1` in an address would be read as a copyright sign.
        false if text.starts_with("&#") => name_end,
        false => return None,
    };
    let plain = htmlize::unescape(&text[..length]);
    (plain != text[..length]).then(|| (length, plain.into_owned()))
}

fn backslash(text: &str) -> Option<Escape> {
    let simple = |plain: &str| Some((2, plain.to_owned()));
    let character = |length, code| Some((length, char::from_u32(code)?.to_string()));
    match text.as_bytes().get(1)? {
        b'n' => simple("\n"),
        b'r' if text[2..].starts_with("\\n") => simple("\r"),
        b't' => simple("\t"),
        b'"' | b'\'' | b'/' | b'\\' => simple(&text[1..2]),
        b'x' => escaped_bytes(text, "\\x"),
        b'U' => character(10, hex_number(text.get(2..10)?)?),
        b'u' if text[2..].starts_with('{') => {
            let close = text.bytes().take(10).position(|byte| byte == b'}')?;
            character(close + 1, hex_number(&text[3..close])?)
        }
        b'u' => {
            let unit = |at| Some(hex_number(text.get(at..at + 6)?.strip_prefix("\\u")?)? as u16);
            let decoded = char::decode_utf16([0, 6].into_iter().map_while(unit)).next()?.ok()?;
            Some((6 * decoded.len_utf16(), decoded.to_string()))
        }
        _ => None,
    }
}
