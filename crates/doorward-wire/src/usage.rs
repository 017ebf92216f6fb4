//! The providers' `usage` objects, whose counts overlap in different ways.

use doorward_guard::{Advice, Money, Rate, Usage};
use serde::Deserialize;

use crate::Dialect;
use crate::request::clamped;

/// Every vendor's members together.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Reported {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
    input_tokens_details: Option<Details>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<Details>,
    iterations: Option<Vec<Reported>>,
    r#type: Option<String>,
    model: Option<String>,
    cost: Option<serde_json::Value>,
    cost_details: Option<CostDetails>,
    is_byok: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
struct Details {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    audio_tokens: Option<u64>,
    ephemeral_1h_input_tokens: Option<u64>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
struct CostDetails {
    upstream_inference_cost: Option<f64>,
}

impl Reported {
    /// Takes in a later report. Anthropic's are cumulative and may be partial, so a count is
    /// overwritten, never added to.
    pub fn update(&mut self, later: Self) {
        *self = Self {
            input_tokens: later.input_tokens.or(self.input_tokens),
            output_tokens: later.output_tokens.or(self.output_tokens),
            cache_read_input_tokens: later.cache_read_input_tokens.or(self.cache_read_input_tokens),
            cache_creation_input_tokens: (later.cache_creation_input_tokens)
                .or(self.cache_creation_input_tokens),
            cache_creation: later.cache_creation.or(self.cache_creation),
            ..later
        };
    }

    /// The counts, with no token in two of them. There are none if the input was not reported.
    pub fn usage(&self, dialect: Dialect) -> Option<Usage> {
        match dialect {
            Dialect::OpenAi => self.by_parts(),
            Dialect::Anthropic => self.input_tokens.map(|_| self.by_sums()),
        }
    }

    /// The advisors' shares of those counts.
    pub fn advice(&self) -> Vec<Advice> {
        let steps = self.iterations.iter().flatten();
        let steps = steps.filter(|step| step.r#type.as_deref() == Some("advisor_message"));
        steps.map(|step| Advice { model: step.model.clone(), usage: step.by_sums() }).collect()
    }

    /// What OpenRouter charged. With one's own key that is only its fee, and the rest is apart.
    pub fn cost(&self) -> Option<Money> {
        let own = Rate::try_from(self.cost.as_ref()?.as_f64()?).ok()?;
        let upstream = match self.is_byok {
            Some(true) => Rate::try_from(self.cost_details?.upstream_inference_cost?).ok()?,
            _ => Rate::default(),
        };
        Some(own.plus(upstream).into())
    }

    /// OpenAI's details are parts of its totals.
    fn by_parts(&self) -> Option<Usage> {
        let mut input = self.prompt_tokens.or(self.input_tokens).or(self.total_tokens)?;
        // Some compatible providers count reasoning only in the total.
        let unlisted = self.total_tokens.unwrap_or(0).saturating_sub(input);
        let mut output = self.completion_tokens.or(self.output_tokens).unwrap_or(0).max(unlisted);
        let take = |whole: &mut u64, part: Option<u64>| {
            let part = part.unwrap_or(0).min(*whole);
            *whole -= part;
            clamped(part)
        };
        let heard = self.prompt_tokens_details.or(self.input_tokens_details).unwrap_or_default();
        let said = self.completion_tokens_details.unwrap_or_default();
        Some(Usage {
            cache_read_tokens: take(&mut input, heard.cached_tokens),
            cache_write_tokens: take(&mut input, heard.cache_write_tokens),
            audio_input_tokens: take(&mut input, heard.audio_tokens),
            audio_output_tokens: take(&mut output, said.audio_tokens),
            input_tokens: clamped(input),
            output_tokens: clamped(output),
            ..Usage::default()
        })
    }

    /// Anthropic's counts lie side by side, and leave out compactions and advisors.
    fn by_sums(&self) -> Usage {
        let is_apart =
            |step: &&Self| matches!(step.r#type.as_deref(), Some("compaction" | "advisor_message"));
        let sum = |count: fn(&Self) -> Option<u64>| {
            let all = self.iterations.iter().flatten().filter(is_apart).chain([self]);
            clamped(all.filter_map(count).fold(0, u64::saturating_add))
        };
        let written = sum(|step| step.cache_creation_input_tokens);
        let for_an_hour = sum(|step| step.cache_creation?.ephemeral_1h_input_tokens);
        Usage {
            input_tokens: sum(|step| step.input_tokens),
            output_tokens: sum(|step| step.output_tokens),
            cache_read_tokens: sum(|step| step.cache_read_input_tokens),
            cache_write_tokens: written.saturating_sub(for_an_hour),
            cache_write_1h_tokens: for_an_hour,
            ..Usage::default()
        }
    }
}
