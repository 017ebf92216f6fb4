//! What the operator declares: the `[tasks]`, `[budget]` and `[guard]` settings.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::{Budget, Label, Limits, Needs};

/// Everything that the operator declares.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// The kinds of work for which models are called, by key.
    pub tasks: BTreeMap<Label, Task>,
    /// Caps on the whole site.
    pub budget: Budget,
    /// The rest.
    pub guard: GuardSettings,
}

/// The `[guard]` settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GuardSettings {
    /// Where days and months begin.
    #[serde(with = "jiff::fmt::serde::tz::required")]
    pub time_zone: TimeZone,
    /// The task of a call that names none.
    pub default_task: Option<Label>,
    /// Whether a need that nobody knows about refuses a call, until an admin says otherwise.
    pub verified_only: bool,
    /// The scan mode of a call with no task, and of a task that states none.
    pub scan: ScanMode,
    /// What is held for the answer when neither the call nor the model has a cap.
    pub default_output_tokens: NonZeroU32,
    /// The longest that an admission lives.
    pub admission_seconds: NonZeroU32,
    /// The most calls that one admission covers.
    pub admission_calls: NonZeroU32,
}

impl Default for GuardSettings {
    fn default() -> Self {
        Self {
            time_zone: TimeZone::UTC,
            default_task: None,
            verified_only: false,
            scan: ScanMode::Withhold,
            default_output_tokens: const { NonZeroU32::new(8192).unwrap() },
            admission_seconds: const { NonZeroU32::new(3600).unwrap() },
            admission_calls: const { NonZeroU32::new(200).unwrap() },
        }
    }
}

/// One kind of work for which models are called.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Task {
    /// What people call it.
    pub label: Option<String>,
    /// What it is for, in a sentence.
    pub purpose: Option<String>,
    /// What its model must be able to do.
    pub needs: Needs,
    /// The endpoints that it may use. With none named, it may use any.
    pub endpoints: Vec<Label>,
    /// Whether its model is asked to flag off-purpose requests.
    pub self_flag: bool,
    /// Whether a share of its users' messages is classified against the purpose.
    pub classifier: bool,
    /// That share; 10 unless given.
    pub classifier_sample_percent: Option<u8>,
    /// Whether only managers see its journal rows, and its flags' and blocks' reasons.
    pub private: bool,
    /// Tasks with one group share their blocks. It is the task's key unless given.
    pub block_group: Option<Label>,
    /// What happens to outside text that does not pass the scan.
    pub scan: Option<ScanMode>,
    /// Whose messages are scanned besides outside text.
    pub scan_also: Vec<Speaker>,
    /// Its limits, until an admin sets others.
    pub limits: Limits,
    /// The share of a limit at which to warn; 80 unless given.
    pub warn_percent: Option<u8>,
    /// False for a task that has no limits for each person, and may be given none.
    pub user_limits: Option<bool>,
    /// The sources that normally call it. `My.Module` also allows `My.Module.run`.
    pub sources: Vec<Label>,
    /// The most calls that one person normally makes in an hour.
    pub max_calls_per_hour: Option<u32>,
    /// The most tokens that one call normally uses.
    pub max_tokens_per_call: Option<u64>,
    /// The names of accounts to tell, besides the site's watchers.
    pub watchers: Vec<String>,
}

/// What happens to outside text that does not pass the scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ScanMode {
    /// A notice takes its place, and the call goes on.
    Withhold,
    /// The call that brings it is refused. In a later call's history it is withheld.
    Refuse,
    /// It reaches the model, and the journal says so.
    Observe,
    /// Nothing is scanned.
    Off,
}

/// The author of a message that is not outside text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    /// The person.
    User,
    /// The application.
    System,
}

/// How a task's off-purpose use is noticed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum GuardMode {
    /// It is not.
    Off,
    /// The task's own model is asked to flag it.
    SelfFlag,
    /// A share of messages is classified.
    Classifier,
    /// Both.
    #[serde(rename = "self_flag+classifier")]
    Both,
}

impl GuardMode {
    /// Whether the task's own model is asked.
    pub fn self_flags(self) -> bool {
        matches!(self, Self::SelfFlag | Self::Both)
    }

    /// Whether messages are classified.
    pub fn classifies(self) -> bool {
        matches!(self, Self::Classifier | Self::Both)
    }
}

impl Task {
    /// Whether it may have limits for each person.
    pub fn has_user_scope(&self) -> bool {
        self.user_limits != Some(false)
    }

    /// Whether it may use `endpoint`.
    pub fn may_use(&self, endpoint: &Label) -> bool {
        self.endpoints.is_empty() || self.endpoints.contains(endpoint)
    }
}

pub(crate) fn is_percent(percent: Option<u8>) -> bool {
    percent.is_none_or(|percent| (1..=100).contains(&percent))
}

impl Rules {
    /// Finds the first setting that contradicts another or is out of range, and names it.
    pub fn validate(&self) -> Result<(), String> {
        let must = |holds: bool, mistake: &str| holds.then_some(()).ok_or(mistake.to_owned());
        let default_task = self.guard.default_task.as_ref();
        must(
            default_task.is_none_or(|key| self.tasks.contains_key(key)),
            "guard.default_task: no such task is declared",
        )?;
        must(is_percent(self.budget.warn_percent), "budget.warn_percent: must be from 1 to 100")?;
        for (key, task) in &self.tasks {
            let checks = [
                (is_percent(task.warn_percent), "warn_percent: must be from 1 to 100"),
                (
                    is_percent(task.classifier_sample_percent),
                    "classifier_sample_percent: must be from 1 to 100",
                ),
                (!task.classifier || task.purpose.is_some(), "classifier: needs a purpose"),
                (
                    task.has_user_scope() || task.limits.user.is_empty(),
                    "limits.user: cannot be set while user_limits is false",
                ),
            ];
            for (holds, mistake) in checks {
                must(holds, &format!("tasks.\"{key}\".{mistake}"))?;
            }
        }
        Ok(())
    }
}
