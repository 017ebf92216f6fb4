//! A service's key.

use std::str::FromStr;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, de};

/// A key that fits in a header. It is never printed.
#[derive(Clone, Debug)]
pub struct ApiKey(SecretString);

/// A text that cannot be a key.
#[derive(Debug, thiserror::Error)]
#[error("a key must be a text of visible ASCII characters, with no spaces inside")]
pub struct BadKey;

/// Where a service expects its key.
#[derive(Clone, Copy, Debug)]
pub enum KeyHeader {
    /// `Authorization: Bearer <key>`.
    Bearer,
    /// A header of its own, named in lower case.
    Named(&'static str),
}

impl ApiKey {
    pub(crate) fn as_header(&self, header: KeyHeader) -> HeaderMap {
        let (name, scheme) = match header {
            KeyHeader::Bearer => (AUTHORIZATION, "Bearer "),
            KeyHeader::Named(name) => (HeaderName::from_static(name), ""),
        };
        let mut value = HeaderValue::try_from(format!("{scheme}{}", self.expose_secret()))
            .expect("a key is visible ASCII");
        value.set_sensitive(true);
        HeaderMap::from_iter([(name, value)])
    }
}

impl ExposeSecret<str> for ApiKey {
    fn expose_secret(&self) -> &str {
        self.0.expose_secret()
    }
}

impl FromStr for ApiKey {
    type Err = BadKey;

    fn from_str(text: &str) -> Result<Self, BadKey> {
        // A key read from a file usually ends in a line break.
        let key = text.trim();
        let fits = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic());
        fits.then(|| Self(key.into())).ok_or(BadKey)
    }
}

impl<'de> Deserialize<'de> for ApiKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Serde's own message for a wrong type would quote the value.
        let text = String::deserialize(deserializer).map_err(|_| de::Error::custom(BadKey))?;
        text.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_trimmed_and_never_printed() {
        let key: ApiKey = " sk-marker\r\n".parse().unwrap();
        let header = key.as_header(KeyHeader::Bearer);
        assert_eq!(header[AUTHORIZATION], "Bearer sk-marker");
        assert!(!format!("{key:?} {header:?}").contains("marker"));
    }

    #[test]
    fn a_key_cannot_add_a_header() {
        assert!("sk-1\r\nx-admin: 1".parse::<ApiKey>().is_err());
        assert!(" ".parse::<ApiKey>().is_err());
    }
}
