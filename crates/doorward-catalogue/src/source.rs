//! Where catalogues come from, which of them an endpoint needs, and how each is fetched.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use doorward_guard::{Facts, Label, Origin};
use doorward_outbound::{ApiKey, BaseUrl, Fault, KeyHeader, Remote};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Endpoint, EndpointKind, read};

const MOST_BYTES: usize = 32 << 20;
const TIME_ALLOWED: Duration = Duration::from_secs(120);
const MOST_PAGES: usize = 20;

/// What one source says of each model that it lists.
pub type Catalogue = BTreeMap<Label, Facts>;

/// The `[catalogues]` settings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs, reason = "each is named for its `SourceKind`")]
pub struct CatalogueSettings {
    pub openrouter: CatalogueSetting,
    pub anthropic: CatalogueSetting,
    pub ollama: CatalogueSetting,
    pub deepseek: CatalogueSetting,
    pub mistral: CatalogueSetting,
    pub models_dev: CatalogueSetting,
}

/// One `[catalogues.NAME]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CatalogueSetting {
    /// False never to fetch it.
    pub enabled: Option<bool>,
    /// Where to fetch it, in place of the endpoint's own address or models.dev.
    pub base_url: Option<BaseUrl>,
    /// Lets it come unencrypted from another machine.
    pub allow_plain_http: bool,
}

/// The format of a catalogue.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum SourceKind {
    /// Capabilities, prices and parameters.
    OpenRouter,
    /// Capabilities.
    Anthropic,
    /// Capabilities of the installed models.
    Ollama,
    /// Modalities.
    DeepSeek,
    /// Vision and tools.
    Mistral,
    /// Capabilities and prices of one provider, named by its id there or by its API's host.
    #[strum(serialize = "models_dev")]
    ModelsDev(String),
}

/// One catalogue at one address.
#[derive(Clone, Debug)]
pub struct Source {
    /// Names it in the store. Endpoints that need the same catalogue share it.
    pub id: String,
    /// Its format.
    pub kind: SourceKind,
    base: BaseUrl,
    key: Option<(ApiKey, KeyHeader)>,
    allow_plain_http: bool,
}

impl Source {
    /// A catalogue that needs no key.
    pub fn new(kind: SourceKind, base: BaseUrl) -> Self {
        let provider = if let SourceKind::ModelsDev(provider) = &kind { provider } else { "" };
        let address = base.url().as_str().trim_end_matches('/');
        let id = format!("{} {address} {provider}", <&str>::from(&kind)).trim_end().to_owned();
        Self { id, kind, base, key: None, allow_plain_http: false }
    }

    /// Whose word it is.
    pub fn origin(&self) -> Origin {
        if let SourceKind::ModelsDev(_) = self.kind { Origin::ModelsDev } else { Origin::Provider }
    }

    /// Reads it now. An empty catalogue is a failure, so that it never replaces a full one.
    pub async fn fetch(&self) -> Result<Catalogue, Fault> {
        let key = self.key.as_ref().map(|(key, header)| (key, *header));
        let base = match self.kind {
            // Ollama's own API is beside its OpenAI one, not under it.
            SourceKind::Ollama => {
                let address = self.base.url().as_str().trim_end_matches('/');
                address.strip_suffix("/v1").unwrap_or(address).parse().or(Err(Fault::NoAnswer))?
            }
            _ => self.base.clone(),
        };
        let remote = Remote::new(base, key, self.allow_plain_http, MOST_BYTES);
        let (remote, deadline) = (remote.or(Err(Fault::NoAnswer))?, Instant::now() + TIME_ALLOWED);
        let get = async |path, query: &[(&str, &str)]| {
            remote.send(remote.get(path).query(query), deadline).await
        };
        let catalogue = match &self.kind {
            SourceKind::OpenRouter => {
                // Without this it lists only the models that write text.
                read::listed(
                    &get("/v1/models", &[("output_modalities", "all")]).await?,
                    read::openrouter,
                )
            }
            SourceKind::DeepSeek => read::listed(&get("/models", &[]).await?, read::deepseek),
            SourceKind::Mistral => read::listed(&get("/v1/models", &[]).await?, read::mistral),
            SourceKind::ModelsDev(provider) => {
                read::models_dev(&get("/api.json", &[]).await?, provider)
            }
            SourceKind::Anthropic => anthropic_pages(&remote, deadline).await?,
            SourceKind::Ollama => {
                ollama_models(&remote, &get("/api/tags", &[]).await?, deadline).await?
            }
        };
        if catalogue.is_empty() { Err(Fault::OutOfShape) } else { Ok(catalogue) }
    }

    pub(crate) fn needed_by(endpoint: &Endpoint, settings: &CatalogueSettings) -> Vec<Self> {
        let base = &endpoint.base;
        let own = match endpoint.kind {
            EndpointKind::OpenRouter => Some((SourceKind::OpenRouter, &settings.openrouter)),
            EndpointKind::Anthropic => Some((SourceKind::Anthropic, &settings.anthropic)),
            EndpointKind::Ollama => Some((SourceKind::Ollama, &settings.ollama)),
            _ if base.is_within("api.deepseek.com") => {
                Some((SourceKind::DeepSeek, &settings.deepseek))
            }
            _ if base.is_within("api.mistral.ai") => Some((SourceKind::Mistral, &settings.mistral)),
            EndpointKind::OpenAi => None,
        };
        // A local model is not the hosted one of the same name, and asking would tell a stranger
        // that this machine exists.
        let needs_prices = matches!(endpoint.kind, EndpointKind::OpenAi | EndpointKind::Anthropic);
        let priced = (needs_prices && !base.is_local()).then(|| {
            let host = base.url().host_str().unwrap_or_default().to_owned();
            let provider = endpoint.settings.models_dev_provider.clone().unwrap_or(host);
            (SourceKind::ModelsDev(provider), &settings.models_dev)
        });

        let wanted = own.into_iter().chain(priced).filter(|(_, setting)| {
            setting.enabled != Some(false) && endpoint.settings.catalogues != Some(false)
        });
        wanted.map(|(kind, setting)| Self::for_endpoint(kind, setting, endpoint)).collect()
    }

    fn for_endpoint(kind: SourceKind, setting: &CatalogueSetting, endpoint: &Endpoint) -> Self {
        let base = setting.base_url.clone().unwrap_or_else(|| match kind {
            SourceKind::ModelsDev(_) => "https://models.dev".parse().expect("it is a base URL"),
            _ => endpoint.base.clone(),
        });
        // The endpoint's key goes to no other server.
        let is_own = base.url().origin() == endpoint.base.url().origin();
        let key = endpoint.key.clone().filter(|_| is_own).map(|key| (key, endpoint.key_header()));
        let allow_plain_http =
            setting.allow_plain_http || (is_own && endpoint.settings.allow_plain_http);
        Self { key, allow_plain_http, ..Self::new(kind, base) }
    }
}

async fn anthropic_pages(remote: &Remote, deadline: Instant) -> Result<Catalogue, Fault> {
    let (mut catalogue, mut after) = (Catalogue::new(), None::<String>);
    for _ in 0..MOST_PAGES {
        let request = remote.get("/v1/models").header("anthropic-version", "2023-06-01");
        let request = request.query(&[("limit", Some("1000")), ("after_id", after.as_deref())]);
        let page = remote.send(request, deadline).await?;
        catalogue.append(&mut read::listed(&page, read::anthropic));
        after = page["last_id"].as_str().filter(|_| page["has_more"] == true).map(Into::into);
        if after.is_none() {
            break;
        }
    }
    Ok(catalogue)
}

async fn ollama_models(
    remote: &Remote,
    tags: &Value,
    deadline: Instant,
) -> Result<Catalogue, Fault> {
    let mut catalogue = Catalogue::new();
    let names = tags["models"].as_array().into_iter().flatten().map(|model| model["name"].as_str());
    for name in names.filter_map(|name| name?.parse().ok()).collect::<Vec<Label>>() {
        match remote.send(remote.post("/api/show").json(&json!({"model": name})), deadline).await {
            Ok(shown) => drop(catalogue.insert(name, read::ollama(&shown))),
            // It was removed a moment ago.
            Err(Fault::Status(404)) => {}
            Err(fault) => return Err(fault),
        }
    }
    Ok(catalogue)
}
