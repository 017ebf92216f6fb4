//! A client of Doorward's server.

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

/// Calls one server, with the same headers each time.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    headers: Vec<(&'static str, String)>,
}

/// The server's answer.
#[derive(Debug)]
pub struct Answered {
    /// Its status.
    pub status: u16,
    /// Its body as it came.
    pub text: String,
    /// Its body, or null if that is not JSON.
    pub json: Value,
    headers: HeaderMap,
}

impl Client {
    /// A client with no credential.
    pub fn new(url: &str) -> Self {
        let http = doorward_outbound::client_for(&url.parse().unwrap()).build().unwrap();
        Self { http, url: url.to_owned(), headers: Vec::new() }
    }

    /// A client that also sends this header.
    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name, value.to_owned()));
        client
    }

    /// A client that also sends this bearer token.
    pub fn bearing(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    /// Tries to sign in.
    pub async fn sign_in(&self, name: &str, password: &str) -> Answered {
        self.post("/api/v1/session", json!({"name": name, "password": password})).await
    }

    /// A client that also sends the cookie that `answer` set.
    pub fn with_cookie_of(&self, answer: &Answered) -> Self {
        self.with("cookie", answer.header("set-cookie").unwrap().split(';').next().unwrap())
    }

    /// Scans a text.
    pub async fn scan(&self, source: &str, text: &str) -> Answered {
        self.post("/api/v1/model-input/scan", json!({"source": source, "text": text})).await
    }

    /// Searches for the usual number of results.
    pub async fn search(&self, query: &str) -> Answered {
        self.post("/api/v1/model-input/search", json!({"query": query})).await
    }

    /// Sends a GET.
    pub async fn get(&self, path: &str) -> Answered {
        self.send("GET", path, "").await
    }

    /// Sends a POST of JSON.
    pub async fn post(&self, path: &str, body: Value) -> Answered {
        self.send("POST", path, body.to_string()).await
    }

    /// Sends anything.
    pub async fn send(&self, method: &str, path: &str, body: impl Into<Vec<u8>>) -> Answered {
        let request = self.http.request(method.parse().unwrap(), format!("{}{path}", self.url));
        let request = self
            .headers
            .iter()
            .fold(request, |request, (name, value)| request.header(*name, value.as_bytes()));
        let response = request.body(body.into()).send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        Answered { status, json: serde_json::from_str(&text).unwrap_or_default(), text, headers }
    }
}

impl Answered {
    /// A header's value.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// The status and slug of what must be a well-formed problem, as in `401 unauthorized`.
    #[track_caller]
    pub fn problem(&self) -> String {
        assert_eq!(self.header("content-type"), Some("application/problem+json"), "{self:?}");
        assert_eq!(self.header("cache-control"), Some("no-store"));
        assert_eq!(self.json["status"], self.status);
        assert!(self.json["title"].is_string() && self.json["instance"].is_string());
        format!(
            "{} {}",
            self.status,
            self.json["type"].as_str().unwrap().rsplit('/').next().unwrap()
        )
    }
}
