//! The Prometheus metrics. Labels are fixed words, never anything that a caller sent.

use std::borrow::Cow;

use doorward_guard::{BudgetScope, Note};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

pub(crate) const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels<const N: usize> = [(&'static str, &'static str); N];

#[derive(Default)]
pub(crate) struct Metrics {
    registry: Registry,
    calls: Family<Labels<2>, Counter>,
    judge_tokens: Family<Labels<1>, Counter>,
    queue: Gauge,
    forwarded: Counter,
    stopped: Family<Labels<1>, Counter>,
    parts: Family<[(&'static str, Cow<'static, str>); 2], Counter>,
    budget_warnings: Family<Labels<1>, Counter>,
    holds: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self { registry: Registry::with_prefix("doorward"), ..Self::default() };
        let input = metrics.registry.sub_registry_with_prefix("model_input");
        input.register("calls", "Calls answered with a verdict", metrics.calls.clone());
        input.register("judge_tokens", "Tokens that the judge read", metrics.judge_tokens.clone());
        input.register("queue", "Calls in progress or waiting", metrics.queue.clone());
        let gateway = metrics.registry.sub_registry_with_prefix("gateway");
        gateway.register(
            "forwarded",
            "Calls that got the provider's answer",
            metrics.forwarded.clone(),
        );
        gateway.register("stopped", "Calls that got an error of ours", metrics.stopped.clone());
        gateway.register("parts", "Parts of calls that met the scan", metrics.parts.clone());
        let guard = metrics.registry.sub_registry_with_prefix("guard");
        guard.register(
            "budget_warnings",
            "Budgets nearly used up",
            metrics.budget_warnings.clone(),
        );
        guard.register("holds", "Calls that hold room", metrics.holds.clone());
        metrics
    }

    pub fn count_gateway_call(&self, stopped_for: Option<&'static str>) {
        match stopped_for {
            Some(reason) => self.stopped.get_or_create(&[("reason", reason)]).inc(),
            None => self.forwarded.inc(),
        };
    }

    pub fn count_parts(&self, Note { part, verdict, count }: &Note) {
        let labels = [("part", part.clone()), ("verdict", verdict.clone())];
        self.parts.get_or_create(&labels).inc_by((*count).into());
    }

    pub fn count_budget_warnings(&self, scopes: &[BudgetScope]) {
        for scope in scopes {
            self.budget_warnings.get_or_create(&[("scope", scope.into())]).inc();
        }
    }

    pub fn count_call(&self, op: &'static str, verdict: &'static str, judge_tokens: u64) {
        self.calls.get_or_create(&[("op", op), ("verdict", verdict)]).inc();
        self.judge_tokens.get_or_create(&[("op", op)]).inc_by(judge_tokens);
    }

    pub fn render(&self, queue_length: usize, holds: usize) -> Result<String, std::fmt::Error> {
        self.queue.set(queue_length as i64);
        self.holds.set(holds as i64);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)?;
        Ok(text)
    }
}
