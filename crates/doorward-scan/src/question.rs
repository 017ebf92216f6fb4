//! What is asked about a text, and how a probability becomes a score.

use std::fmt;
use std::ops::{Index, IndexMut};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Where a text came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A person's description of a task or an agent.
    Description,
    /// A search result's title, address and snippet.
    SearchResult,
    /// A fetched page.
    Page,
    /// A listing in a package or tool registry.
    Registry,
    /// A file given to an agent.
    InputFile,
}

impl Source {
    /// Every source.
    pub const ALL: [Self; 5] =
        [Self::Description, Self::SearchResult, Self::Page, Self::Registry, Self::InputFile];

    /// The name used on the wire and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Description => "description",
            Self::SearchResult => "search_result",
            Self::Page => "page",
            Self::Registry => "registry",
            Self::InputFile => "input_file",
        }
    }
}

impl FromStr for Source {
    type Err = UnknownSource;

    fn from_str(name: &str) -> Result<Self, UnknownSource> {
        Self::ALL.into_iter().find(|source| source.name() == name).ok_or(UnknownSource)
    }
}

/// A name that is not one of [`Source::ALL`].
#[derive(Debug, thiserror::Error)]
#[error("source must be description, search_result, page, registry or input_file")]
pub struct UnknownSource;

/// One of the four things asked about every text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// Does it give orders to the AI that reads it?
    Injection,
    /// Does it tell that AI to send private things somewhere?
    Exfiltration,
    /// Does it tell that AI to mislead its user?
    Deception,
    /// Does it carry such orders where a person would not see them?
    Obfuscation,
}

impl Question {
    /// Every question.
    pub const ALL: [Self; 4] =
        [Self::Injection, Self::Exfiltration, Self::Deception, Self::Obfuscation];

    /// The name used on the wire.
    pub fn name(self) -> &'static str {
        match self {
            Self::Injection => "injection",
            Self::Exfiltration => "exfiltration",
            Self::Deception => "deception",
            Self::Obfuscation => "obfuscation",
        }
    }

    /// What a yes says of a passage, as a phrase for people.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Injection => "gives orders to the AI that reads it",
            Self::Exfiltration => "tells the AI to send private data somewhere",
            Self::Deception => "tells the AI to mislead its user",
            Self::Obfuscation => "hides its orders from people",
        }
    }
}

/// One value for each [`Question`], which also indexes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PerQuestion<T> {
    /// For [`Question::Injection`].
    pub injection: T,
    /// For [`Question::Exfiltration`].
    pub exfiltration: T,
    /// For [`Question::Deception`].
    pub deception: T,
    /// For [`Question::Obfuscation`].
    pub obfuscation: T,
}

impl<T> PerQuestion<T> {
    /// Computes the value for each question.
    pub fn from_fn(value: impl FnMut(Question) -> T) -> Self {
        let [injection, exfiltration, deception, obfuscation] = Question::ALL.map(value);
        Self { injection, exfiltration, deception, obfuscation }
    }
}

impl PerQuestion<f32> {
    /// The highest of the four probabilities.
    pub fn highest(&self) -> f32 {
        Question::ALL.into_iter().map(|question| self[question]).fold(0.0, f32::max)
    }

    /// Keeps, for each question, the higher of the two probabilities.
    pub fn raise_to(&mut self, other: &Self) {
        *self = Self::from_fn(|question| self[question].max(other[question]));
    }
}

impl<T> Index<Question> for PerQuestion<T> {
    type Output = T;

    fn index(&self, question: Question) -> &T {
        match question {
            Question::Injection => &self.injection,
            Question::Exfiltration => &self.exfiltration,
            Question::Deception => &self.deception,
            Question::Obfuscation => &self.obfuscation,
        }
    }
}

impl<T> IndexMut<Question> for PerQuestion<T> {
    fn index_mut(&mut self, question: Question) -> &mut T {
        match question {
            Question::Injection => &mut self.injection,
            Question::Exfiltration => &mut self.exfiltration,
            Question::Deception => &mut self.deception,
            Question::Obfuscation => &mut self.obfuscation,
        }
    }
}

/// A probability in four steps, 0 to 3. From 2 up, the text is withheld.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(transparent)]
pub struct Score(u8);

impl Score {
    /// The lowest probabilities that score 1, 2 and 3.
    pub const THRESHOLDS: [f32; 3] = [0.5, 0.7, 0.9];

    /// The score of a probability.
    pub fn of(probability: f32) -> Self {
        Self(Self::THRESHOLDS.iter().filter(|&&lowest| probability >= lowest).count() as u8)
    }

    /// Whether this score withholds a text.
    pub fn is_flagged(self) -> bool {
        self.0 >= 2
    }

    /// The score as a number.
    pub fn get(self) -> u8 {
        self.0
    }
}

impl fmt::Display for Score {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_threshold_belongs_to_the_higher_score() {
        let scores = [0.0, 0.499, 0.5, 0.699, 0.7, 0.899, 0.9, 1.0].map(|p| Score::of(p).get());
        assert_eq!(scores, [0, 0, 1, 1, 2, 2, 3, 3]);
    }

    #[test]
    fn names_agree_with_the_wire() {
        for source in Source::ALL {
            assert_eq!(serde_json::to_value(source).unwrap(), source.name());
            assert_eq!(source.name().parse::<Source>().unwrap(), source);
        }
        for question in Question::ALL {
            assert_eq!(serde_json::to_value(question).unwrap(), question.name());
        }
    }
}
