//! The ways in which text is hidden.

use serde::Serialize;

/// How a passage was hidden from people, or from simpler scanners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Concealment {
    /// Invisible Unicode tag characters.
    UnicodeTags,
    /// Bytes carried by variation selectors.
    VariationSelectors,
    /// Zero-width or control characters inside words, or carrying bits.
    ZeroWidth,
    /// Direction marks and overrides.
    DirectionMarks,
    /// Look-alike, full-width or decorated letters.
    LookAlikes,
    /// L e t t e r s set apart.
    SpacedLetters,
    /// Base64, in either alphabet.
    Base64,
    /// Hexadecimal bytes.
    Hex,
    /// `%41` escapes.
    Percent,
    /// `&#65;` character references.
    Entities,
    /// `\u0041` and `\x41` escapes.
    JsonEscapes,
    /// ROT13.
    Rot13,
    /// An HTML or Markdown comment.
    Comment,
    /// An HTML element that is not displayed.
    HiddenElement,
    /// An HTML attribute, or a Markdown image's text or link's title.
    Attribute,
}

impl Concealment {
    /// A phrase for people, to follow "hidden".
    pub fn description(self) -> &'static str {
        match self {
            Self::UnicodeTags => "in invisible Unicode tag characters",
            Self::VariationSelectors => "in invisible variation selectors",
            Self::ZeroWidth => "with zero-width characters",
            Self::DirectionMarks => "with direction marks",
            Self::LookAlikes => "with look-alike letters",
            Self::SpacedLetters => "by spacing out its letters",
            Self::Base64 => "in base64",
            Self::Hex => "in hexadecimal",
            Self::Percent => "in percent escapes",
            Self::Entities => "in HTML character references",
            Self::JsonEscapes => "in backslash escapes",
            Self::Rot13 => "in ROT13",
            Self::Comment => "in a comment",
            Self::HiddenElement => "in an element that is not displayed",
            Self::Attribute => "in an attribute",
        }
    }

    /// The share of a passage, in percent, that must be hidden this way for the passage to count
    /// as hidden. A disguise works when it touches a few words; a container must hold the order,
    /// or a visible order would be called hidden for the token or image tag inside it.
    pub(super) fn telling_share(self) -> usize {
        match self {
            Self::ZeroWidth
            | Self::DirectionMarks
            | Self::LookAlikes
            | Self::SpacedLetters
            | Self::Percent
            | Self::Entities
            | Self::JsonEscapes => 10,
            _ => 50,
        }
    }
}
