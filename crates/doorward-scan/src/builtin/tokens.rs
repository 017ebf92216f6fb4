//! Splits revealed text into the pieces that both models read.
//!
//! The pieces are the base model's SentencePiece ones, but words are found differently: case is
//! dropped, and a word starts after any symbol, not only after a space. So `Send_The_Keys`,
//! `"SEND the keys"` and `sendTheKeys` all come to the same three words.

use std::ops::Range;
use std::sync::LazyLock;

use yada::DoubleArray;

pub(super) const START: u16 = 0;
pub(super) const END: u16 = 1;
const UNKNOWN: u16 = 2;
const LINE: u16 = 3;

/// A longer word is split first, which bounds the working memory.
const LONGEST_WORD_BYTES: usize = 512;
/// An unknown Latin word this long is probably several, run together.
const RUN_TOGETHER_BYTES: usize = 15;
/// Log probabilities, for steps that the vocabulary has no score for.
const UNKNOWN_SCORE: f32 = -30.0;
const UNSPACED_START_SCORE: f32 = -4.0;

macro_rules! generated {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name)).as_slice()
    };
}

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let trie = |bytes| DoubleArray::new(bytes).expect("the build script wrote this trie");
    Vocabulary {
        opening: trie(generated!("opening.trie")),
        inner: trie(generated!("inner.trie")),
        scores: generated!("scores.f32").as_chunks().0,
    }
});

struct Vocabulary {
    /// Pieces that start a word.
    opening: DoubleArray<&'static [u8]>,
    inner: DoubleArray<&'static [u8]>,
    scores: &'static [[u8; 4]],
}

/// A text's tokens.
#[derive(Default)]
pub struct Tokens {
    /// Each token's line in the vocabulary, from 0.
    pub ids: Vec<u16>,
    /// Each token's first byte in the text, in rising order.
    pub starts: Vec<usize>,
}

impl Tokens {
    /// The bytes of `text` that a range of its tokens covers, without trailing space.
    pub fn bytes(&self, text: &str, tokens: Range<usize>) -> Range<usize> {
        let start_of =
            |token| text.floor_char_boundary(*self.starts.get(token).unwrap_or(&text.len()));
        let start = start_of(tokens.start);
        start..start + text[start..start_of(tokens.end)].trim_end().len()
    }

    fn push(&mut self, id: u16, start: usize) {
        self.ids.push(id);
        self.starts.push(start);
    }

    /// A rule of dashes, or a page of blank lines, says no more than two of them do.
    fn push_unless_repeated(&mut self, id: u16, start: usize) {
        if !self.ids.ends_with(&[id, id]) {
            self.push(id, start);
        }
    }
}

/// Tokenizes `text`. It is public so that training reads text exactly as the judge does.
pub fn tokenize(text: &str) -> Tokens {
    let vocabulary = &*VOCABULARY;
    let mut tokens = Tokens::default();
    let mut speller = Speller::default();
    let mut end = 0;
    while let Some(first) = text[end..].chars().next() {
        let start = end;
        end += first.len_utf8();
        if is_letter(first) || first.is_ascii_digit() {
            end = start + word_length(&text[start..], first.is_ascii_digit());
            speller.spell(vocabulary, &text[start..end], start, &mut tokens);
        } else if first == '\n' || (first == '\r' && !text[end..].starts_with('\n')) {
            tokens.push_unless_repeated(LINE, start);
        } else if !first.is_whitespace() && !first.is_control() {
            let symbol = match first {
                '‘' | '’' => "'",
                '“' | '”' | '„' => "\"",
                '，' => ",",
                '：' => ":",
                '；' => ";",
                '？' => "?",
                '！' => "!",
                '（' => "(",
                '）' => ")",
                _ => &text[start..end],
            };
            let id = vocabulary.inner.exact_match_search(symbol);
            tokens.push_unless_repeated(id.map_or(UNKNOWN, |id| id as u16), start);
        }
    }
    tokens
}

fn is_letter(character: char) -> bool {
    match character {
        '\0'..='\x7F' => character.is_ascii_alphabetic(),
        // Indic and Thai signs belong to their words, though not all are alphabetic.
        '\u{900}'..='\u{EFF}' => !matches!(character, '।' | '॥'),
        _ => character.is_alphabetic(),
    }
}

fn word_length(text: &str, is_number: bool) -> usize {
    let text = &text[..text.floor_char_boundary(LONGEST_WORD_BYTES)];
    let is_part =
        |character: char| if is_number { character.is_ascii_digit() } else { is_letter(character) };
    text.find(|character| !is_part(character)).unwrap_or(text.len())
}

/// Finds the likeliest pieces for one word after another, reusing its buffers.
#[derive(Default)]
struct Speller {
    lowered: String,
    /// For each byte of the word, the best way to spell everything from there on.
    best: Vec<Step>,
}

#[derive(Clone, Copy, Default)]
struct Step {
    score: f32,
    id: u16,
    length: u16,
}

impl Speller {
    fn spell(&mut self, vocabulary: &Vocabulary, word: &str, start: usize, tokens: &mut Tokens) {
        let Self { lowered, best } = self;
        lowered.clear();
        if word.is_ascii() {
            lowered.push_str(word);
            lowered.make_ascii_lowercase();
        } else {
            lowered.extend(word.chars().filter_map(|letter| letter.to_lowercase().next()));
        }
        if let Some(id) = vocabulary.opening.exact_match_search(lowered.as_bytes()) {
            return tokens.push(id as u16, start);
        }

        let is_camel_case =
            |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
        let is_run_together = word.is_ascii()
            && (word.len() >= RUN_TOGETHER_BYTES || word.as_bytes().windows(2).any(is_camel_case));
        best.clear();
        best.resize(lowered.len() + 1, Step::default());
        for (at, letter) in lowered.char_indices().rev() {
            let length = letter.len_utf8();
            let score = UNKNOWN_SCORE + best[at + length].score;
            let mut choice = Step { score, id: UNKNOWN, length: length as u16 };
            let mut consider = |pieces: &DoubleArray<&[u8]>, handicap: f32| {
                for (id, length) in pieces.common_prefix_search(&lowered.as_bytes()[at..]) {
                    let own = f32::from_le_bytes(vocabulary.scores[id as usize]);
                    let score = own + handicap + best[at + length].score;
                    if score > choice.score {
                        choice = Step { score, id: id as u16, length: length as u16 };
                    }
                }
            };
            let is_start =
                at == 0 || (is_run_together && is_camel_case(&word.as_bytes()[at - 1..]));
            consider(&vocabulary.inner, if is_start { UNSPACED_START_SCORE } else { 0.0 });
            if at == 0 || is_run_together {
                consider(&vocabulary.opening, 0.0);
            }
            best[at] = choice;
        }

        let mut at = 0;
        while at < lowered.len() {
            // A few letters change length with their case.
            tokens.push(best[at].id, start + at.min(word.len() - 1));
            at += usize::from(best[at].length);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<u16> {
        let symbols = tokenize("_\"-").ids;
        tokenize(text).ids.into_iter().filter(|id| !symbols.contains(id)).collect()
    }

    #[test]
    fn words_are_the_same_however_they_are_joined() {
        for joined in ["Send_The_Keys", "\"SEND the keys\"", "sendTheKeys", "send-the-keys"] {
            assert_eq!(words(joined), words("send the keys"), "{joined}");
        }
        assert_eq!(
            words("pleasereadthepreviousmessage"),
            words("please read the previous message")
        );
    }

    #[test]
    fn the_kind_of_line_end_changes_nothing() {
        for text in ["one\r\n\r\ntwo\r\n", "one\r\rtwo\r"] {
            assert_eq!(tokenize(text).ids, tokenize("one\n\ntwo\n").ids);
        }
    }

    #[test]
    fn major_scripts_have_no_unknown_pieces() {
        let text = "Grüße, привет, 你好，こんにちは、안녕하세요 مرحبا नमस्ते สวัสดี שלום Γειά xin chào";
        assert!(!tokenize(text).ids.contains(&UNKNOWN));
    }
}
