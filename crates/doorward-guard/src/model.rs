//! What is known of a model, who says so, and whether it fits a call.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::{Label, Need, Needs, Price};

/// What one source says of a model. Whatever it leaves out is unknown, never a no.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Facts {
    /// What it can and cannot do.
    pub capabilities: BTreeMap<Need, bool>,
    /// What it costs.
    pub price: Option<Arc<Price>>,
    /// The longest answer that it gives.
    pub max_output_tokens: Option<NonZeroU32>,
    /// The request parameters that it takes, by OpenRouter's names.
    pub parameters: Option<Arc<BTreeSet<String>>>,
}

/// Who said something of a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Origin {
    /// The operator, in the settings file.
    Settings,
    /// The provider's own catalogue.
    Provider,
    /// The catalogue at models.dev.
    ModelsDev,
    /// An admin, through the API.
    Admin,
}

/// A known answer to "can it?".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Ability {
    /// Yes or no.
    pub able: bool,
    /// Who says so.
    pub origin: Origin,
}

/// All that is known of a model.
#[derive(Clone, Debug)]
pub struct Model {
    /// Its name, as it is sent.
    pub name: Label,
    /// Its price, and who gave it.
    pub price: Option<(Arc<Price>, Origin)>,
    /// The longest answer that it gives.
    pub max_output_tokens: Option<NonZeroU32>,
    /// The request parameters that it takes.
    pub parameters: Option<Arc<BTreeSet<String>>>,
    abilities: [Option<Ability>; Need::VARIANTS.len()],
}

/// Whether a model meets some hard needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "fits", content = "needs", rename_all = "snake_case")]
pub enum Fitness {
    /// It meets them all.
    Yes,
    /// It is known to lack these.
    No(Needs),
    /// It lacks none, but nobody knows about these.
    Unknown(Needs),
}

impl Model {
    /// A model that no source lists.
    pub fn unknown(name: Label) -> Self {
        let abilities = Default::default();
        Self { name, price: None, max_output_tokens: None, parameters: None, abilities }
    }

    /// Fills in what is still unknown. So the source that is heard first wins.
    pub fn learn(&mut self, origin: Origin, facts: &Facts) {
        for (&need, &able) in &facts.capabilities {
            self.abilities[need as usize].get_or_insert(Ability { able, origin });
        }
        if let Some(schema @ Ability { able: true, .. }) = self.ability(Need::JsonSchema) {
            self.abilities[Need::Json as usize].get_or_insert(schema);
        }
        self.price = self.price.take().or_else(|| Some((facts.price.clone()?, origin)));
        self.max_output_tokens = self.max_output_tokens.or(facts.max_output_tokens);
        self.parameters = self.parameters.take().or_else(|| facts.parameters.clone());
    }

    /// Whether it can meet `need`, if anyone knows.
    pub fn ability(&self, need: Need) -> Option<Ability> {
        self.abilities[need as usize]
    }

    /// Whether it is known to lack `need`.
    pub fn lacks(&self, need: Need) -> bool {
        self.ability(need).is_some_and(|ability| !ability.able)
    }

    /// Whether it meets the hard ones among `needs`.
    pub fn fitness(&self, needs: Needs) -> Fitness {
        let hard = || needs.iter().filter(|&need| need != Need::Json);
        let missing: Needs = hard().filter(|&need| self.lacks(need)).collect();
        let unclear: Needs = hard().filter(|&need| self.ability(need).is_none()).collect();
        match (missing.is_empty(), unclear.is_empty()) {
            (false, _) => Fitness::No(missing),
            (true, false) => Fitness::Unknown(unclear),
            (true, true) => Fitness::Yes,
        }
    }

    /// Whether OpenRouter must be told to use only providers that take every parameter sent.
    /// Otherwise it may pick one that ignores the tools or the schema.
    pub fn requires_parameters(&self, needs: Needs) -> bool {
        self.parameters.is_some()
            && (needs.contains(Need::Tools) || needs.contains(Need::JsonSchema))
    }

    /// When parameters are required, the name under which `option` is left out, if it must be.
    pub fn strips(&self, option: &str) -> Option<&'static str> {
        const OPTIONAL: [&str; 10] = [
            "temperature",
            "top_p",
            "top_k",
            "frequency_penalty",
            "presence_penalty",
            "repetition_penalty",
            "stop",
            "seed",
            "tool_choice",
            "parallel_tool_calls",
        ];
        let name = match option {
            "reasoning" | "reasoning_effort" | "include_reasoning" => "reasoning",
            _ => OPTIONAL.into_iter().find(|&name| name == option)?,
        };
        let listed = self.parameters.as_ref()?;
        (!listed.contains(name) && !listed.contains(option)).then_some(name)
    }
}
