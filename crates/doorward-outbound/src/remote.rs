//! The client.

use std::time::{Duration, Instant};

use reqwest::header::{ACCEPT, HeaderValue};
use reqwest::{Client, ClientBuilder, RequestBuilder, redirect};
use serde_json::Value;

use crate::{ApiKey, BaseUrl, KeyHeader};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// One outside service that answers in JSON.
#[derive(Debug)]
pub struct Remote {
    client: Client,
    base: BaseUrl,
    most_bytes: usize,
}

/// Why a [`Remote`] could not be set up.
#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    /// Keys and texts would cross a network unencrypted.
    #[error(
        "base_url must be https, or http on this machine; on a network that you trust, \
         set allow_plain_http = true"
    )]
    PlainHttp,
    /// The system's certificates or proxy settings are unusable.
    #[error("cannot set up HTTPS; are the system's CA certificates installed? ({0})")]
    Client(reqwest::Error),
}

/// Why a call got no usable answer. It is safe to log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// Any status but success, a redirect included.
    #[error("status {0}")]
    Status(u16),
    /// The deadline passed.
    #[error("timeout")]
    Timeout,
    /// The connection failed or broke.
    #[error("no answer")]
    NoAnswer,
    /// The answer was longer than is read.
    #[error("answer too large")]
    TooLarge,
    /// The answer was not what the service documents.
    #[error("answer out of shape")]
    OutOfShape,
}

impl Remote {
    /// A client for the service at `base`, which reads at most `most_bytes` of an answer.
    pub fn new(
        base: BaseUrl,
        key: Option<(&ApiKey, KeyHeader)>,
        allow_plain_http: bool,
        most_bytes: usize,
    ) -> Result<Self, RemoteError> {
        if !(base.is_encrypted() || base.is_loopback() || allow_plain_http) {
            return Err(RemoteError::PlainHttp);
        }
        let mut headers = key.map(|(key, header)| key.as_header(header)).unwrap_or_default();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        let client = client_for(&base).default_headers(headers).build();
        Ok(Self { client: client.map_err(RemoteError::Client)?, base, most_bytes })
    }

    /// Starts a GET of `path`, which begins with a slash.
    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(self.base.join(path))
    }

    /// Starts a POST to `path`, which begins with a slash.
    pub fn post(&self, path: &str) -> RequestBuilder {
        self.client.post(self.base.join(path))
    }

    /// Sends `request`, and reads the JSON object that it answers by `deadline`.
    pub async fn send(&self, request: RequestBuilder, deadline: Instant) -> Result<Value, Fault> {
        let left = deadline.checked_duration_since(Instant::now()).ok_or(Fault::Timeout)?;
        let mut response = request.timeout(left).send().await?;
        if !response.status().is_success() {
            return Err(Fault::Status(response.status().as_u16()));
        }
        let mut body = Vec::new();
        while let Some(piece) = response.chunk().await? {
            if body.len() + piece.len() > self.most_bytes {
                return Err(Fault::TooLarge);
            }
            body.extend_from_slice(&piece);
        }
        serde_json::from_slice(&body).ok().filter(Value::is_object).ok_or(Fault::OutOfShape)
    }
}

/// The beginnings of any client of the service at `base`. It follows no redirect.
pub fn client_for(base: &BaseUrl) -> ClientBuilder {
    // This fails only when a provider is installed already, and then that one serves.
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but is far lighter to build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let mut client = Client::builder()
        .user_agent(concat!("doorward/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    if base.is_loopback() {
        // A proxy from the environment would take the text off this machine.
        client = client.no_proxy();
    }
    if !base.is_encrypted() {
        // So that a local service works on a system that has no certificates.
        client = client.tls_certs_only([]);
    }
    client
}

/// The error itself is dropped: it holds the address, and a search's address holds the query.
impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() { Self::Timeout } else { Self::NoAnswer }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_leaves_this_machine_only_when_allowed() {
        let set_up = |base: &str, allow| Remote::new(base.parse().unwrap(), None, allow, 1);
        assert!(matches!(set_up("http://judge.example", false), Err(RemoteError::PlainHttp)));
        assert!(set_up("http://judge.example", true).is_ok());
        assert!(set_up("http://127.0.0.1:9", false).is_ok());
    }
}
