//! What an admin can change, whether they may, and what the activity log says of it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::rules::is_percent;
use crate::{
    Account, Actor, Amounts, Calendar, Denied, Event, GuardMode, Happening, Label, Limits, Need,
    Period, Policy, ScanMode, Scope, Tally, Task,
};

const MOST_PURPOSE_CHARACTERS: usize = 500;

/// One thing that an admin has set. It replaces the last one with its [`key`](Self::key).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant's line covers its members")]
pub enum Setting {
    /// The choices for the whole site.
    Site(SiteChoice),
    /// A task's limits.
    Limits { task: Label, choice: TaskChoice },
    /// A task's modes.
    Mode { task: Label, choice: GuardChoice },
    /// One person's own limits in a task. With no amounts there is no exception.
    Exception { task: Label, user: Label, amounts: Amounts },
    /// What an account had `used` when its count for a period was restarted.
    Forgiven { account: Account, period: Period, at: Calendar, used: Tally },
    /// What a model can do. It fills only what is otherwise unknown.
    Declared { endpoint: Label, model: Label, capabilities: BTreeMap<Need, bool> },
    /// The person that a console account is.
    Link { account: Uuid, user: Option<Label> },
}

/// Admins' choices for the whole site.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SiteChoice {
    /// Whether a need that nobody knows about refuses a call. Null leaves it to the settings file.
    pub verified_only: Option<bool>,
    /// The accounts that are told. With none, every Owner is.
    pub watchers: Vec<Uuid>,
}

/// Admins' limits for a task. An amount that they leave out stays as declared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct TaskChoice {
    /// The amounts.
    pub limits: Limits,
    /// The share of a limit at which to warn.
    pub warn_percent: Option<u8>,
}

/// Admins' modes for a task. What they leave out stays as declared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct GuardChoice {
    /// How off-purpose use is noticed.
    pub mode: Option<GuardMode>,
    /// What the task is for.
    pub purpose: Option<String>,
    /// The share of messages that is classified.
    pub classifier_sample_percent: Option<u8>,
    /// What happens to outside text that does not pass.
    pub scan: Option<ScanMode>,
}

/// A line of the activity log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Activity {
    /// Never changes.
    pub id: Uuid,
    /// When.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub at: Timestamp,
    /// What happened, such as `guard.limits_updated`.
    pub action: String,
    /// The account that did it.
    pub actor: Option<Uuid>,
    /// What it concerned, with the values before and after a change. It never holds a reason.
    pub details: Value,
}

/// An allowed change, with its records.
#[derive(Clone, Debug)]
pub struct Change {
    /// What to store and [`adopt`](Policy::adopt).
    pub setting: Setting,
    /// What to log.
    pub activity: Vec<Activity>,
    /// A forgiving's event.
    pub event: Option<Event>,
}

impl Setting {
    /// Names the thing that it sets.
    pub fn key(&self) -> String {
        match self {
            Self::Site(_) => json!(["site"]),
            Self::Limits { task, .. } => json!(["limits", task]),
            Self::Mode { task, .. } => json!(["mode", task]),
            Self::Exception { task, user, .. } => json!(["exception", task, user]),
            Self::Forgiven { account, period, .. } => json!(["forgiven", account, period]),
            Self::Declared { endpoint, model, .. } => json!(["declared", endpoint, model]),
            Self::Link { account, .. } => json!(["link", account]),
        }
        .to_string()
    }

    /// Whether it only undoes an earlier setting, so that neither need be kept.
    pub fn is_blank(&self) -> bool {
        match self {
            Self::Exception { amounts, .. } => amounts.is_empty(),
            Self::Declared { capabilities, .. } => capabilities.is_empty(),
            Self::Link { user, .. } => user.is_none(),
            _ => false,
        }
    }
}

impl Event {
    /// Its line in the activity log. A flag has none, since its signal stands for it.
    pub fn activity(&self) -> Option<Activity> {
        (!matches!(self.what, Happening::OffPurpose { .. })).then(|| Activity {
            id: self.id,
            at: self.at,
            action: format!("guard.{}", self.kind()),
            actor: self.actor,
            details: json!(self.as_notice()),
        })
    }
}

impl Policy {
    /// Checks that `actor` may make a setting and that it makes sense, and writes its records.
    pub fn change(
        &self,
        actor: &Actor,
        mut setting: Setting,
        now: Timestamp,
    ) -> Result<Change, Denied> {
        actor.may_manage()?;
        if let Setting::Mode { choice: GuardChoice { purpose, .. }, .. } = &mut setting {
            *purpose =
                purpose.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(Into::into);
        }
        self.validate(actor, &setting)?;

        let activity = self.describe(&setting).into_iter().map(|(action, details)| Activity {
            id: Uuid::now_v7(),
            at: now,
            action: format!("guard.{action}"),
            actor: Some(actor.account),
            details,
        });
        let event = match &setting {
            Setting::Forgiven { account, period, .. } => {
                let scope = if account.user().is_some() { Scope::User } else { Scope::Task };
                Some(Event {
                    task: account.task().cloned(),
                    user: account.user().cloned(),
                    actor: Some(actor.account),
                    ..Event::new(Happening::LimitForgiven { scope, period: *period }, now)
                })
            }
            _ => None,
        };
        Ok(Change { activity: activity.collect(), event, setting })
    }

    fn validate(&self, actor: &Actor, setting: &Setting) -> Result<(), Denied> {
        let must = |holds: bool, denied| holds.then_some(()).ok_or(denied);
        let declared = |key: &str| self.task(key).ok_or(Denied::UnknownTask);
        let personal = |task: &Task, is_set: bool| {
            must(task.has_user_scope() || !is_set, Denied::UserLimitsOff)
        };
        match setting {
            Setting::Site(_) => Ok(()),
            Setting::Limits { task, choice } => {
                personal(declared(task)?, !choice.limits.user.is_empty())?;
                must(is_percent(choice.warn_percent), Denied::InvalidPercent)
            }
            Setting::Mode { task, choice } => {
                let task = declared(task)?;
                let length = choice.purpose.as_ref().map_or(0, |purpose| purpose.chars().count());
                must(length <= MOST_PURPOSE_CHARACTERS, Denied::InvalidPurpose)?;
                must(is_percent(choice.classifier_sample_percent), Denied::InvalidPercent)?;
                let has_purpose = choice.purpose.is_some() || task.purpose.is_some();
                must(
                    has_purpose || !choice.mode.is_some_and(GuardMode::classifies),
                    Denied::InvalidMode,
                )
            }
            Setting::Exception { task, amounts, .. } => {
                personal(declared(task)?, !amounts.is_empty())
            }
            Setting::Forgiven { account, .. } => {
                let task = declared(account.task().ok_or(Denied::UnknownTask)?)?;
                personal(task, account.user().is_some())
            }
            Setting::Declared { capabilities, .. } => {
                must(!capabilities.contains_key(&Need::Json), Denied::InvalidCapability)
            }
            // A manager who could change links could lift their own block.
            Setting::Link { .. } => actor.may_own(),
        }
    }

    fn describe(&self, setting: &Setting) -> Vec<(&'static str, Value)> {
        let line = |action, mut about: Value, before: Value, after: Value| {
            (about["before"], about["after"]) = (before, after);
            (action, about)
        };
        match setting {
            Setting::Site(after) => {
                let before = self.site();
                let both = [
                    (
                        "verified_only_changed",
                        json!(before.verified_only),
                        json!(after.verified_only),
                    ),
                    ("watchers_updated", json!(before.watchers), json!(after.watchers)),
                ];
                let changed = both.into_iter().filter(|(_, before, after)| before != after);
                changed
                    .map(|(action, before, after)| line(action, json!({}), before, after))
                    .collect()
            }
            Setting::Limits { task, choice } => {
                let before = json!(self.task_choice(task));
                vec![line("limits_updated", json!({"task": task}), before, json!(choice))]
            }
            Setting::Mode { task, choice } => {
                let before = json!(self.guard_choice(task));
                vec![line("mode_updated", json!({"task": task}), before, json!(choice))]
            }
            Setting::Exception { task, user, amounts } => {
                let before = json!(self.exceptions(task).and_then(|people| people.get(user)));
                let (action, after) = match amounts.is_empty() {
                    true => ("user_limits_deleted", Value::Null),
                    false => ("user_limits_updated", json!(amounts)),
                };
                vec![line(action, json!({"task": task, "user": user}), before, after)]
            }
            Setting::Forgiven { .. } => Vec::new(),
            Setting::Declared { endpoint, model, capabilities } => {
                let before = self.declared(endpoint).and_then(|models| models.get(model));
                let before = json!(before.map(|facts| &facts.capabilities));
                let about = json!({"endpoint": endpoint, "model": model});
                vec![line("capabilities_declared", about, before, json!(capabilities))]
            }
            Setting::Link { account, user } => {
                let before = json!(self.user_of(*account));
                vec![line("account_linked", json!({"account": account}), before, json!(user))]
            }
        }
    }
}
