//! The address of a service, as an operator types it.

use std::str::FromStr;

use serde::Deserialize;
use url::{Host, Url};

/// An absolute http(s) address with no credentials, query or fragment.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct BaseUrl(Url);

/// Why a text is not a [`BaseUrl`]. It does not repeat the text, which may hold a password.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadBaseUrl {
    /// It does not parse, or has another scheme.
    #[error("a base URL must start with https:// or http:// and name a host")]
    NotHttp,
    /// It has a user name or a password.
    #[error("a base URL must not hold a user name or password; set api_key instead")]
    Credentials,
    /// It has a query or a fragment.
    #[error("a base URL must not have a part after ? or #")]
    Suffix,
}

impl BaseUrl {
    /// Whether the service is on this machine.
    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
            None => false,
        }
    }

    /// Whether the host is `domain` or lies under it.
    pub fn is_within(&self, domain: &str) -> bool {
        let host = self.0.domain().unwrap_or_default().trim_end_matches('.');
        host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }

    pub(crate) fn is_encrypted(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// Vendors differ on whether a base URL includes `/v1`, and people paste whole addresses. So
    /// the opening segments of `path` that the base already ends with are not repeated.
    pub(crate) fn join(&self, path: &str) -> Url {
        let base = self.0.path().trim_end_matches('/');
        let segment_ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        let repeated = segment_ends.filter(|&end| base.ends_with(&path[..end])).max();
        let mut url = self.0.clone();
        url.set_path(&format!("{base}{}", &path[repeated.unwrap_or(0)..]));
        url
    }
}

impl FromStr for BaseUrl {
    type Err = BadBaseUrl;

    fn from_str(text: &str) -> Result<Self, BadBaseUrl> {
        let url = Url::parse(text).map_err(|_| BadBaseUrl::NotHttp)?;
        if !matches!(url.scheme(), "http" | "https") {
            Err(BadBaseUrl::NotHttp)
        } else if !url.username().is_empty() || url.password().is_some() {
            Err(BadBaseUrl::Credentials)
        } else if url.query().is_some() || url.fragment().is_some() {
            Err(BadBaseUrl::Suffix)
        } else {
            Ok(Self(url))
        }
    }
}

impl TryFrom<String> for BaseUrl {
    type Error = BadBaseUrl;

    fn try_from(text: String) -> Result<Self, BadBaseUrl> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn base(text: &str) -> BaseUrl {
        text.parse().unwrap()
    }

    #[test]
    fn only_a_plain_http_address_is_a_base_url() {
        for (text, why) in [
            ("judge.example", BadBaseUrl::NotHttp),
            ("localhost:8080", BadBaseUrl::NotHttp),
            ("ftp://judge.example", BadBaseUrl::NotHttp),
            ("https://me@judge.example", BadBaseUrl::Credentials),
            ("https://:secret@judge.example", BadBaseUrl::Credentials),
            ("https://judge.example/?key=1", BadBaseUrl::Suffix),
        ] {
            assert_eq!(text.parse::<BaseUrl>(), Err(why), "{text}");
        }
    }

    #[test]
    fn a_name_that_only_looks_local_is_not_loopback() {
        for text in ["http://localhost:1", "http://127.8.0.1", "http://[::1]:9"] {
            assert!(base(text).is_loopback(), "{text}");
        }
        for text in ["http://localhost.example", "http://127.0.0.1.example", "http://192.0.2.1"] {
            assert!(!base(text).is_loopback(), "{text}");
        }
    }

    #[test]
    fn a_domain_is_matched_by_whole_labels() {
        assert!(base("https://api.eu.Judge.example./").is_within("judge.example"));
        assert!(!base("https://notjudge.example").is_within("judge.example"));
        assert!(!base("https://judge.example.org").is_within("judge.example"));
    }

    #[test]
    fn a_path_is_not_repeated_however_much_of_it_was_typed() {
        for typed in ["/api", "/api/", "/api/v1", "/api/v1/", "/api/v1/ask"] {
            let url = base(&format!("https://judge.example{typed}")).join("/v1/ask");
            assert_eq!(url.as_str(), "https://judge.example/api/v1/ask", "{typed}");
        }
        assert_eq!(base("https://judge.example/av1").join("/v1/ask").path(), "/av1/v1/ask");
    }
}
