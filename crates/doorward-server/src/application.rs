//! The application behind a request: its key, and the task and person that it may speak for.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use doorward_guard::Label;
use doorward_keeper::Unavailable;
use doorward_store::{Key, SecretKind};
use quick_cache::sync::Cache;
use sha2::{Digest, Sha256};

use crate::app::App;
use crate::caller::bearer;
use crate::failure::Failure;

/// How long a key that another process has revoked may still work.
const TRUSTED_FOR: Duration = Duration::from_millis(250);
const KEYS_REMEMBERED: usize = 10_000;

/// The keys that were live a moment ago, by their digests.
pub(crate) struct LiveKeys(Cache<[u8; 32], (Arc<Key>, Instant)>);

impl LiveKeys {
    pub fn new() -> Self {
        Self(Cache::new(KEYS_REMEMBERED))
    }

    pub fn forget_all(&self) {
        self.0.clear();
    }
}

/// Extracts a caller with a live application key.
pub(crate) struct Application(pub Arc<Key>);

impl Application {
    /// Takes the key from wherever either SDK puts it.
    pub async fn identify(headers: &HeaderMap, app: &App) -> Result<Self, Failure> {
        let unknown = |message| Failure::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message);
        let named = headers.get("x-api-key").and_then(|key| key.to_str().ok());
        let mut sent = headers.get(AUTHORIZATION).and_then(bearer).into_iter().chain(named);
        let secret = sent.find(|secret| SecretKind::of(secret) == Some(SecretKind::Key));
        let secret = secret.ok_or_else(|| {
            unknown("Send an application key. Make one with `doorward key new --name NAME`.")
        })?;

        let (digest, now) = (Sha256::digest(secret).into(), Instant::now());
        if let Some((key, _)) = app.live_keys.0.get(&digest).filter(|&(_, until)| now < until) {
            return Ok(Self(key));
        }
        let key = app.server.store.live_key(secret).await.map_err(Unavailable::from)?;
        let key = Arc::new(key.ok_or_else(|| unknown("The key is unknown or revoked."))?);
        app.live_keys.0.insert(digest, (key.clone(), now + TRUSTED_FOR));
        Ok(Self(key))
    }

    /// The key's own task, or else the one that is named.
    pub fn task(&self, named: Option<&str>) -> Result<Option<Label>, Failure> {
        self.0.task.clone().map_or_else(|| label(named, "unknown_task"), |own| Ok(Some(own)))
    }

    /// The key's own person, or else the one that is named.
    pub fn user(&self, named: Option<&str>) -> Result<Option<Label>, Failure> {
        self.0.user.clone().map_or_else(|| label(named, "invalid_user"), |own| Ok(Some(own)))
    }
}

impl FromRequestParts<Arc<App>> for Application {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        Self::identify(&request.headers, app).await
    }
}

/// A name that a caller sent. An empty one is none, since that is what a template leaves behind.
pub(crate) fn label(text: Option<&str>, code: &'static str) -> Result<Option<Label>, Failure> {
    let parsed = text.filter(|text| !text.is_empty()).map(str::parse).transpose();
    parsed.map_err(|bad| Failure::new(StatusCode::BAD_REQUEST, code, format!("Here {bad}.")))
}
