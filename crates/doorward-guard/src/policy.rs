//! The operator's rules with the admins' settings laid over them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use strum::VariantArray;
use uuid::Uuid;

use crate::{
    Account, Amounts, BudgetScope, Calendar, Cap, Ceiling, Facts, GuardChoice, GuardMode, Label,
    Period, Refusal, Rules, ScanMode, Scope, Setting, SiteChoice, Tally, Task, TaskChoice, Unit,
};

const USUAL_WARN_PERCENT: u8 = 80;

/// All that a decision depends on, but for the counters and the catalogues.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    rules: Arc<Rules>,
    site: SiteChoice,
    limits: HashMap<Label, TaskChoice>,
    modes: HashMap<Label, GuardChoice>,
    exceptions: HashMap<Label, BTreeMap<Label, Amounts>>,
    forgiven: HashMap<(Account, Period), (Calendar, Tally)>,
    declared: HashMap<Label, BTreeMap<Label, Facts>>,
    links: HashMap<Uuid, Label>,
    /// The people who are blocked, by group.
    blocked: HashMap<Label, HashSet<Label>>,
}

impl Policy {
    /// The rules, as no admin has changed them.
    pub fn new(rules: Arc<Rules>) -> Self {
        Self { rules, ..Self::default() }
    }

    /// Takes an admin's setting in place of any earlier one for the same thing.
    pub fn adopt(&mut self, setting: Setting) {
        match setting {
            Setting::Site(site) => self.site = site,
            Setting::Limits { task, choice } => drop(self.limits.insert(task, choice)),
            Setting::Mode { task, choice } => drop(self.modes.insert(task, choice)),
            Setting::Exception { task, user, amounts } => {
                let exceptions = self.exceptions.entry(task).or_default();
                match amounts.is_empty() {
                    true => exceptions.remove(&user),
                    false => exceptions.insert(user, amounts),
                };
            }
            Setting::Forgiven { account, period, at, used } => {
                self.forgiven.insert((account, period), (at, used));
            }
            Setting::Declared { endpoint, model, capabilities } => {
                let facts = Facts { capabilities, ..Facts::default() };
                self.declared.entry(endpoint).or_default().insert(model, facts);
            }
            Setting::Link { account, user: Some(user) } => drop(self.links.insert(account, user)),
            Setting::Link { account, user: None } => drop(self.links.remove(&account)),
        }
    }

    /// Takes note of an active block.
    pub fn adopt_block(&mut self, group: Label, user: Label) {
        self.blocked.entry(group).or_default().insert(user);
    }

    /// What the operator declared.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// `now` at the site.
    pub fn calendar(&self, now: Timestamp) -> Calendar {
        Calendar::new(now, &self.rules.guard.time_zone)
    }

    /// A declared task.
    pub fn task(&self, key: &str) -> Option<&Task> {
        self.rules.tasks.get(key)
    }

    /// The task of a call that has `named` one or none. Once any task is declared every call needs
    /// one, or leaving it out would be a way around limits and blocks.
    pub fn task_of(&self, named: Option<&Label>) -> Result<Option<Label>, Refusal> {
        match named.or(self.rules.guard.default_task.as_ref()) {
            key if self.rules.tasks.is_empty() => Ok(key.cloned()),
            None => Err(Refusal::TaskRequired),
            Some(key) if self.task(key).is_none() => Err(Refusal::UnknownTask),
            Some(key) => Ok(Some(key.clone())),
        }
    }

    /// What admins have chosen for the whole site.
    pub fn site(&self) -> &SiteChoice {
        &self.site
    }

    /// Whether a need that nobody knows about refuses a call.
    pub fn verified_only(&self) -> bool {
        self.site.verified_only.unwrap_or(self.rules.guard.verified_only)
    }

    /// The limits that admins have set for a task.
    pub fn task_choice(&self, task: &str) -> TaskChoice {
        self.limits.get(task).copied().unwrap_or_default()
    }

    /// The modes that admins have set for a task.
    pub fn guard_choice(&self, task: &str) -> Option<&GuardChoice> {
        self.modes.get(task)
    }

    /// The people who have limits of their own in a task.
    pub fn exceptions(&self, task: &str) -> Option<&BTreeMap<Label, Amounts>> {
        self.exceptions.get(task)
    }

    /// What admins say of an endpoint's models.
    pub fn declared(&self, endpoint: &str) -> Option<&BTreeMap<Label, Facts>> {
        self.declared.get(endpoint)
    }

    /// The person that a console account is.
    pub fn user_of(&self, account: Uuid) -> Option<&Label> {
        self.links.get(&account)
    }

    /// How a task's off-purpose use is noticed. That of an unknown task is not.
    pub fn guard_mode(&self, key: &str) -> GuardMode {
        let Some(task) = self.task(key) else { return GuardMode::Off };
        let declared = match (task.self_flag, task.classifier) {
            (false, false) => GuardMode::Off,
            (true, false) => GuardMode::SelfFlag,
            (false, true) => GuardMode::Classifier,
            (true, true) => GuardMode::Both,
        };
        self.guard_choice(key).and_then(|choice| choice.mode).unwrap_or(declared)
    }

    /// What happens to a call's outside text.
    pub fn scan_mode(&self, task: Option<&str>) -> ScanMode {
        let own =
            |key| self.guard_choice(key).and_then(|choice| choice.scan).or(self.task(key)?.scan);
        task.and_then(own).unwrap_or(self.rules.guard.scan)
    }

    /// The group whose blocks a declared task shares.
    pub fn group_of(&self, key: &str) -> Option<&Label> {
        let (key, task) = self.rules.tasks.get_key_value(key)?;
        Some(task.block_group.as_ref().unwrap_or(key))
    }

    /// The group from which a person is blocked, if they may not use this task.
    pub fn blocking_group(&self, task: &str, user: &str) -> Option<&Label> {
        self.group_of(task)
            .filter(|&group| self.blocked.get(group).is_some_and(|people| people.contains(user)))
    }

    /// Whether a task has limits for each person, so that its calls must name one.
    pub fn needs_user(&self, key: &str) -> bool {
        self.task(key).filter(|task| task.has_user_scope()).is_some_and(|task| {
            !task.limits.user.is_empty()
                || !self.task_choice(key).limits.user.is_empty()
                || self.exceptions(key).is_some_and(|exceptions| !exceptions.is_empty())
        })
    }

    /// The limits of a task and of a person in it, in the order in which they are reported.
    pub fn limits(&self, key: &Label, user: Option<&Label>, at: &Calendar) -> Vec<Cap> {
        let mut caps = Vec::new();
        let Some(task) = self.task(key) else { return caps };
        let choice = self.task_choice(key);
        let warn_percent = choice.warn_percent.or(task.warn_percent).unwrap_or(USUAL_WARN_PERCENT);
        let mut add = |scope, account: Account, layers: &[&Amounts]| {
            for period in [Period::Month, Period::Day] {
                let forgiven = self.forgiven(&account, period, at);
                for &unit in Unit::VARIANTS {
                    let amount = layers.iter().find_map(|layer| layer.get(unit, period));
                    caps.extend(amount.map(|amount| Cap {
                        ceiling: Ceiling::Limit { scope, period },
                        account: account.clone(),
                        unit,
                        amount,
                        warn_percent,
                        forgiven: forgiven.map(|(when, used)| (when, used.get(unit))),
                    }));
                }
            }
        };
        add(Scope::Task, Account::in_task(key, None), &[&choice.limits.task, &task.limits.task]);
        if let Some(user) = user.filter(|_| task.has_user_scope()) {
            let own = self.exceptions(key).and_then(|exceptions| exceptions.get(user));
            let layers =
                [&own.copied().unwrap_or_default(), &choice.limits.user, &task.limits.user];
            add(Scope::User, Account::in_task(key, Some(user)), &layers);
        }
        caps
    }

    /// The budget's caps on a call, in the order in which they are checked.
    pub fn budget<'a>(
        &'a self,
        endpoint: Option<&'a Label>,
        user: Option<&'a Label>,
    ) -> impl Iterator<Item = Cap> + 'a {
        let budget = &self.rules.budget;
        BudgetScope::VARIANTS.iter().filter_map(move |&scope| {
            let person = || user.cloned().map(Account::User);
            let (unit, amount, account) = match scope {
                BudgetScope::Global => (Unit::Money, budget.daily?.0, Account::Site),
                BudgetScope::GlobalMonth => (Unit::Money, budget.monthly?.0, Account::Site),
                BudgetScope::Endpoint => (
                    Unit::Money,
                    budget.daily_per_endpoint?.0,
                    Account::Endpoint(endpoint?.clone()),
                ),
                BudgetScope::User => (Unit::Money, budget.daily_per_user?.0, person()?),
                BudgetScope::UserCalls => (Unit::Requests, budget.daily_calls_per_user?, person()?),
            };
            let warn_percent = budget.warn_percent.unwrap_or(USUAL_WARN_PERCENT);
            let ceiling = Ceiling::Budget { scope };
            Some(Cap { ceiling, account, unit, amount, warn_percent, forgiven: None })
        })
    }

    /// When an account was forgiven in the current window, and what it had used by then.
    pub fn forgiven(
        &self,
        account: &Account,
        period: Period,
        at: &Calendar,
    ) -> Option<(Timestamp, Tally)> {
        if self.forgiven.is_empty() {
            return None;
        }
        let (when, used) = self.forgiven.get(&(account.clone(), period))?;
        (when.bucket(period.into()) == at.bucket(period.into())).then_some((when.now, *used))
    }
}
