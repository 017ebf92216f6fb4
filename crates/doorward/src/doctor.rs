//! `doorward doctor`: finds what would refuse a call before a call does.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;

use anstyle::AnsiColor;
use doorward_catalogue::{Directory, Endpoint};
use doorward_guard::{Call, Fitness, Label, Model, Need, Policy, Refusal, ScanMode, Verb};
use jiff::Timestamp;

use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::terminal::escaped;
use crate::{Failure, RUNTIME};

#[derive(clap::Args)]
pub struct Arguments {
    /// Fetch no catalogue, and go by the settings alone
    #[arg(long)]
    offline: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Health {
    Sound,
    Warning,
    Problem,
}

#[derive(Default)]
struct Findings(Vec<(Health, String)>);

pub fn run(arguments: &Arguments, settings: &Settings) -> Result<Outcome, Failure> {
    let mut findings = Findings::default();
    let (setup, mistakes) = settings.guard_with_mistakes();
    mistakes.iter().for_each(|mistake| findings.add(Health::Problem, mistake));
    let (policy, mut directory) =
        (Policy::new(Arc::new(setup.rules)), Directory::new(setup.endpoints));
    findings.check_scanning(settings, &policy);
    if directory.endpoints().next().is_none() && mistakes.is_empty() {
        findings
            .add(Health::Warning, "no endpoint is set, so the gateway has nowhere to send a call");
    }

    for source in directory.sources().iter().filter(|_| !arguments.offline) {
        let kind: &str = (&source.kind).into();
        match RUNTIME.block_on(source.fetch()) {
            Ok(catalogue) => {
                findings.add(
                    Health::Sound,
                    format!("the {kind} catalogue lists {} models", catalogue.len()),
                );
                directory.adopt(source, catalogue);
            }
            Err(fault) => {
                findings.add(Health::Warning, format!("the {kind} catalogue was not read: {fault}"))
            }
        }
    }
    let tasks = &policy.rules().tasks;
    for task in tasks.keys().map(Some).chain(tasks.is_empty().then_some(None)) {
        findings.check_models(task, &policy, &directory);
    }
    Ok(findings.print()?)
}

impl Findings {
    fn add(&mut self, health: Health, finding: impl Display) {
        self.0.push((health, finding.to_string()));
    }

    fn check_scanning(&mut self, settings: &Settings, policy: &Policy) {
        let tasks = policy.rules().tasks.keys().map(|key| Some(&**key));
        let mut modes = tasks.chain([None]).map(|task| policy.scan_mode(task));
        match settings.scanner() {
            Ok(Some(scanner)) => {
                self.add(Health::Sound, format!("the judge is {}", scanner.model()))
            }
            Ok(None) if modes.any(|mode| matches!(mode, ScanMode::Withhold | ScanMode::Refuse)) => {
                self.add(
                    Health::Warning,
                    "there is no judge, so no tool result or description can pass",
                );
            }
            Ok(None) => {}
            Err(mistake) => self.add(Health::Problem, mistake),
        }
        if let Err(mistake) = settings.web_search.provider() {
            self.add(Health::Problem, mistake);
        }
    }

    /// A model that would be refused is a problem if the task's calls go to it unasked, or if the
    /// task has no other. Otherwise it may well be meant for another task.
    fn check_models(&mut self, key: Option<&Label>, policy: &Policy, directory: &Directory) {
        let task = key.and_then(|key| policy.task(key));
        let usable = directory
            .endpoints()
            .filter(|endpoint| task.is_none_or(|task| task.may_use(&endpoint.name)));
        let is_chosen =
            usable.clone().count() == 1 || task.is_some_and(|task| !task.endpoints.is_empty());
        let prefix = key.map(|key| format!("{key}: ")).unwrap_or_default();
        let mut found = Vec::new();
        for endpoint in usable {
            let names = Directory::configured(endpoint);
            if names.is_empty() {
                let finding = format!(
                    "{prefix}{} names no model, so each call's own is checked as it comes",
                    endpoint.name
                );
                found.push((Health::Sound, false, finding));
            }
            for name in names {
                let (health, finding) =
                    examine(key, policy, endpoint, directory.model(endpoint, name.clone(), policy));
                let is_usual = is_chosen && endpoint.settings.model.as_ref() == Some(name);
                found.push((
                    health,
                    is_usual,
                    format!("{prefix}{name} at {}{finding}", endpoint.name),
                ));
            }
        }
        let has_other = found.iter().any(|(health, ..)| *health != Health::Problem);
        for (health, is_usual, finding) in found {
            self.add(
                if has_other && !is_usual { health.min(Health::Warning) } else { health },
                finding,
            );
        }
    }

    fn print(&self) -> io::Result<Outcome> {
        let mut out = anstream::stdout();
        for (health, finding) in &self.0 {
            let (word, colour) = match health {
                Health::Sound => ("ok", AnsiColor::Green),
                Health::Warning => ("warning", AnsiColor::Yellow),
                Health::Problem => ("problem", AnsiColor::Red),
            };
            let style = colour.on_default().bold();
            writeln!(out, "{style}{word:<8}{style:#}{}", escaped(finding))?;
        }
        let has_problem = self.0.iter().any(|(health, _)| *health == Health::Problem);
        Ok(if has_problem { Outcome::Withheld } else { Outcome::Pass })
    }
}

/// Asks the guard itself about a plain call, of a kind that the model has a price for if any.
fn examine(
    task: Option<&Label>,
    policy: &Policy,
    endpoint: &Endpoint,
    model: Model,
) -> (Health, String) {
    let is_priced =
        |verb: &Verb| model.price.as_ref().is_some_and(|(price, _)| price.covers(*verb));
    let verbs = [Verb::Chat, Verb::GenerateImage, Verb::Speak, Verb::Embed];
    let verb = verbs.into_iter().find(is_priced).unwrap_or_default();
    let models = [model];
    let user = "anyone".parse().ok();
    let call =
        Call { task: task.cloned(), user, ..Call::new(verb, endpoint.name.clone(), &models) };
    let plan = match policy.plan(&call, Timestamp::now()) {
        Ok(plan) => plan,
        Err(Refusal::ModelUnfit { missing, .. }) => {
            return (Health::Problem, format!(" lacks {missing}"));
        }
        Err(refusal) => return (Health::Problem, format!(" would be refused. {refusal}")),
    };
    match models[0].fitness(plan.needs) {
        Fitness::Unknown(unclear) => (Health::Warning, format!(" is not known to have {unclear}")),
        _ if plan.warnings.contains(Need::Json) => {
            (Health::Warning, " lacks json, and will be asked for it in words".to_owned())
        }
        _ if models[0].price.is_none() => {
            (Health::Sound, " fits, and has no known price".to_owned())
        }
        _ => (Health::Sound, " fits".to_owned()),
    }
}
