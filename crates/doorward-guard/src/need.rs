//! What a call needs of a model.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// One thing that a model can or cannot do. A refusal lists them in this order.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Need {
    /// Reads images.
    Vision,
    /// Reads files, such as PDFs.
    FileInput,
    /// Hears audio.
    AudioInput,
    /// Makes images.
    ImageOutput,
    /// Calls tools.
    Tools,
    /// Is held to a schema by its provider. Only a task's declaration brings this in.
    JsonSchema,
    /// Takes a JSON format option. It is the one soft need: a prompt can stand in for it.
    Json,
}

/// A set of [`Need`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = Vec<Need>))]
#[serde(from = "Vec<Need>", into = "Vec<Need>")]
pub struct Needs(u8);

impl Needs {
    /// Whether it has `need`.
    pub fn contains(self, need: Need) -> bool {
        self.0 & (1 << need as u8) != 0
    }

    /// Adds `need`.
    pub fn insert(&mut self, need: Need) {
        self.0 |= 1 << need as u8;
    }

    /// Whether it has none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The needs of both.
    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Each need, in order.
    pub fn iter(self) -> impl Iterator<Item = Need> {
        Need::VARIANTS.iter().copied().filter(move |&need| self.contains(need))
    }
}

impl FromIterator<Need> for Needs {
    fn from_iter<I: IntoIterator<Item = Need>>(needs: I) -> Self {
        let mut all = Self::default();
        needs.into_iter().for_each(|need| all.insert(need));
        all
    }
}

impl From<Vec<Need>> for Needs {
    fn from(needs: Vec<Need>) -> Self {
        needs.into_iter().collect()
    }
}

impl From<Needs> for Vec<Need> {
    fn from(needs: Needs) -> Self {
        needs.iter().collect()
    }
}

impl fmt::Display for Needs {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().map(|need| need.to_string()).collect::<Vec<_>>().join(", ").fmt(formatter)
    }
}

/// What a call asks a model to do.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verb {
    /// Answer messages, in any wire format.
    #[default]
    Chat,
    /// Count a chat's tokens, which providers do for nothing.
    CountTokens,
    /// Describe an image.
    DescribeImage,
    /// Read the text in an image.
    ExtractText,
    /// Compare images.
    CompareImages,
    /// Make an image.
    GenerateImage,
    /// Change an image as a prompt says.
    EditImage,
    /// Run an operation on an image.
    ProcessImage,
    /// Make embeddings.
    Embed,
    /// Read a text aloud.
    Speak,
}

impl Verb {
    /// What the call needs, given what its messages and options have `shown`.
    pub fn needs(self, shown: Needs) -> Needs {
        let of = |needs: &[Need]| needs.iter().copied().collect();
        match self {
            Self::Chat | Self::CountTokens => shown,
            Self::DescribeImage => shown.and(of(&[Need::Vision])),
            Self::ExtractText | Self::CompareImages => shown.and(of(&[Need::Vision, Need::Json])),
            // The images that go in are not vision.
            Self::GenerateImage | Self::EditImage | Self::ProcessImage => of(&[Need::ImageOutput]),
            Self::Embed | Self::Speak => Needs::default(),
        }
    }

    /// Whether the answer is images.
    pub fn makes_images(self) -> bool {
        matches!(self, Self::GenerateImage | Self::EditImage | Self::ProcessImage)
    }
}
