//! The connections to each endpoint, and which headers cross the gateway in either direction.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::header::{ACCEPT_ENCODING, CONNECTION, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use doorward_catalogue::{Directory, Endpoint};
use doorward_guard::Label;
use doorward_outbound::{RemoteError, client_for};
use doorward_wire::Route;
use reqwest::{Client, Request, Url};
use secrecy::ExposeSecret;

use crate::failure::Failure;

/// Local servers are given a word such as `ollama` for a key, and their errors may well have it.
const SHORTEST_SECRET: usize = 8;

pub(super) struct Upstreams(HashMap<Label, Arc<Upstream>>);

pub(super) struct Upstream {
    pub endpoint: Arc<Endpoint>,
    pub client: Client,
    key: HeaderMap,
    /// By [`Route`].
    urls: [Url; Route::ALL.len()],
}

impl Upstreams {
    pub fn new(directory: &Directory) -> Self {
        let upstreams = directory.endpoints().filter_map(|endpoint| {
            let client = client_for(&endpoint.base).build().map_err(RemoteError::Client).inspect_err(|error| {
                tracing::error!(endpoint = &*endpoint.name, err = %error, "gateway.endpoint_unusable");
            });
            let key = endpoint.key.as_ref().map(|key| key.as_header(endpoint.key_header()));
            let upstream = Upstream {
                client: client.ok()?,
                key: key.unwrap_or_default(),
                urls: Route::ALL.map(|route| endpoint.url(route.path())),
                endpoint: endpoint.clone(),
            };
            Some((endpoint.name.clone(), upstream.into()))
        });
        Self(upstreams.collect())
    }

    pub fn of(&self, endpoint: &Endpoint) -> Result<&Arc<Upstream>, Failure> {
        self.0.get(&endpoint.name).ok_or_else(|| {
            let message = "The endpoint could not be set up. The server's log says why.";
            Failure::new(StatusCode::BAD_GATEWAY, "endpoint_unusable", message)
        })
    }
}

impl Upstream {
    pub fn post(
        &self,
        route: Route,
        head: &Parts,
        content_type: HeaderValue,
        body: Bytes,
    ) -> Request {
        let mut request = self.request(Method::POST, self.urls[route as usize].clone(), head);
        request.headers_mut().insert(CONTENT_TYPE, content_type);
        *request.body_mut() = Some(body.into());
        request
    }

    pub fn request(&self, method: Method, mut url: Url, head: &Parts) -> Request {
        url.set_query(head.uri.query().filter(|query| !has_our_secret(query.as_bytes())));
        let mut request = Request::new(method, url);
        let headers = request.headers_mut();
        headers.reserve(head.headers.len() + 2);
        for (name, value) in &head.headers {
            if crosses(name, &head.headers)
                && !is_the_callers_own(name)
                && !has_our_secret(value.as_bytes())
            {
                headers.append(name, value.clone());
            }
        }
        // The answer is read on its way back.
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        headers.extend(self.key.iter().map(|(name, value)| (name.clone(), value.clone())));
        request
    }

    /// Providers repeat a key that they refuse, and ours is not the caller's to see.
    pub fn without_key(&self, body: Bytes) -> Bytes {
        let text = String::from_utf8_lossy(&body);
        match self.endpoint.key.as_ref().map(ExposeSecret::expose_secret) {
            Some(key) if key.len() >= SHORTEST_SECRET && text.contains(key) => {
                text.replace(key, "[key]").into()
            }
            _ => body,
        }
    }
}

/// The provider's headers that the caller gets.
pub(super) fn passed_back(headers: &HeaderMap) -> HeaderMap {
    let mut passed = HeaderMap::with_capacity(headers.len() + 2);
    for (name, value) in headers {
        // These speak of the provider's host, and would be taken as speaking of ours.
        let is_about_host = matches!(
            name.as_str(),
            "set-cookie" | "alt-svc" | "strict-transport-security" | "location"
        ) || name.as_str().starts_with("access-control-");
        if crosses(name, headers) && !is_about_host {
            passed.append(name, value.clone());
        }
    }
    passed
}

/// Whether a header is about more than one connection, and is not one of ours.
fn crosses(name: &HeaderName, all: &HeaderMap) -> bool {
    let name = name.as_str();
    let options = all.get_all(CONNECTION).iter().filter_map(|options| options.to_str().ok());
    let is_hop = matches!(
        name,
        "connection"
            | "keep-alive"
            | "te"
            | "trailer"
            | "transfer-encoding"
            | "upgrade"
            | "content-length"
    ) || options
        .flat_map(|options| options.split(','))
        .any(|option| option.trim().eq_ignore_ascii_case(name));
    !is_hop && !name.starts_with("proxy-") && !name.starts_with("x-doorward-")
}

/// The caller's credentials, account and address, and the ways to make a request into another.
fn is_the_callers_own(name: &HeaderName) -> bool {
    const PREFIXES: [&str; 5] =
        ["x-forwarded-", "x-agentry-", "x-http-method", "x-method-", "content-"];
    const NAMES: [&str; 13] = [
        "authorization",
        "x-api-key",
        "api-key",
        "cookie",
        "openai-organization",
        "openai-project",
        "anthropic-workspace-id",
        "host",
        "expect",
        "forwarded",
        "x-real-ip",
        "x-original-url",
        "x-rewrite-url",
    ];
    NAMES.contains(&name.as_str())
        || PREFIXES.iter().any(|prefix| name.as_str().starts_with(prefix))
}

fn has_our_secret(text: &[u8]) -> bool {
    text.windows(b"dw_key_".len()).any(|window| window == b"dw_key_")
}
