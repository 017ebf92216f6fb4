//! What people call an account, a key or a job.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

/// One trimmed line of 1 to 100 characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Name(String);

/// A text that is not a [`Name`].
#[derive(Debug, thiserror::Error)]
#[error("a name must be 1 to 100 characters, with no control characters")]
pub struct BadName;

impl Name {
    /// The name as it was given.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The form in which two accounts' names are compared.
    pub fn folded(&self) -> String {
        self.0.to_lowercase()
    }
}

impl FromStr for Name {
    type Err = BadName;

    fn from_str(text: &str) -> Result<Self, BadName> {
        let name = text.trim();
        let fits = (1..=100).contains(&name.chars().count()) && !name.contains(char::is_control);
        fits.then(|| Self(name.to_owned())).ok_or(BadName)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
