//! The `[web_search]` settings, and the provider that they describe.

use std::num::NonZeroU16;
use std::time::{Duration, Instant};

use doorward_outbound::{ApiKey, BaseUrl, Fault, Remote, RemoteError};
use serde::{Deserialize, Deserializer, de};
use strum::VariantNames;

use crate::{Hits, Query, Vendor};

const MOST_ANSWER_BYTES: usize = 4 << 20;

/// The choice of a search provider.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchSettings {
    /// Who searches. `None`, written `"none"`, turns search off.
    #[serde(deserialize_with = "vendor_or_none")]
    pub provider: Option<Vendor>,
    /// The vendor's key.
    pub api_key: Option<ApiKey>,
    /// Where the service is, if not at the vendor's usual address.
    pub base_url: Option<BaseUrl>,
    /// Lets queries and the key cross a network unencrypted.
    pub allow_plain_http: bool,
    /// How long the provider has to answer.
    pub timeout_seconds: NonZeroU16,
}

/// Settings that describe no provider.
#[derive(Debug, thiserror::Error)]
pub enum BadSearchSettings {
    /// The name is not a vendor's.
    #[error("the search provider must be one of none, {}", Vendor::VARIANTS.join(", "))]
    UnknownProvider,
    /// The vendor needs a key.
    #[error("{0} needs a key: set DOORWARD_WEB_SEARCH_API_KEY, or api_key under [web_search]")]
    NoKey(Vendor),
    /// The vendor has no service of its own.
    #[error(
        "{0} needs an address: set DOORWARD_WEB_SEARCH_BASE_URL, or base_url under [web_search]"
    )]
    NoBaseUrl(Vendor),
    /// The service cannot be called.
    #[error("web_search: {0}")]
    Remote(#[from] RemoteError),
}

impl Default for SearchSettings {
    fn default() -> Self {
        Self {
            provider: None,
            api_key: None,
            base_url: None,
            allow_plain_http: false,
            timeout_seconds: const { NonZeroU16::new(20).unwrap() },
        }
    }
}

impl SearchSettings {
    /// Reads a provider's name, where `none` is no vendor.
    pub fn vendor_named(name: &str) -> Result<Option<Vendor>, BadSearchSettings> {
        let vendor = (name != "none").then(|| name.parse());
        vendor.transpose().map_err(|_| BadSearchSettings::UnknownProvider)
    }

    /// The chosen provider, if search is on.
    pub fn provider(&self) -> Result<Option<Provider>, BadSearchSettings> {
        let Some(vendor) = self.provider else { return Ok(None) };
        let usual = || vendor.base_url()?.parse().ok();
        let base =
            self.base_url.clone().or_else(usual).ok_or(BadSearchSettings::NoBaseUrl(vendor))?;
        let key = match vendor.key_header() {
            Some(header) => {
                Some((self.api_key.as_ref().ok_or(BadSearchSettings::NoKey(vendor))?, header))
            }
            None => None,
        };
        Ok(Some(Provider {
            vendor,
            remote: Remote::new(base, key, self.allow_plain_http, MOST_ANSWER_BYTES)?,
            timeout: Duration::from_secs(self.timeout_seconds.get().into()),
        }))
    }
}

/// A vendor's service, ready to be asked.
#[derive(Debug)]
pub struct Provider {
    vendor: Vendor,
    remote: Remote,
    timeout: Duration,
}

impl Provider {
    /// Who searches.
    pub fn vendor(&self) -> Vendor {
        self.vendor
    }

    /// Asks once, and waits until `deadline` or the provider's own timeout, whichever is sooner.
    pub async fn search(&self, query: &Query, deadline: Instant) -> Result<Hits, Fault> {
        let Some(request) = self.vendor.request(&self.remote, query) else {
            return Ok(Hits::new(self.vendor, [], 0));
        };
        let reply = self.remote.send(request, deadline.min(Instant::now() + self.timeout)).await?;
        Ok(Hits::new(self.vendor, self.vendor.listings(&reply)?, query.count()))
    }
}

fn vendor_or_none<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vendor>, D::Error> {
    SearchSettings::vendor_named(&String::deserialize(deserializer)?).map_err(de::Error::custom)
}
