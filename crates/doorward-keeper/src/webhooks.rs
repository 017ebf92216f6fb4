//! Sends events as Standard Webhooks: signed, retried, and queued in the store until taken.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use doorward_guard::{Event, Label};
use doorward_outbound::{BaseUrl, Fault, RemoteError, client_for, unset_variable};
use doorward_store::Delivery;
use hmac::{Hmac, KeyInit, Mac};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::json;
use sha2::Sha256;
use tokio::sync::Notify;

use crate::{Keeper, Unavailable};

const TIME_ALLOWED: Duration = Duration::from_secs(20);
const LOOK_EVERY: Duration = Duration::from_secs(2);
const HOUR: i64 = 3600;
/// The standard's own schedule: about three days in all.
const RETRY_SECONDS: [i64; 9] =
    [5, 300, 1800, 2 * HOUR, 5 * HOUR, 10 * HOUR, 14 * HOUR, 20 * HOUR, 24 * HOUR];

/// One `[webhooks.NAME]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookSettings {
    /// Where to post.
    pub url: BaseUrl,
    /// The environment variable that holds `whsec_` and the base64 of 24 to 64 random bytes.
    pub secret_env: String,
    /// Lets events go unencrypted to another machine.
    #[serde(default)]
    pub allow_plain_http: bool,
}

/// A receiver of events.
#[derive(Clone)]
pub struct Webhook {
    /// Its name in the settings, under which its events are queued.
    pub name: Label,
    url: BaseUrl,
    signer: Hmac<Sha256>,
    client: reqwest::Client,
    has_events: Arc<Notify>,
}

impl Webhook {
    /// Checks the settings, and reads the secret with `variable`. An error names the setting.
    pub fn new(
        name: Label,
        settings: WebhookSettings,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let WebhookSettings { url, secret_env, allow_plain_http } = settings;
        let client = url.require_privacy(allow_plain_http).and_then(|()| {
            client_for(&url).timeout(TIME_ALLOWED).build().map_err(RemoteError::Client)
        });
        let client = client.map_err(|why| format!("webhooks.{name}: {why}"))?;
        let secret = variable(&secret_env).ok_or_else(|| unset_variable(&secret_env));
        let signer = secret.and_then(|secret| signer(&secret));
        let signer = signer.map_err(|why| format!("webhooks.{name}.secret_env: {why}"))?;
        Ok(Self { name, url, signer, client, has_events: Arc::default() })
    }

    /// Posts an event, and gives the status and any seconds to wait. The answer is not read.
    async fn post(&self, event: &Event, now: Timestamp) -> Result<(u16, Option<i64>), Fault> {
        let mut data = json!(event);
        (data["summary"], data["audience"]) = (event.to_string().into(), json!(event.audience()));
        let kind = format!("guard.{}", event.kind());
        let body = json!({"type": kind, "timestamp": event.at, "data": data}).to_string();
        let (id, second) = (format!("msg_{}", event.id.simple()), now.as_second());
        let request = (self.client.post(self.url.url().clone()))
            .header("content-type", "application/json")
            .header("webhook-signature", sign(&self.signer, &id, second, &body))
            .header("webhook-id", id)
            .header("webhook-timestamp", second);
        let answer = request.body(body).send().await?;
        let wait =
            answer.headers().get("retry-after").and_then(|wait| wait.to_str().ok()?.parse().ok());
        Ok((answer.status().as_u16(), wait))
    }
}

impl Keeper {
    pub(crate) fn wake_webhooks(&self) {
        self.webhooks.iter().for_each(|webhook| webhook.has_events.notify_one());
    }

    pub(crate) async fn deliver(self: Arc<Self>, index: usize) {
        let (webhook, mut is_gone) = (&self.webhooks[index], false);
        loop {
            while let Ok(true) = self.deliver_one(webhook, &mut is_gone).await {}
            let _ = tokio::time::timeout(LOOK_EVERY, webhook.has_events.notified()).await;
        }
    }

    /// Says whether any was due. A delivery stays queued while it is tried, so a crash repeats it
    /// under the same id and never loses it.
    async fn deliver_one(
        &self,
        webhook: &Webhook,
        is_gone: &mut bool,
    ) -> Result<bool, Unavailable> {
        let due = self.store.due_delivery(&webhook.name, self.now()).await?;
        let Some(Delivery { event, attempts }) = due else { return Ok(false) };
        let outcome = if *is_gone { None } else { Some(webhook.post(&event, self.now()).await) };
        let name = &*webhook.name;
        let again_in = match outcome {
            None | Some(Ok((200..300, _))) => None,
            Some(Ok((410, _))) => {
                tracing::warn!(webhook = name, "guard.webhook_gone");
                *is_gone = true;
                None
            }
            Some(failed) => {
                let (fault, asked) = failed.map_or_else(
                    |fault| (fault, None),
                    |(status, wait)| (Fault::Status(status), wait),
                );
                let planned = RETRY_SECONDS.get(attempts as usize);
                tracing::warn!(webhook = name, err = %fault, is_last = planned.is_none(), "guard.webhook_failed");
                planned.map(|&planned| asked.unwrap_or(0).clamp(planned, 24 * HOUR))
            }
        };
        let again_at = again_in.map(|seconds| self.now() + SignedDuration::from_secs(seconds));
        self.store.attempted_delivery(name, event.id, again_at).await?;
        Ok(true)
    }
}

fn signer(secret: &str) -> Result<Hmac<Sha256>, String> {
    let key = secret.trim().strip_prefix("whsec_").and_then(|key| STANDARD.decode(key).ok());
    let signer = key
        .filter(|key| (24..=64).contains(&key.len()))
        .and_then(|key| Hmac::new_from_slice(&key).ok());
    signer.ok_or("the secret must be whsec_ and the base64 of 24 to 64 random bytes".to_owned())
}

fn sign(signer: &Hmac<Sha256>, id: &str, second: i64, body: &str) -> String {
    let signed = signer.clone().chain_update(format!("{id}.{second}.{body}"));
    format!("v1,{}", STANDARD.encode(signed.finalize().into_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_is_the_reference_librarys() {
        let signer =
            signer(&format!("whsec_{}", STANDARD.encode("example-key-for-tests-24"))).unwrap();
        assert_eq!(
            sign(&signer, "msg_1", 1_798_900_000, r#"{"type":"scan.withheld"}"#),
            "v1,ZyrPXiSXBLCQMGE2wJagPX3/c6kBRqnffmg4nth6FK4="
        );
    }

    #[test]
    fn a_short_or_misspelt_secret_is_refused_and_not_repeated() {
        for secret in ["whsec_bWFya2Vy", "marker-marker-marker-marker-marker"] {
            assert!(signer(secret).is_err_and(|why| !why.contains(secret)));
        }
    }
}
