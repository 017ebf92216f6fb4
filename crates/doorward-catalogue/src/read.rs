//! Each catalogue's entries as [`Facts`]. A list that is there answers yes or no; whatever is
//! missing or out of shape stays unknown.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use doorward_guard::{Facts, Need, Price, Rate, Tier};
use serde_json::Value;
use url::Url;

use crate::Catalogue;

/// Providers with an SDK of their own have no address at models.dev.
const PROVIDERS_BY_HOST: [(&str, &str); 8] = [
    ("api.openai.com", "openai"),
    ("api.anthropic.com", "anthropic"),
    ("api.mistral.ai", "mistral"),
    ("api.groq.com", "groq"),
    ("api.x.ai", "xai"),
    ("api.cerebras.ai", "cerebras"),
    ("api.together.xyz", "togetherai"),
    ("generativelanguage.googleapis.com", "google"),
];

/// The entries under `data`.
pub(crate) fn listed(page: &Value, read: fn(&Value) -> Facts) -> Catalogue {
    let entries = items(&page["data"]);
    entries.filter_map(|entry| Some((entry["id"].as_str()?.parse().ok()?, read(entry)))).collect()
}

pub(crate) fn openrouter(entry: &Value) -> Facts {
    let architecture = &entry["architecture"];
    let sides = architecture["modality"].as_str().and_then(|modality| modality.split_once("->"));
    let within = |side: Option<&str>, word| side.map(|side| side.split('+').any(|one| one == word));
    let takes =
        |word| has(&architecture["input_modalities"], word).or(within(sides.map(|s| s.0), word));
    let makes =
        |word| has(&architecture["output_modalities"], word).or(within(sides.map(|s| s.1), word));
    let parameters = &entry["supported_parameters"];
    let schema = has(parameters, "structured_outputs");
    Facts {
        capabilities: known([
            (Need::Vision, takes("image")),
            (Need::FileInput, takes("file")),
            (Need::AudioInput, takes("audio")),
            (Need::ImageOutput, makes("image")),
            (Need::Tools, has(parameters, "tools")),
            (Need::JsonSchema, schema),
            (Need::Json, schema.max(has(parameters, "response_format"))),
        ]),
        price: openrouter_price(&entry["pricing"]).map(Into::into),
        max_output_tokens: count(&entry["top_provider"]["max_completion_tokens"]),
        parameters: parameters.is_array().then(|| {
            let names = items(parameters).filter_map(Value::as_str).map(String::from);
            names.collect::<std::collections::BTreeSet<_>>().into()
        }),
    }
}

/// Its prices are strings, for one token. A router's are `-1`, which is no price.
fn openrouter_price(pricing: &Value) -> Option<Price> {
    let rates = |pricing: &Value| {
        let rate = |name: &str| Rate::per_million_of(pricing[name].as_str()?).ok();
        Price {
            input: rate("prompt"),
            output: rate("completion"),
            cache_read: rate("input_cache_read"),
            cache_write: rate("input_cache_write"),
            cache_write_1h: rate("input_cache_write_1h"),
            audio_input: rate("audio"),
            request: pricing["request"].as_str().and_then(|dollars| dollars.parse().ok()),
            ..Price::default()
        }
    };
    let is_by_size =
        |change: &&Value| change["utc_start"].is_null() && change["utc_days"].is_null();
    let tiers = items(&pricing["overrides"]).filter(is_by_size).filter_map(|change| {
        Some(Tier { above: change["min_prompt_tokens"].as_u64()?, price: rates(change) })
    });
    Some(Price { tiers: tiers.collect(), ..rates(pricing) }).filter(|price| price.input.is_some())
}

pub(crate) fn anthropic(entry: &Value) -> Facts {
    let supports = |name: &str| entry["capabilities"][name]["supported"].as_bool();
    Facts {
        capabilities: known([
            (Need::Vision, supports("image_input")),
            (Need::FileInput, supports("pdf_input")),
            (Need::ImageOutput, Some(false)),
            (Need::Tools, Some(true)),
            (Need::JsonSchema, supports("structured_outputs")),
            // Its only format option is a schema.
            (Need::Json, supports("structured_outputs")),
        ]),
        max_output_tokens: count(&entry["max_tokens"]),
        ..Facts::default()
    }
}

pub(crate) fn deepseek(entry: &Value) -> Facts {
    let capabilities = known([
        (Need::Vision, has(&entry["input_modalities"], "image")),
        (Need::FileInput, has(&entry["input_modalities"], "file").filter(|&has| has)),
        (Need::ImageOutput, has(&entry["output_modalities"], "image")),
    ]);
    Facts { capabilities, ..Facts::default() }
}

pub(crate) fn mistral(entry: &Value) -> Facts {
    let can = |name: &str| entry["capabilities"][name].as_bool();
    let capabilities =
        known([(Need::Vision, can("vision")), (Need::Tools, can("function_calling"))]);
    Facts { capabilities, ..Facts::default() }
}

pub(crate) fn ollama(shown: &Value) -> Facts {
    let can = |word| has(&shown["capabilities"], word);
    let capabilities = known([
        (Need::Vision, can("vision")),
        (Need::AudioInput, can("audio")),
        (Need::ImageOutput, can("image")),
        (Need::Tools, can("tools")),
    ]);
    Facts { capabilities, ..Facts::default() }
}

/// The models of the provider whose id or host is `wanted`. A host that several providers share
/// has several price lists, and none is guessed at.
pub(crate) fn models_dev(all: &Value, wanted: &str) -> Catalogue {
    let id = PROVIDERS_BY_HOST.iter().find(|(host, _)| *host == wanted).map_or(wanted, |row| row.1);
    let by_host = || {
        let is_there = |provider: &&Value| {
            let address = provider["api"].as_str().and_then(|api| Url::parse(api).ok());
            address.is_some_and(|address| address.host_str() == Some(wanted))
        };
        let mut found = all.as_object()?.values().filter(is_there);
        found.next().filter(|_| found.next().is_none())
    };
    let models = all.get(id).or_else(by_host).and_then(|provider| provider["models"].as_object());
    let read =
        |(name, entry): (&String, _)| Some((name.parse().ok()?, models_dev_entry(entry, id)));
    models.into_iter().flatten().filter_map(read).collect()
}

fn models_dev_entry(entry: &Value, provider: &str) -> Facts {
    let rates = |cost: &Value| {
        let rate = |name: &str| Rate::try_from(cost[name].as_f64()?).ok();
        Price {
            input: rate("input"),
            output: rate("output"),
            cache_read: rate("cache_read"),
            cache_write: rate("cache_write"),
            // It lists only the five-minute cache. Anthropic's hour costs twice the input.
            cache_write_1h: rate("input")
                .filter(|_| provider == "anthropic")
                .and_then(|rate| rate.times(2).ok()),
            audio_input: rate("input_audio"),
            audio_output: rate("output_audio"),
            ..Price::default()
        }
    };
    let (cost, modalities) = (&entry["cost"], &entry["modalities"]);
    let tiers = items(&cost["tiers"]).filter_map(|tier| {
        Some(Tier { above: tier["tier"]["size"].as_u64()?, price: rates(tier) })
    });
    let price = Price { tiers: tiers.collect(), ..rates(cost) };
    Facts {
        capabilities: known([
            (Need::Vision, has(&modalities["input"], "image")),
            (Need::FileInput, has(&modalities["input"], "pdf")),
            (Need::AudioInput, has(&modalities["input"], "audio")),
            (Need::ImageOutput, has(&modalities["output"], "image")),
            (Need::Tools, entry["tool_call"].as_bool()),
            (Need::JsonSchema, entry["structured_output"].as_bool()),
        ]),
        price: price.input.is_some().then(|| price.into()),
        max_output_tokens: count(&entry["limit"]["output"]),
        parameters: None,
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn has(list: &Value, word: &str) -> Option<bool> {
    list.as_array().map(|list| list.iter().any(|item| item == word))
}

fn count(number: &Value) -> Option<NonZeroU32> {
    NonZeroU32::new(number.as_u64()?.try_into().ok()?)
}

fn known<const N: usize>(answers: [(Need, Option<bool>); N]) -> BTreeMap<Need, bool> {
    answers.into_iter().filter_map(|(need, able)| Some((need, able?))).collect()
}
