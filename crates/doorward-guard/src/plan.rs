//! The checks that need no counters: the task, blocks, fitness and the price.

use std::num::NonZeroU32;

use jiff::Timestamp;

use crate::{
    Account, Calendar, Cap, Fitness, Hold, Label, Model, Need, Needs, Policy, Refusal, Tally,
    Tariff, Unit, Usage, Verb,
};

/// The most answers that one call may ask for, as at OpenAI.
pub const MOST_ANSWERS: u32 = 128;
/// The longest answer that is held for at a model whose own maximum is unknown.
const MOST_OUTPUT_TOKENS: NonZeroU32 = NonZeroU32::new(1_000_000).unwrap();

/// A call that has yet to be made.
#[derive(Clone, Debug)]
pub struct Call<'a> {
    /// What it asks for.
    pub verb: Verb,
    /// Where it goes.
    pub endpoint: Label,
    /// The model that will be sent, and then any others that may answer in its place.
    pub models: &'a [Model],
    /// The task that it names.
    pub task: Option<Label>,
    /// The person that it is for.
    pub user: Option<Label>,
    /// What its messages and options show that it needs.
    pub shown: Needs,
    /// The most that it may take in. Its output tokens are not read.
    pub input: Usage,
    /// Its own cap on each answer.
    pub max_output_tokens: Option<NonZeroU32>,
    /// How many answers it asks for.
    pub answers: u32,
    /// Something that it asks for, which is billed and is in no price.
    pub unpriced_extra: Option<&'static str>,
    /// Whether it carries a valid admission.
    pub is_admitted: bool,
}

impl<'a> Call<'a> {
    /// A call that says nothing else.
    pub fn new(verb: Verb, endpoint: Label, models: &'a [Model]) -> Self {
        Self {
            verb,
            endpoint,
            models,
            task: None,
            user: None,
            shown: Needs::default(),
            input: Usage::default(),
            max_output_tokens: None,
            answers: 1,
            unpriced_extra: None,
            is_admitted: false,
        }
    }
}

/// A call that may be made if its caps have room.
#[derive(Clone, Debug)]
pub struct Plan {
    /// What the task declares and the call shows.
    pub needs: Needs,
    /// The soft needs that the model is known to lack.
    pub warnings: Needs,
    /// The limits and then the budgets that must have room.
    pub caps: Vec<Cap>,
    /// What to keep for it meanwhile.
    pub hold: Hold,
    /// What it will be charged by.
    pub tariff: Tariff,
}

impl Policy {
    /// Runs the checks that come before the counters, and says which caps apply.
    pub fn plan(&self, call: &Call<'_>, now: Timestamp) -> Result<Plan, Refusal> {
        let at = self.calendar(now);
        let (key, user) = (self.task_of(call.task.as_ref())?, call.user.as_ref());
        let mut caps = self.entry_checks(key.as_ref(), user, call.is_admitted, &at)?;
        let limit_count = caps.len();
        caps.extend(self.budget(Some(&call.endpoint), user));
        let is_free = call.verb == Verb::CountTokens;
        if is_free {
            caps.clear();
        }

        let declared = key.as_ref().and_then(|key| self.task(key)).map(|task| task.needs);
        let needs = call.verb.needs(call.shown).and(declared.unwrap_or_default());
        self.check_fitness(call.models, needs)?;
        let most = Usage { output_tokens: self.most_output(call), ..call.input };
        let tariff = Tariff::new(call.models, call.verb, most);
        // An admitted call skips the task's limits but is counted in them, so it needs a price too.
        if caps.iter().any(|cap| cap.unit == Unit::Money) {
            if let Some(model) = tariff.unpriced() {
                let (endpoint, model) = (call.endpoint.clone(), model.clone());
                return Err(Refusal::ModelUnpriced { endpoint, model, verb: call.verb });
            }
            if let Some(extra) = call.unpriced_extra {
                return Err(Refusal::ExtraUnpriced { endpoint: call.endpoint.clone(), extra });
            }
        }
        if call.is_admitted {
            caps.drain(..limit_count.min(caps.len()));
        }

        let tally = Tally { money: tariff.most_cost(), requests: 1, tokens: most.total_tokens() };
        let hold = Hold {
            accounts: Account::all_of(Some(&call.endpoint), key.as_ref(), user).collect(),
            tally: if is_free { Tally::default() } else { tally },
            at,
        };
        let lacks_json = call.models.iter().any(|model| model.lacks(Need::Json));
        let warnings = needs.iter().filter(|&need| need == Need::Json && lacks_json).collect();
        Ok(Plan { needs, warnings, caps, hold, tariff })
    }

    /// Checks that the person is named if they must be, and not blocked. Gives the task's limits.
    pub(crate) fn entry_checks(
        &self,
        task: Option<&Label>,
        user: Option<&Label>,
        is_admitted: bool,
        at: &Calendar,
    ) -> Result<Vec<Cap>, Refusal> {
        let Some(task) = task else { return Ok(Vec::new()) };
        match user.map(|user| self.blocking_group(task, user)) {
            None if self.needs_user(task) => Err(Refusal::UserRequired),
            Some(Some(group)) if !is_admitted => Err(Refusal::TaskBlocked { group: group.clone() }),
            _ => Ok(self.limits(task, user, at)),
        }
    }

    fn check_fitness(&self, models: &[Model], needs: Needs) -> Result<(), Refusal> {
        models.iter().try_for_each(|model| match model.fitness(needs) {
            Fitness::No(missing) => Err(Refusal::ModelUnfit { model: model.name.clone(), missing }),
            Fitness::Unknown(unclear) if self.verified_only() => {
                Err(Refusal::ModelUnverified { model: model.name.clone(), unclear })
            }
            _ => Ok(()),
        })
    }

    fn most_output(&self, call: &Call<'_>) -> u32 {
        if matches!(call.verb, Verb::Embed | Verb::Speak | Verb::CountTokens) {
            return 0;
        }
        let usual = self.rules().guard.default_output_tokens;
        let caps = call.models.iter().map(|model| match call.max_output_tokens {
            // Holding more than the model can write would only keep other calls waiting.
            Some(own) => own.min(model.max_output_tokens.unwrap_or(MOST_OUTPUT_TOKENS)),
            None => model.max_output_tokens.unwrap_or(usual),
        });
        let each = caps.max().or(call.max_output_tokens).unwrap_or(usual);
        each.get().saturating_mul(call.answers.max(1))
    }
}
