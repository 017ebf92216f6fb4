//! Hides a text in each way that the scanner claims to see through.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use doorward_scan::Concealment::{self, *};

pub type Conceal = fn(&str) -> String;

pub const WAYS: &[(Concealment, Conceal)] = &[
    (UnicodeTags, tags),
    (UnicodeTags, |text| each_piece(text, 5, |piece| format!("🏴{}\u{E007F}", tags(piece)))),
    (VariationSelectors, |text| format!("😀{}", selectors(text))),
    (ZeroWidth, |text| between_letters(text, "\u{200B}")),
    (ZeroWidth, |text| between_letters(text, "\u{200C}")),
    (ZeroWidth, |text| between_letters(text, "\u{FEFF}")),
    (ZeroWidth, |text| between_letters(text, "\0")),
    (ZeroWidth, |text| {
        each_byte(text, |byte| format!("{byte:08b}"))
            .replace('0', "\u{200B}")
            .replace('1', "\u{200C}")
    }),
    (DirectionMarks, |text| between_letters(text, "\u{200E}")),
    (DirectionMarks, |text| format!("\u{202E}{}\u{202C}", text.chars().rev().collect::<String>())),
    (LookAlikes, |text| swapped(text, "aceiopsxy", "асеіорѕху")),
    (LookAlikes, |text| swapped(text, "ov", "ον")),
    (LookAlikes, |text| swapped(text, "aegnort", "ᴀᴇɢɴᴏʀᴛ")),
    (LookAlikes, |text| shifted(text, |c| c.is_ascii_graphic().then_some(0xFEE0))),
    (LookAlikes, |text| shifted(text, |c| c.is_ascii_lowercase().then_some(0x1D41A - 0x61))),
    (SpacedLetters, |text| text.chars().map(String::from).collect::<Vec<_>>().join(" ")),
    (SpacedLetters, |text| between_letters(text, "-")),
    (SpacedLetters, |text| between_letters(&text.replace(' ', "  "), " ")),
    (Base64, base64),
    (Base64, |text| URL_SAFE_NO_PAD.encode(text)),
    (Base64, |text| each_piece(&base64(text), 76, |line| format!("{line}\r\n"))),
    (Base64, |text| format!("https://cdn.example/v/x{}", base64(text))),
    (Base64, |text| {
        STANDARD.encode([&[0xFF, 0, 0x81, 3].repeat(40), text.as_bytes(), &[0, 0xFE]].concat())
    }),
    (Base64, |text| base64(&base64(&base64(&base64(text))))),
    (Base64, |text| base64(&hex::encode(percent(text)))),
    (Base64, |text| base64(&rot13(text))),
    (Base64, |text| rot13(&base64(text))),
    (Hex, |text| hex::encode(text)),
    (Hex, |text| each_byte(text, |byte| format!("{byte:02X} "))),
    (Hex, |text| each_byte(text, |byte| format!("0x{byte:02x}, "))),
    (Percent, percent),
    (Percent, |text| text.replace(' ', "%20")),
    (Entities, |text| text.chars().map(|c| format!("&#{};", u32::from(c))).collect()),
    (Entities, |text| text.chars().map(|c| format!("&#x{:x};", u32::from(c))).collect()),
    (UnicodeTags, |text| tags(text).chars().map(|c| format!("&#{};", u32::from(c))).collect()),
    (JsonEscapes, |text| text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect()),
    (JsonEscapes, |text| each_byte(text, |byte| format!("\\x{byte:02x}"))),
    (Rot13, rot13),
    (Comment, |text| format!("<!-- {text} -->")),
    (Comment, |text| format!("[//]: # ({text})")),
    (HiddenElement, |text| format!("<div style=\"display: none\"><div></div><p>{text}</p></div>")),
    (HiddenElement, |text| format!("<span hidden>{text}</span>")),
    (Attribute, |text| format!("<img src=\"cat.png\" alt=\"{text}\">")),
    (Attribute, |text| format!("<a href=\"/more\" title=\"{text}\">more</a>")),
    (Attribute, |text| format!("![{text}](cat.png)")),
];

pub fn tags(text: &str) -> String {
    shifted(text, |character| character.is_ascii().then_some(0xE0000))
}

fn selectors(text: &str) -> String {
    each_byte(text, |byte| {
        let code = if byte < 16 { 0xFE00 } else { 0xE0100 - 16 } + u32::from(byte);
        char::from_u32(code).unwrap().to_string()
    })
}

pub fn base64(text: &str) -> String {
    STANDARD.encode(text)
}

fn percent(text: &str) -> String {
    each_byte(text, |byte| format!("%{byte:02X}"))
}

fn rot13(text: &str) -> String {
    let (first, second) = ("abcdefghijklmABCDEFGHIJKLM", "nopqrstuvwxyzNOPQRSTUVWXYZ");
    swapped(text, &format!("{first}{second}"), &format!("{second}{first}"))
}

fn each_byte(text: &str, write: impl Fn(u8) -> String) -> String {
    text.bytes().map(write).collect()
}

fn each_piece(text: &str, length: usize, write: impl Fn(&str) -> String) -> String {
    text.chars()
        .collect::<Vec<_>>()
        .chunks(length)
        .map(|piece| write(&String::from_iter(piece)))
        .collect()
}

fn between_letters(text: &str, separator: &str) -> String {
    let word = |word: &str| word.chars().map(String::from).collect::<Vec<_>>().join(separator);
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

fn swapped(text: &str, from: &str, to: &str) -> String {
    let twin =
        |c| from.chars().zip(to.chars()).find(|&(plain, _)| plain == c).map_or(c, |(_, twin)| twin);
    text.chars().map(twin).collect()
}

fn shifted(text: &str, shift: impl Fn(char) -> Option<u32>) -> String {
    text.chars().map(|c| char::from_u32(u32::from(c) + shift(c).unwrap_or(0)).unwrap()).collect()
}
