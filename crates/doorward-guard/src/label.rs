//! The two kinds of text that the guard keeps: short names, and people's reasons.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

/// The name of a task, user, endpoint, model, source or turn: one line of 1 to 255 bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = String))]
#[serde(try_from = "String")]
pub struct Label(Arc<str>);

/// A text that is not a [`Label`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a name must be 1 to 255 bytes, with no control characters and no space at either end")]
pub struct BadLabel;

impl FromStr for Label {
    type Err = BadLabel;

    fn from_str(text: &str) -> Result<Self, BadLabel> {
        // HTTP drops the spaces around a header, so "ann " could never be blocked or limited.
        let fits = (1..=255).contains(&text.len())
            && text.trim().len() == text.len()
            && !text.contains(char::is_control);
        fits.then(|| Self(text.into())).ok_or(BadLabel)
    }
}

impl TryFrom<String> for Label {
    type Error = BadLabel;

    fn try_from(text: String) -> Result<Self, BadLabel> {
        text.parse()
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Label {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Why someone was flagged, blocked or let back in. It is never logged or sent to a watcher.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Reason(String);

impl Reason {
    const MOST_CHARACTERS: usize = 500;

    /// Trims `text` and cuts it to 500 characters, between graphemes. A blank text is no reason.
    pub fn new(text: &str) -> Option<Self> {
        let mut characters = 0;
        let kept = text.trim().graphemes(true).take_while(|grapheme| {
            characters += grapheme.chars().count();
            characters <= Self::MOST_CHARACTERS
        });
        let kept: String = kept.collect();
        (!kept.is_empty()).then_some(Self(kept))
    }

    /// The words.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Reason(..)")
    }
}
