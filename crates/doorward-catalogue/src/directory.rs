//! The endpoints, with what has been fetched about their models.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use doorward_guard::{Facts, Label, Model, Origin, Policy};

use crate::{Catalogue, Endpoint, EndpointKind, Source};

/// Answers from memory, so that a call never waits for a catalogue. It is cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Directory {
    endpoints: BTreeMap<Label, Arc<Endpoint>>,
    /// By the source's id.
    catalogues: HashMap<String, Arc<Catalogue>>,
}

/// Why a call has nowhere to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "the messages say it")]
pub enum NoEndpoint {
    #[error("No endpoint has that name.")]
    UnknownEndpoint,
    #[error(
        "No endpoint that this call may use serves this route. See [endpoints] in the settings."
    )]
    NoEndpoint,
    #[error("Several endpoints could take this call. Name one in X-Doorward-Endpoint.")]
    EndpointRequired,
    #[error("The call names no model, and its endpoint has none set.")]
    ModelRequired,
}

impl Directory {
    /// A directory that has no catalogue yet.
    pub fn new(endpoints: Vec<Endpoint>) -> Self {
        let named = endpoints.into_iter().map(|endpoint| (endpoint.name.clone(), endpoint.into()));
        Self { endpoints: named.collect(), catalogues: HashMap::new() }
    }

    /// Takes a catalogue in place of the last one from its source.
    pub fn adopt(&mut self, source: &Source, catalogue: Catalogue) {
        self.catalogues.insert(source.id.clone(), catalogue.into());
    }

    /// The endpoints, by name.
    pub fn endpoints(&self) -> impl Iterator<Item = &Arc<Endpoint>> + Clone {
        self.endpoints.values()
    }

    /// One endpoint.
    pub fn endpoint(&self, name: &str) -> Option<&Arc<Endpoint>> {
        self.endpoints.get(name)
    }

    /// Each source that some endpoint needs, once.
    pub fn sources(&self) -> Vec<Source> {
        let all = self.endpoints().flat_map(|endpoint| &endpoint.sources);
        let by_id: BTreeMap<_, _> = all.map(|source| (&source.id, source)).collect();
        by_id.into_values().cloned().collect()
    }

    /// What a source said, if it has been read.
    pub fn catalogue(&self, source: &Source) -> Option<&Catalogue> {
        self.catalogues.get(&source.id).map(|catalogue| &**catalogue)
    }

    /// The endpoint for a call, among those that are `usable`: the one named, the only one, or the
    /// only one that lists the model. A tie goes to the only one of the `native` kind.
    pub fn choose(
        &self,
        named: Option<&str>,
        model: Option<&str>,
        native: Option<EndpointKind>,
        usable: impl Fn(&Endpoint) -> bool,
    ) -> Result<&Arc<Endpoint>, NoEndpoint> {
        if let Some(name) = named {
            let endpoint = self.endpoint(name).ok_or(NoEndpoint::UnknownEndpoint)?;
            return usable(endpoint).then_some(endpoint).ok_or(NoEndpoint::NoEndpoint);
        }
        let preferences: [&dyn Fn(&Endpoint) -> bool; 3] = [
            &|endpoint| {
                let (own, listed) = (endpoint.settings.model.as_deref(), &endpoint.settings.models);
                model.map_or(own.is_some(), |name| own == Some(name) || listed.contains_key(name))
            },
            &|endpoint| model.is_some_and(|name| self.said(endpoint, name).next().is_some()),
            &|endpoint| Some(endpoint.kind) == native,
        ];
        let mut left: Vec<_> = self.endpoints().filter(|endpoint| usable(endpoint)).collect();
        for prefers in preferences {
            if left.len() > 1 && left.iter().any(|endpoint| prefers(endpoint)) {
                left.retain(|endpoint| prefers(endpoint));
            }
        }
        match left[..] {
            [] => Err(NoEndpoint::NoEndpoint),
            [only] => Ok(only),
            _ => Err(NoEndpoint::EndpointRequired),
        }
    }

    /// All that is known of a model: the operator's word, then the catalogues', then the admins'.
    pub fn model(&self, endpoint: &Endpoint, name: Label, policy: &Policy) -> Model {
        let mut model = Model::unknown(name.clone());
        if let Some(facts) = find(&endpoint.settings.models, endpoint.kind, &name) {
            model.learn(Origin::Settings, facts);
        }
        self.said(endpoint, &name).for_each(|(origin, facts)| model.learn(origin, facts));
        if let Some(facts) = policy.declared(&endpoint.name).and_then(|models| models.get(&name)) {
            model.learn(Origin::Admin, facts);
        }
        model
    }

    /// The models that the settings name for an endpoint.
    pub fn configured(endpoint: &Endpoint) -> BTreeSet<&Label> {
        endpoint.settings.model.iter().chain(endpoint.settings.models.keys()).collect()
    }

    /// The models that an endpoint's catalogues list.
    pub fn catalogued<'a>(&'a self, endpoint: &'a Endpoint) -> impl Iterator<Item = &'a Label> {
        endpoint.sources.iter().filter_map(|source| self.catalogue(source)).flat_map(BTreeMap::keys)
    }

    fn said<'a>(
        &'a self,
        endpoint: &'a Endpoint,
        name: &'a str,
    ) -> impl Iterator<Item = (Origin, &'a Facts)> {
        endpoint.sources.iter().filter_map(move |source| {
            Some((source.origin(), find(self.catalogue(source)?, endpoint.kind, name)?))
        })
    }
}

fn find<'a>(models: &'a Catalogue, kind: EndpointKind, name: &str) -> Option<&'a Facts> {
    models.get(name).or_else(|| match (kind, name.rsplit_once(':')) {
        // Suffixes such as `:nitro` only steer the routing.
        (EndpointKind::OpenRouter, Some((base, _)))
        | (EndpointKind::Ollama, Some((base, "latest"))) => models.get(base),
        (EndpointKind::Ollama, None) => models.get(&*format!("{name}:latest")),
        _ => None,
    })
}
