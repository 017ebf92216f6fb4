//! The call guard's settings, with their secrets read from the environment.

use std::sync::Arc;

use doorward_catalogue::Endpoint;
use doorward_guard::{Label, Rules};
use doorward_keeper::{Setup, Webhook};

use super::Settings;

impl Settings {
    /// What the guard needs, or the first mistake.
    pub fn guard(&self) -> Result<Setup, String> {
        let (setup, mistakes) = self.guard_with_mistakes();
        mistakes.into_iter().next().map_or(Ok(setup), Err)
    }

    /// As much of it as is sound, and every mistake.
    pub fn guard_with_mistakes(&self) -> (Setup, Vec<String>) {
        let variable = |name: &str| std::env::var(name).ok();
        let (tasks, guard) = (self.tasks.clone(), self.guard.clone());
        let mut setup =
            Setup { rules: Rules { tasks, budget: self.budget, guard }, ..Setup::default() };
        setup.classifier = Some(Arc::new(doorward_scan::off_purpose));
        let mut mistakes = Vec::new();
        for (name, settings) in self.endpoints.clone() {
            match Endpoint::new(name, settings, &self.catalogues, variable) {
                Ok(endpoint) => setup.endpoints.push(endpoint),
                Err(mistake) => mistakes.push(mistake),
            }
        }
        // An endpoint that is missing for a mistake above would be reported as undeclared too.
        let whole = if mistakes.is_empty() { setup.validate() } else { setup.rules.validate() };
        mistakes.extend(whole.err());
        for (name, settings) in self.webhooks.clone() {
            match Webhook::new(name, settings, variable) {
                Ok(webhook) => setup.webhooks.push(webhook),
                Err(mistake) => mistakes.push(mistake),
            }
        }
        (setup, mistakes)
    }

    /// Whether a call could name this task.
    pub fn allows_task(&self, task: &Label) -> bool {
        self.tasks.is_empty() || self.tasks.contains_key(task)
    }
}
