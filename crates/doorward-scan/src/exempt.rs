//! Known texts that an operator has cleared.

use std::borrow::Cow;

use regex::bytes::{Regex, RegexBuilder};

/// Anything shorter would match inside unrelated text, and cut words out of an order there.
const FEWEST_CHARACTERS: usize = 20;

/// Texts that the judge is not shown. Each must occur exactly, apart from how it is spaced or
/// wrapped, and everything around it is still judged.
#[derive(Clone, Debug, Default)]
pub struct Exemptions(Option<Regex>);

/// Why a list of exemptions was refused.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExemptionError {
    /// The text with this number, from 1, is too short to be narrow.
    #[error(
        "exempt text {0} is shorter than {FEWEST_CHARACTERS} characters; give the whole sentence"
    )]
    TooShort(usize),
    /// Together they are too long to search for.
    #[error("the exempt texts are too long; keep them under 100 kB in all")]
    TooLong,
}

impl Exemptions {
    /// Exempts each of `texts`.
    pub fn new(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, ExemptionError> {
        let mut patterns = Vec::new();
        for (index, text) in texts.into_iter().enumerate() {
            let words: Vec<_> = text.as_ref().split_ascii_whitespace().collect();
            if words.join(" ").chars().count() < FEWEST_CHARACTERS {
                return Err(ExemptionError::TooShort(index + 1));
            }
            patterns.push(words.into_iter().map(regex::escape).collect::<Vec<_>>().join(r"\s+"));
        }
        if patterns.is_empty() {
            return Ok(Self(None));
        }
        // The first alternative that matches wins, and one text may begin with another.
        patterns.sort_by(|one, other| other.cmp(one));
        let any = RegexBuilder::new(&patterns.join("|")).unicode(false).build();
        any.map(|any| Self(Some(any))).map_err(|_| ExemptionError::TooLong)
    }

    pub(crate) fn fingerprint(&self) -> &str {
        self.0.as_ref().map_or("", Regex::as_str)
    }

    /// `text` with spaces over each exempt part, so that offsets stay as they were.
    pub(crate) fn blank_out<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut blanked = Cow::Borrowed(text);
        for found in self.0.iter().flat_map(|any| any.find_iter(text.as_bytes())) {
            blanked.to_mut().replace_range(found.range(), &" ".repeat(found.len()));
        }
        blanked
    }
}
