//! Words disguised letter by letter: split by invisible characters, or spelt with look-alikes.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;

use super::{Concealment, Rewrite, find_byte, run_end};

/// A word with no Latin letter left may be honest Russian or Greek. It is read as Latin only
/// this soon after a word that mixed the scripts.
const DISGUISE_REACH_BYTES: usize = 120;
/// Small capitals from a to z. Unicode lists few of them as confusable.
const SMALL_CAPITALS: &str = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡxʏᴢ";

pub(super) fn normalise(rewrite: &mut Rewrite<'_>) {
    let text = rewrite.input();
    let is_unusual = |byte: u8| !(byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    let mut disguised_until = 0;
    let mut end = 0;
    while let Some(at) = find_byte(text, end, is_unusual) {
        let start = text[..at].trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len();
        end = run_end(text, at, |byte| byte.is_ascii_alphanumeric() || is_unusual(byte));
        let word = &text[start..end];
        let (plain, concealment) = plain_word(word, start < disguised_until);
        if concealment == Some(Concealment::LookAlikes) && word.bytes().any(|byte| byte.is_ascii())
        {
            disguised_until = end + DISGUISE_REACH_BYTES;
        }
        if plain != word {
            rewrite.replace(start..end, &plain, concealment);
        }
    }
}

pub(super) fn is_zero_width(character: char) -> bool {
    matches!(character,
        '\u{AD}' | '\u{34F}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}'
        | '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200D}' | '\u{2060}'..='\u{2064}'
        | '\u{206A}'..='\u{206F}' | '\u{3164}' | '\u{FEFF}' | '\u{FFA0}'
        | '\u{FFF9}'..='\u{FFFB}' | '\u{1D173}'..='\u{1D17A}')
}

fn is_direction_mark(character: char) -> bool {
    matches!(character,
        '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

fn is_invisible(character: char) -> bool {
    is_zero_width(character)
        || is_direction_mark(character)
        || (character.is_control() && !character.is_whitespace())
}

/// What is left of these after composition is decoration, such as a stroke through each letter.
fn is_loose_accent(character: char) -> bool {
    matches!(character, '\u{300}'..='\u{36F}' | '\u{20D0}'..='\u{20F0}')
}

fn plain_word(word: &str, among_disguised: bool) -> (Cow<'_, str>, Option<Concealment>) {
    let visible = without(word.into(), is_invisible);
    let composed = match ComposingNormalizerBorrowed::new_nfkc().normalize(&visible) {
        Cow::Owned(composed) => composed.into(),
        Cow::Borrowed(_) => visible,
    };
    let composed = without(composed, is_loose_accent);
    let plain = as_latin(&composed, among_disguised).map_or(composed, Cow::Owned);
    if plain == word {
        return (plain, None);
    }

    // Joiners and direction marks belong in Persian, Hindi and emoji, and a byte-order mark
    // belongs at the front: only those inside a word that needs none are a disguise.
    let latin_letters = |word: &str| word.bytes().filter(u8::is_ascii_alphabetic).count();
    let is_latin = latin_letters(word) > 0;
    let inside = word.trim_start_matches('\u{FEFF}');
    let is_splitter = |c| {
        is_invisible(c)
            && (is_latin || !is_direction_mark(c) && !matches!(c, '\u{200C}' | '\u{200D}'))
    };
    let concealment = match inside.chars().find(|&character| is_splitter(character)) {
        _ if latin_letters(&plain) > latin_letters(word) => Some(Concealment::LookAlikes),
        Some(mark) if is_direction_mark(mark) => Some(Concealment::DirectionMarks),
        Some(_) => Some(Concealment::ZeroWidth),
        None => None,
    };
    (plain, concealment)
}

fn without(word: Cow<'_, str>, unwanted: fn(char) -> bool) -> Cow<'_, str> {
    if word.contains(unwanted) { word.replace(unwanted, "").into() } else { word }
}

/// The word in Latin letters, if each of its other letters passes for one.
fn as_latin(word: &str, among_disguised: bool) -> Option<String> {
    // Accented Latin letters are real spelling, even the Turkish dotless i.
    let is_foreign =
        |c: char| c > '\u{24F}' && !matches!(c, '\u{1E00}'..='\u{1EFF}') && c.is_alphabetic();
    let is_latin = |c: char| {
        c.is_ascii_alphabetic() || matches!(c, '\u{250}'..='\u{2AF}' | '\u{1D00}'..='\u{1D2B}')
    };
    if !(among_disguised || word.contains(is_latin)) || !word.contains(is_foreign) {
        return None;
    }
    word.chars().map(|c| if is_foreign(c) { latin_twin(c) } else { Some(c) }).collect()
}

fn latin_twin(letter: char) -> Option<char> {
    let small_capital = |letter| {
        SMALL_CAPITALS
            .chars()
            .zip('a'..='z')
            .find(|&(small, _)| small == letter)
            .map(|(_, plain)| plain)
    };
    small_capital(letter).or_else(|| {
        match unicode_security::skeleton(letter.encode_utf8(&mut [0; 4])).next()? {
            // The confusables table sends every upright stroke to `l`.
            'l' if letter.is_uppercase() => Some('I'),
            'ĸ' => Some('k'),
            'ʍ' => Some('m'),
            twin if twin.is_ascii_alphabetic() => Some(twin),
            twin => small_capital(twin),
        }
    })
}
