//! What a call used, and what that costs.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::money::MILLION;
use crate::{Money, Rate, Verb};

/// What a call used. No token is in two members, whatever the provider's own format does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = CallUsage))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Usage {
    /// Fresh input.
    pub input_tokens: u32,
    /// Output, reasoning included.
    pub output_tokens: u32,
    /// Input read from the provider's prompt cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_read_tokens: u32,
    /// Input written to that cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u32,
    /// Input written to that cache for an hour.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write_1h_tokens: u32,
    /// Audio heard.
    #[serde(skip_serializing_if = "is_zero")]
    pub audio_input_tokens: u32,
    /// Audio made in a chat.
    #[serde(skip_serializing_if = "is_zero")]
    pub audio_output_tokens: u32,
    /// Characters read aloud.
    #[serde(skip_serializing_if = "is_zero")]
    pub characters: u32,
    /// Images made.
    #[serde(skip_serializing_if = "is_zero")]
    pub images: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

impl Usage {
    /// Every token that went in.
    pub fn all_input(&self) -> u64 {
        let cached = [self.cache_read_tokens, self.cache_write_tokens, self.cache_write_1h_tokens];
        cached.into_iter().chain([self.input_tokens, self.audio_input_tokens]).map(u64::from).sum()
    }

    /// Every token that came out.
    pub fn all_output(&self) -> u64 {
        u64::from(self.output_tokens) + u64::from(self.audio_output_tokens)
    }

    /// Every token, which is what a limit in tokens counts.
    pub fn total_tokens(&self) -> u64 {
        self.all_input() + self.all_output()
    }

    /// What is left of it without an advisor's `share`.
    pub(crate) fn without(self, share: &Self) -> Self {
        let rest = |count: fn(&Self) -> u32| count(&self).saturating_sub(count(share));
        Self {
            input_tokens: rest(|usage| usage.input_tokens),
            output_tokens: rest(|usage| usage.output_tokens),
            cache_read_tokens: rest(|usage| usage.cache_read_tokens),
            cache_write_tokens: rest(|usage| usage.cache_write_tokens),
            cache_write_1h_tokens: rest(|usage| usage.cache_write_1h_tokens),
            ..self
        }
    }
}

/// A model's prices, in dollars for a million unless said otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Price {
    /// Fresh input tokens.
    pub input: Option<Rate>,
    /// Output tokens.
    pub output: Option<Rate>,
    /// Tokens read from the cache; as `input` unless given.
    pub cache_read: Option<Rate>,
    /// Tokens written to the cache; as `input` unless given.
    pub cache_write: Option<Rate>,
    /// Tokens written to the cache for an hour; as `cache_write` unless given.
    pub cache_write_1h: Option<Rate>,
    /// Audio tokens heard; as `input` unless given.
    pub audio_input: Option<Rate>,
    /// Audio tokens made; as `output` unless given.
    pub audio_output: Option<Rate>,
    /// Characters read aloud.
    pub characters: Option<Rate>,
    /// Dollars for each image made.
    pub image: Option<Rate>,
    /// Dollars for each call.
    pub request: Option<Rate>,
    /// Other prices for calls with long inputs.
    pub tiers: Vec<Tier>,
}

/// The prices of a whole call whose input is over a size. What it leaves out stays as it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Tier {
    /// The most input tokens that the tier below allows.
    pub above: u64,
    /// The prices from there on.
    #[cfg_attr(feature = "openapi", schema(no_recursion))]
    pub price: Price,
}

impl Price {
    /// Whether it prices all that `verb` is billed for. A price that does not is no price.
    pub fn covers(&self, verb: Verb) -> bool {
        let by_tokens = self.input.is_some() && self.output.is_some();
        match verb {
            Verb::Embed => self.input.is_some(),
            // The audio comes with no count of tokens.
            Verb::Speak => self.characters.is_some(),
            _ => by_tokens || (verb.makes_images() && self.image.is_some()),
        }
    }

    /// The cost of one call, rounded up once.
    pub fn cost(&self, usage: &Usage) -> Money {
        Money::at_least(self.millionths(usage))
    }

    /// The same, not yet rounded.
    pub(crate) fn millionths(&self, usage: &Usage) -> Decimal {
        let tiers = self.tiers.iter().filter(|tier| usage.all_input() > tier.above);
        let tier = tiers.max_by_key(|tier| tier.above).map(|tier| &tier.price);
        let rate = |pick: fn(&Self) -> Option<Rate>| tier.and_then(pick).or(pick(self));
        let (input, output) = (rate(|price| price.input), rate(|price| price.output));
        let cache_write = rate(|price| price.cache_write).or(input);

        let by_the_million = [
            (usage.input_tokens, input),
            (usage.output_tokens, output),
            (usage.cache_read_tokens, rate(|price| price.cache_read).or(input)),
            (usage.cache_write_tokens, cache_write),
            (usage.cache_write_1h_tokens, rate(|price| price.cache_write_1h).or(cache_write)),
            (usage.audio_input_tokens, rate(|price| price.audio_input).or(input)),
            (usage.audio_output_tokens, rate(|price| price.audio_output).or(output)),
            (usage.characters, self.characters),
        ];
        let by_the_piece = [(usage.images, self.image), (1, self.request)];
        sum(&by_the_million) + sum(&by_the_piece) * MILLION
    }

    /// The most that a call can cost if it uses `usage`: its input may all go into the cache.
    pub fn most_cost(&self, usage: &Usage) -> Money {
        let cached = Usage { input_tokens: 0, cache_write_1h_tokens: usage.input_tokens, ..*usage };
        self.cost(usage).max(self.cost(&cached))
    }
}

fn sum(lines: &[(u32, Option<Rate>)]) -> Decimal {
    let charged = lines.iter().filter(|(count, _)| *count > 0);
    charged.filter_map(|&(count, rate)| Some(rate?.0 * Decimal::from(count))).sum()
}
