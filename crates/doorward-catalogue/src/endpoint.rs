//! A provider that calls are forwarded to, and its `[endpoints.NAME]` settings.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use doorward_guard::{Facts, Label};
use doorward_outbound::{ApiKey, BaseUrl, KeyHeader};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{CatalogueSettings, Source};

const USUAL_TIMEOUT: Duration = Duration::from_secs(600);

/// Which API an endpoint has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EndpointKind {
    /// OpenAI's, or one that is compatible.
    OpenAi,
    /// Anthropic's.
    Anthropic,
    /// OpenRouter's.
    OpenRouter,
    /// Ollama's.
    Ollama,
}

/// One `[endpoints.NAME]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EndpointSettings {
    /// Which API it has.
    pub kind: EndpointKind,
    /// As its own SDK would be given it. It is the vendor's unless given.
    pub base_url: Option<BaseUrl>,
    /// The environment variable that holds its key.
    pub api_key_env: Option<String>,
    /// The model of a call that names none.
    pub model: Option<Label>,
    /// What the operator says of its models, which wins over any catalogue.
    #[serde(default)]
    pub models: BTreeMap<Label, Facts>,
    /// Lets calls and the key go unencrypted to another machine.
    #[serde(default)]
    pub allow_plain_http: bool,
    /// Where money is limited, lets calls ask for what is billed beyond the model's price.
    #[serde(default)]
    pub allow_unpriced_extras: bool,
    /// How long it may be silent.
    pub timeout_seconds: Option<NonZeroU32>,
    /// False for a server that refuses `stream_options`.
    pub stream_usage: Option<bool>,
    /// False to fetch no catalogue for it.
    pub catalogues: Option<bool>,
    /// Its provider's id at models.dev, where its address does not tell.
    pub models_dev_provider: Option<String>,
}

/// An endpoint that is ready to be called.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// Its name in the settings.
    pub name: Label,
    /// Which API it has. An OpenAI endpoint at OpenRouter's host is OpenRouter.
    pub kind: EndpointKind,
    /// Where it is.
    pub base: BaseUrl,
    /// Its key.
    pub key: Option<ApiKey>,
    /// The catalogues that it needs, the most trusted first.
    pub sources: Vec<Source>,
    /// All that the operator wrote.
    pub settings: EndpointSettings,
}

impl Endpoint {
    /// Checks the settings, and reads the key with `variable`. An error names the setting.
    pub fn new(
        name: Label,
        settings: EndpointSettings,
        catalogues: &CatalogueSettings,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let base = settings.base_url.clone().unwrap_or_else(|| usual_base(settings.kind));
        (base.require_privacy(settings.allow_plain_http))
            .map_err(|why| format!("endpoints.{name}: {why}"))?;
        let key = settings.api_key_env.as_deref().map(|named| key_in(named, variable)).transpose();
        let key = key.map_err(|why| format!("endpoints.{name}.api_key_env: {why}"))?;
        let kind = match settings.kind {
            EndpointKind::OpenAi if base.is_within("openrouter.ai") => EndpointKind::OpenRouter,
            kind => kind,
        };
        let mut endpoint = Self { name, kind, base, key, sources: Vec::new(), settings };
        endpoint.sources = Source::needed_by(&endpoint, catalogues);
        Ok(endpoint)
    }

    /// The address of a route, given as `/v1/...`.
    pub fn url(&self, path: &str) -> Url {
        address(self.kind, &self.base, path)
    }

    /// Where it expects its key.
    pub fn key_header(&self) -> KeyHeader {
        match self.kind {
            EndpointKind::Anthropic => KeyHeader::Named("x-api-key"),
            _ => KeyHeader::Bearer,
        }
    }

    /// How long it may be silent.
    pub fn timeout(&self) -> Duration {
        let given = self.settings.timeout_seconds;
        given.map_or(USUAL_TIMEOUT, |seconds| Duration::from_secs(seconds.get().into()))
    }

    /// Whether a call must not ask for what is billed beyond the model's price, where money is
    /// limited. OpenRouter reports its whole bill, and Ollama has no such things.
    pub fn refuses_extras(&self) -> bool {
        matches!(self.kind, EndpointKind::OpenAi | EndpointKind::Anthropic)
            && !self.settings.allow_unpriced_extras
    }

    /// Whether a streamed chat completion must ask for its usage. OpenRouter always sends it.
    pub fn must_ask_for_usage(&self) -> bool {
        self.settings.stream_usage.unwrap_or(self.kind != EndpointKind::OpenRouter)
    }
}

/// An OpenAI base URL with a path has its own version in it, which need not be `v1`.
pub(crate) fn address(kind: EndpointKind, base: &BaseUrl, path: &str) -> Url {
    match (kind, base.url().path(), path.strip_prefix("/v1")) {
        (EndpointKind::OpenAi, own, Some(rest)) if own != "/" => base.join(rest),
        _ => base.join(path),
    }
}

fn usual_base(kind: EndpointKind) -> BaseUrl {
    let base = match kind {
        EndpointKind::OpenAi => "https://api.openai.com/v1",
        EndpointKind::Anthropic => "https://api.anthropic.com",
        EndpointKind::OpenRouter => "https://openrouter.ai/api/v1",
        EndpointKind::Ollama => "http://127.0.0.1:11434",
    };
    base.parse().expect("these are base URLs")
}

fn key_in(name: &str, variable: impl Fn(&str) -> Option<String>) -> Result<ApiKey, String> {
    let key = variable(name).filter(|key| !key.trim().is_empty());
    key.ok_or_else(|| doorward_outbound::unset_variable(name))?
        .parse()
        .map_err(|bad| format!("{bad}"))
}
