//! One call, from its arrival to its row in the journal.

use std::sync::Arc;
use std::time::Instant;

use doorward_guard::{
    Account, Advice, BudgetScope, Calendar, Call, Ceiling, Entry, Event, Hold, Ledger, Money,
    Needs, Policy, Reading, Refusal, Status, Tariff, Usage, Verb,
};
use uuid::Uuid;

use crate::flags::both_ends;
use crate::journal::{OpenCall, Record};
use crate::{Keeper, Stop, Unavailable};

/// A call's claim to a journal row, and its hold. Dropping it writes the row as it stands and
/// settles the hold, so no way out of a call can lose either.
pub struct Ticket {
    /// The row so far.
    pub entry: Entry,
    pub(crate) keeper: Arc<Keeper>,
    pub(crate) held: Option<(Hold, Tariff)>,
    pub(crate) is_open: bool,
    /// Whether its opening would survive the process already.
    is_safe: bool,
    pub(crate) is_done: bool,
    pub(crate) sample: Option<(String, String)>,
    pub(crate) started: Instant,
}

/// What the guard says of a call that may be made.
#[derive(Debug)]
pub struct Allowed {
    /// What the task declares and the call shows.
    pub needs: Needs,
    /// The budgets that have just become nearly used up.
    pub budget_warnings: Vec<BudgetScope>,
}

/// What a call has used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spent<'a> {
    /// The counts.
    pub usage: Usage,
    /// Whether any of them is an estimate.
    pub is_estimated: bool,
    /// The model that answered, if the provider says.
    pub model: Option<&'a str>,
    /// The advisors' shares of the counts.
    pub advice: &'a [Advice],
    /// What the provider says that it charged.
    pub billed: Option<Money>,
}

impl Keeper {
    /// Begins a call. While rows cannot be written, no call begins.
    pub fn begin(self: &Arc<Self>, id: Uuid, verb: Verb) -> Result<Ticket, Unavailable> {
        self.journal.check_health()?;
        Ok(Ticket::of(self, Entry::new(id, self.now(), verb)))
    }

    /// Tells of the limits and logs the budgets that are nearly used up, and gives the latter.
    pub(crate) fn warn(&self, near: &[Reading], at: &Calendar) -> Vec<BudgetScope> {
        let mut budgets = Vec::new();
        for reading @ Reading { cap, used, .. } in near {
            match cap.ceiling {
                Ceiling::Limit { .. } => self.signals.raise(Event::limit_warning(reading, at)),
                Ceiling::Budget { scope } => {
                    let [used, limit] = [*used, cap.amount].map(|amount| cap.unit.quantity(amount));
                    tracing::warn!(%scope, %used, %limit, "guard.budget_warning");
                    budgets.push(scope);
                }
            }
        }
        budgets
    }

    /// Tells of a cap that is used up, and works out when to try again.
    pub(crate) fn stop(&self, refusal: Refusal, policy: &Policy, at: &Calendar) -> Stop {
        let retry_after = match &refusal {
            Refusal::NoRoom(full) if full.is_only_held() => Some(1),
            Refusal::NoRoom(full) => {
                self.signals.raise(Event::limit_reached(full, at));
                let zone = &policy.rules().guard.time_zone;
                let end = full.cap.period().map(|period| at.end_of(period, zone));
                end.map(|end| end.as_second().abs_diff(at.now.as_second()))
            }
            _ => None,
        };
        Stop::Refused { refusal, retry_after }
    }
}

impl Ticket {
    pub(crate) fn of(keeper: &Arc<Keeper>, entry: Entry) -> Self {
        let (keeper, started) = (keeper.clone(), Instant::now());
        Self {
            entry,
            keeper,
            started,
            held: None,
            is_open: false,
            is_safe: false,
            is_done: false,
            sample: None,
        }
    }

    /// Checks the call, and holds its room. An `admission` that is not valid for it is ignored.
    pub async fn check(
        &mut self,
        policy: &Policy,
        mut call: Call<'_>,
        admission: Option<&str>,
    ) -> Result<Allowed, Stop> {
        let (keeper, entry) = (&self.keeper, &mut self.entry);
        entry.endpoint = Some(call.endpoint.clone());
        entry.model = call.models.first().map(|model| model.name.clone());
        entry.task = policy.task_of(call.task.as_ref()).unwrap_or(call.task.clone());
        entry.user = call.user.clone();

        let outcome = async {
            call.task = policy.task_of(call.task.as_ref())?;
            if let Some(token) = admission {
                let (task, user) = (call.task.as_ref(), call.user.as_ref());
                let admitted = keeper.use_admission(token, task, user, call.verb).await?;
                call.is_admitted = admitted.is_some();
                entry.turn_ref = admitted.and_then(|admission| admission.turn_ref);
            }
            let accounts: Vec<Account> = entry.accounts().collect();
            let take = |ledger: &mut Ledger, at: Calendar| {
                (at, policy.plan(&call, at.now).and_then(|plan| Ok((ledger.take(&plan)?, plan))))
            };
            let (at, taken) = keeper.with_ledger(&accounts, take).await?;
            entry.at = at.now;
            let (taken, plan) = taken.map_err(|refusal| keeper.stop(refusal, policy, &at))?;
            entry.guard_warnings = plan.warnings;
            self.held = Some((taken.hold, plan.tariff));
            Ok(Allowed { needs: plan.needs, budget_warnings: keeper.warn(&taken.warnings, &at) })
        };
        let outcome = outcome.await;
        match &outcome {
            Ok(_) => {}
            Err(Stop::Refused { refusal, .. }) => self.refuse(refusal.code()),
            Err(Stop::Unavailable) => self.refuse("store_unavailable"),
        }
        outcome
    }

    /// Marks the call as refused, for the reason `code`.
    pub fn refuse(&mut self, code: &'static str) {
        self.fail(Status::Error, code);
        self.entry.refused = true;
    }

    /// Marks the call as failed. What it has been charged stands.
    pub fn fail(&mut self, status: Status, code: &'static str) {
        (self.entry.status, self.entry.error) = (status, Some(code.into()));
    }

    /// Marks the call as a success.
    pub fn succeed(&mut self) {
        (self.entry.status, self.entry.error) = (Status::Success, None);
    }

    /// Counts the call, for what it has used so far, in place of any earlier charge.
    pub fn charge(&mut self, spent: Spent<'_>) {
        let (Some((_, tariff)), entry) = (&self.held, &mut self.entry) else { return };
        if entry.verb != Verb::CountTokens {
            (entry.counted, entry.usage, entry.estimated) = (true, spent.usage, spent.is_estimated);
            tariff.charge(entry, spent.model, spent.advice, spent.billed);
        }
    }

    /// The usage that is held for the call.
    pub fn most_usage(&self) -> Usage {
        self.held.as_ref().map(|(_, tariff)| tariff.most_usage()).unwrap_or_default()
    }

    /// Takes the charge back, from a call that the provider turned away.
    pub fn waive(&mut self) {
        let entry = &mut self.entry;
        (entry.counted, entry.estimated, entry.usage, entry.cost) =
            (false, false, Usage::default(), None);
    }

    /// If the call is in its task's sample, has `message` classified after the call.
    pub fn sample(&mut self, policy: &Policy, message: impl FnOnce() -> Option<String>) {
        let task = self.entry.task.as_ref().filter(|_| self.entry.verb != Verb::CountTokens);
        let purpose = task.and_then(|task| policy.sampled_purpose(task, self.entry.id));
        self.sample = purpose.and_then(|purpose| Some((purpose.to_owned(), both_ends(message()?))));
    }

    /// Has the row written as it stands, should the process die before the call ends. It does not
    /// wait, and only the first time counts.
    pub fn open(&mut self) {
        if !std::mem::replace(&mut self.is_open, true) {
            let mut entry = self.entry.clone();
            (entry.status, entry.error) = (Status::Error, Some("interrupted".into()));
            self.is_safe =
                self.keeper.journal.push(Record::Opened(OpenCall { entry, awaits: None }));
        }
    }

    /// The same, and waits until that is certain, before part of an answer is passed on.
    pub async fn open_safely(&mut self) -> Result<(), Unavailable> {
        self.open();
        if self.is_safe { Ok(()) } else { self.keeper.journal.flush().await }
    }

    /// Writes the row and settles the hold. Once this succeeds, the row survives the process.
    pub async fn finish(mut self) -> Result<(), Unavailable> {
        if self.settle() { Ok(()) } else { self.keeper.journal.flush().await }
    }

    fn settle(&mut self) -> bool {
        self.is_done = true;
        let elapsed = self.started.elapsed().as_millis().try_into().unwrap_or(u32::MAX);
        self.entry.latency_ms = self.entry.latency_ms.saturating_add(elapsed);
        if self.entry.status != Status::Success {
            self.entry.error.get_or_insert("client_left".into());
        }
        if let Some((purpose, message)) = self.sample.take().filter(|_| !self.entry.refused) {
            self.keeper.samples.offer(&self.entry, purpose, message);
        }
        let blank = Entry::new(self.entry.id, self.entry.at, self.entry.verb);
        let entry = std::mem::replace(&mut self.entry, blank);
        let used = entry.tally();
        let record = if self.is_open { Record::Closed(entry) } else { Record::Ended(entry) };
        // In this order, the hold keeps the accounts in memory until the row is in a group.
        let is_safe = self.keeper.journal.push(record);
        if let Some((hold, _)) = self.held.take() {
            self.keeper.counters.settle(hold, used);
        }
        is_safe
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if !self.is_done {
            self.settle();
        }
    }
}
