//! The Prometheus metrics. Labels are fixed words, never anything that a caller sent.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

pub(crate) const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(crate) struct Metrics {
    registry: Registry,
    calls: Family<Labels<2>, Counter>,
    judge_tokens: Family<Labels<1>, Counter>,
    queue: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let (calls, judge_tokens, queue) = (Family::default(), Family::default(), Gauge::default());
        let mut registry = Registry::with_prefix("doorward_model_input");
        registry.register("calls", "Calls answered with a verdict", calls.clone());
        registry.register("judge_tokens", "Tokens that the judge read", judge_tokens.clone());
        registry.register("queue", "Calls in progress or waiting", queue.clone());
        Self { registry, calls, judge_tokens, queue }
    }

    pub fn count_call(&self, op: &'static str, verdict: &'static str, judge_tokens: u64) {
        self.calls.get_or_create(&[("op", op), ("verdict", verdict)]).inc();
        self.judge_tokens.get_or_create(&[("op", op)]).inc_by(judge_tokens);
    }

    pub fn render(&self, queue_length: usize) -> Result<String, std::fmt::Error> {
        self.queue.set(queue_length as i64);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)?;
        Ok(text)
    }
}
