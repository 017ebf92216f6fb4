//! Norms that need no content. Breaking one is signalled, and never stops a call.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Entry, Event, Happening, Period, Policy, Task, Verb};

/// A norm that a task may state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = AnomalyRule))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Rule {
    /// `sources`.
    Source,
    /// `max_tokens_per_call`.
    TokensPerCall,
    /// `max_calls_per_hour`.
    CallsPerHour,
}

impl Policy {
    /// The norms that a row breaks by itself.
    pub fn anomalies(&self, entry: &Entry) -> Vec<Event> {
        let Some(task) = self.task_with_norms(entry) else { return Vec::new() };
        let is_listed = |source: &str| {
            let mut rests = task.sources.iter().filter_map(|listed| source.strip_prefix(&**listed));
            rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let mut events = Vec::new();
        if !task.sources.is_empty() && !entry.source.as_deref().is_some_and(is_listed) {
            events.push(self.anomaly(
                entry,
                Rule::Source,
                json!(entry.source),
                json!(task.sources),
            ));
        }
        let tokens = entry.usage.total_tokens();
        if let Some(most) = task.max_tokens_per_call.filter(|&most| tokens > most) {
            events.push(self.anomaly(entry, Rule::TokensPerCall, tokens.into(), most.into()));
        }
        events
    }

    /// The most calls that the row's person normally makes in an hour, if its task says.
    pub fn hourly_norm(&self, entry: &Entry) -> Option<u32> {
        self.task_with_norms(entry)?.max_calls_per_hour.filter(|_| entry.user.is_some())
    }

    /// The anomaly, if the row's person made too many `calls` in the hour that ends with it.
    pub fn hourly_anomaly(&self, entry: &Entry, calls: u64) -> Option<Event> {
        let most = self.hourly_norm(entry).filter(|&most| calls > most.into())?;
        Some(self.anomaly(entry, Rule::CallsPerHour, calls.into(), most.into()))
    }

    fn task_with_norms(&self, entry: &Entry) -> Option<&Task> {
        let is_call = !entry.refused && entry.verb != Verb::CountTokens;
        self.task(entry.task.as_ref().filter(|_| is_call)?)
    }

    fn anomaly(&self, entry: &Entry, rule: Rule, value: Value, limit: Value) -> Event {
        let date = self.calendar(entry.at).key(Period::Day);
        let event = Event {
            task: entry.task.clone(),
            user: entry.user.clone(),
            request_id: Some(entry.id),
            ..Event::new(Happening::Anomaly { rule, value, limit }, entry.at)
        };
        event.once_per(&[
            entry.task.as_deref(),
            entry.user.as_deref(),
            Some(rule.into()),
            Some(&date),
        ])
    }
}
