//! What people should hear of, who hears it, and how often.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    Calendar, Ceiling, Label, Needs, Period, Quantity, Reading, Reason, Rule, Scope, Unit,
};

/// Something that the guard noticed, or that was done to a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// Never changes.
    pub id: Uuid,
    /// When.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub at: Timestamp,
    /// What.
    #[serde(flatten)]
    pub what: Happening,
    /// The task concerned.
    pub task: Option<Label>,
    /// The person concerned.
    pub user: Option<Label>,
    /// The endpoint concerned.
    pub endpoint: Option<Label>,
    /// The account that did it.
    pub actor: Option<Uuid>,
    /// The journal row behind a flag or an anomaly.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<Uuid>,
    /// A flag's reason. No event that anyone is told of has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Of events with the same key, only the first is kept.
    #[serde(skip)]
    pub dedupe_key: Option<String>,
}

/// The kinds of [`Event`], with their particulars.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "kind", content = "ref", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each variant's line covers its members")]
pub enum Happening {
    /// A limit is nearly used up.
    LimitWarning { of: Ceiling, unit: Unit, used: Quantity, limit: Quantity },
    /// A limit or a budget has refused a call.
    LimitReached { of: Ceiling, unit: Unit, used: Quantity, limit: Quantity },
    /// A count was restarted.
    LimitForgiven { scope: Scope, period: Period },
    /// An endpoint's model no longer fits a task.
    ModelUnfit { model: Label, missing: Needs },
    /// A call or a turn was flagged. A flag by the classifier has its probability.
    OffPurpose {
        #[serde(rename = "turnRef")]
        turn_ref: Option<Label>,
        probability: Option<f32>,
    },
    /// A person's first flag of the day in a task.
    OffPurposeSignal { flag: Uuid },
    /// A call broke one of its task's norms.
    Anomaly { rule: Rule, value: serde_json::Value, limit: serde_json::Value },
    /// A person was blocked.
    Blocked { group: Label, block: Uuid },
    /// A block was lifted.
    Unblocked { group: Label, block: Uuid },
}

/// Who is told of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Audience {
    /// The site's and the task's watchers, but for the actor and the person concerned.
    pub watchers: bool,
    /// The person concerned.
    pub user: bool,
}

impl Event {
    /// An event that concerns nobody yet.
    pub fn new(what: Happening, at: Timestamp) -> Self {
        Self {
            id: Uuid::now_v7(),
            at,
            what,
            task: None,
            user: None,
            endpoint: None,
            actor: None,
            request_id: None,
            reason: None,
            dedupe_key: None,
        }
    }

    /// That a cap is nearly full.
    pub fn limit_warning(reading: &Reading, at: &Calendar) -> Self {
        let (of, unit, used, limit) = figures(reading);
        Self::of_cap(Happening::LimitWarning { of, unit, used, limit }, reading, at)
    }

    /// That a cap is used up.
    pub fn limit_reached(reading: &Reading, at: &Calendar) -> Self {
        let (of, unit, used, limit) = figures(reading);
        Self::of_cap(Happening::LimitReached { of, unit, used, limit }, reading, at)
    }

    /// That an endpoint's model has stopped fitting a task.
    pub fn model_unfit(
        task: &Label,
        endpoint: &Label,
        model: Label,
        missing: Needs,
        at: &Calendar,
    ) -> Self {
        let event = Self::new(Happening::ModelUnfit { model, missing }, at.now);
        Self { task: Some(task.clone()), endpoint: Some(endpoint.clone()), ..event }.once_per(&[
            Some(task),
            Some(endpoint),
            Some(&at.key(Period::Day)),
        ])
    }

    /// Its kind, as a word.
    pub fn kind(&self) -> &'static str {
        (&self.what).into()
    }

    /// Who is told.
    pub fn audience(&self) -> Audience {
        let is_personal = |of: &Ceiling| matches!(of, Ceiling::Limit { scope: Scope::User, .. });
        let (watchers, user) = match &self.what {
            Happening::LimitWarning { of, .. } => (!is_personal(of), is_personal(of)),
            Happening::LimitReached { of, .. } => (true, is_personal(of)),
            Happening::LimitForgiven { .. } | Happening::OffPurpose { .. } => (false, false),
            Happening::ModelUnfit { .. }
            | Happening::OffPurposeSignal { .. }
            | Happening::Anomaly { .. } => (true, false),
            Happening::Blocked { .. } | Happening::Unblocked { .. } => (true, true),
        };
        Audience { watchers, user }
    }

    /// As it is told to anyone: with no reason, and no way to a private task's journal row.
    pub fn as_notice(&self) -> Self {
        Self { reason: None, request_id: None, ..self.clone() }
    }

    /// Sets the dedupe key. Parts are escaped, so that no name can pass for another's key.
    pub(crate) fn once_per(mut self, parts: &[Option<&str>]) -> Self {
        let mut key = self.kind().to_owned();
        for part in parts {
            key.push(':');
            match *part {
                None => key.push('-'),
                Some("-") => key.push_str("%2D"),
                Some(part) => key.push_str(&part.replace('%', "%25").replace(':', "%3A")),
            }
        }
        self.dedupe_key = Some(key);
        self
    }

    fn of_cap(what: Happening, Reading { cap, .. }: &Reading, at: &Calendar) -> Self {
        let (task, user, endpoint) =
            (cap.account.task(), cap.account.user(), cap.account.endpoint());
        let event = Self {
            task: task.cloned(),
            user: user.cloned(),
            endpoint: endpoint.cloned(),
            ..Self::new(what, at.now)
        };
        let window = at.key(cap.period().unwrap_or(Period::Day));
        let (task, person) = (task.map(|task| &**task), user.or(endpoint).map(|name| &**name));
        match cap.ceiling {
            Ceiling::Budget { scope } => {
                event.once_per(&[Some("budget"), Some(scope.into()), person, Some(&window)])
            }
            Ceiling::Limit { .. } => {
                // A forgiving is part of the key, so that the limit can signal again.
                let unit = match cap.forgiven {
                    Some((when, _)) => format!("{}@{}", cap.unit, when.as_millisecond()),
                    None => cap.unit.to_string(),
                };
                event.once_per(&[task, person, Some(&unit), Some(&window)])
            }
        }
    }
}

/// One sentence, with names and numbers and never a reason.
impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cap = |of: &Ceiling, unit: &Unit| match of {
            Ceiling::Limit { period, .. } => format!("The limit on {unit} for the {period}"),
            Ceiling::Budget { scope } => format!("The {scope} budget"),
        };
        let what = match &self.what {
            Happening::LimitWarning { of, unit, used, limit } => {
                format!("{} is at {used} of {limit}", cap(of, unit))
            }
            Happening::LimitReached { of, unit, used, limit } => {
                format!("{} is used up ({used} of {limit})", cap(of, unit))
            }
            Happening::LimitForgiven { period, .. } => format!("The {period}'s use was forgiven"),
            Happening::ModelUnfit { model, missing } => format!("{model} now lacks {missing}"),
            Happening::OffPurpose { .. } | Happening::OffPurposeSignal { .. } => {
                "A request was flagged as off-purpose".to_owned()
            }
            Happening::Anomaly { rule, value, limit } => {
                format!("The norm on {} is {limit}, and a call had {value}", <&str>::from(rule))
            }
            Happening::Blocked { group, .. } => format!("A block from {group} was made"),
            Happening::Unblocked { group, .. } => format!("A block from {group} was lifted"),
        };
        formatter.write_str(&what)?;
        let names = [("for", &self.user), ("in", &self.task), ("at", &self.endpoint)];
        for (word, name) in names.iter().filter_map(|(word, name)| Some((word, name.as_ref()?))) {
            write!(formatter, " {word} {name}")?;
        }
        formatter.write_str(".")
    }
}

fn figures(Reading { cap, used, .. }: &Reading) -> (Ceiling, Unit, Quantity, Quantity) {
    (cap.ceiling, cap.unit, cap.unit.quantity(*used), cap.unit.quantity(cap.amount))
}
