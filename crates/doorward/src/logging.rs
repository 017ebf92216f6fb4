//! Where the libraries' log events go: JSON lines for a server, a few plain words for a person.

use std::collections::HashSet;
use std::fmt::Debug;
use std::sync::{Mutex, PoisonError};

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use crate::terminal::complain;

/// Logs to standard error, one object a line. Dependencies are never heard, at any level, since
/// they log addresses and statements.
pub fn as_json() {
    let json = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
    tracing_subscriber::registry()
        .with(json.with_writer(std::io::stderr))
        .with(Targets::new().with_target("doorward", Level::INFO))
        .init();
    // A panic's message can quote the text that was being worked on.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(at = panic.location().map(ToString::to_string), "server.panicked");
    }));
}

/// Says why the judge failed, once for each cause.
pub fn for_people() {
    tracing_subscriber::registry()
        .with(JudgeFailures::default())
        .with(Targets::new().with_target("doorward_judges", Level::WARN))
        .init();
}

#[derive(Default)]
struct JudgeFailures {
    told: Mutex<HashSet<String>>,
}

impl<S: Subscriber> Layer<S> for JudgeFailures {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let cause = match (field.name(), format!("{value:?}").trim_matches('"')) {
                ("status", status @ ("401" | "403")) => {
                    format!("status {status}; is its key right?")
                }
                ("status", status) => format!("status {status}"),
                ("err", cause) => cause.to_owned(),
                _ => return,
            };
            if self.told.lock().unwrap_or_else(PoisonError::into_inner).insert(cause.clone()) {
                complain(format_args!("the judge failed: {cause}"));
            }
        });
    }
}
