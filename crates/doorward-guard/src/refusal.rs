//! Why a call may not be made.

use std::fmt;

use serde_json::{Map, Value, json};

use crate::{Ceiling, Label, Needs, Reading, Verb};

/// Why a call may not be made. It holds names and numbers, never a call's content.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    /// Tasks are declared, and the call names none.
    TaskRequired,
    /// The call's task is not declared.
    UnknownTask,
    /// The task has limits for each person, and the call names none.
    UserRequired,
    /// The person is blocked.
    TaskBlocked {
        /// From which group of tasks.
        group: Label,
    },
    /// A model is known to lack a hard need.
    ModelUnfit {
        /// Which model.
        model: Label,
        /// What it lacks.
        missing: Needs,
    },
    /// Only verified models are allowed, and nobody knows whether this one meets a need.
    ModelUnverified {
        /// Which model.
        model: Label,
        /// What is unknown.
        unclear: Needs,
    },
    /// Money is limited, and the call's cost could not be known.
    ModelUnpriced {
        /// Where the model is.
        endpoint: Label,
        /// Which model.
        model: Label,
        /// What it was asked for.
        verb: Verb,
    },
    /// Money is limited, and the call asks for something that is billed beyond the model's price.
    ExtraUnpriced {
        /// Where it would go.
        endpoint: Label,
        /// What it asks for.
        extra: &'static str,
    },
    /// A limit or a budget is full.
    NoRoom(Box<Reading>),
}

impl Refusal {
    /// The word by which programs know it.
    pub fn code(&self) -> &'static str {
        match self {
            Self::TaskRequired => "task_required",
            Self::UnknownTask => "unknown_task",
            Self::UserRequired => "user_required",
            Self::TaskBlocked { .. } => "task_blocked",
            Self::ModelUnfit { .. } => "model_unfit",
            Self::ModelUnverified { .. } => "model_unverified",
            Self::ModelUnpriced { .. } | Self::ExtraUnpriced { .. } => "model_unpriced",
            Self::NoRoom(full) => match full.cap.ceiling {
                Ceiling::Limit { .. } => "task_limit_exceeded",
                Ceiling::Budget { .. } => "budget_exceeded",
            },
        }
    }

    /// Its particulars, for programs.
    pub fn details(&self) -> Map<String, Value> {
        let details = match self {
            Self::TaskRequired | Self::UnknownTask | Self::UserRequired => json!({}),
            Self::TaskBlocked { group } => json!({"group": group}),
            Self::ModelUnfit { model, missing } => json!({"model": model, "missing": missing}),
            Self::ModelUnverified { model, unclear } => json!({"model": model, "unclear": unclear}),
            Self::ModelUnpriced { model, .. } => json!({"model": model}),
            Self::ExtraUnpriced { extra, .. } => json!({"extra": extra}),
            Self::NoRoom(full) => {
                let (cap, unit) = (&full.cap, full.cap.unit);
                let scope = match cap.ceiling {
                    Ceiling::Limit { scope, .. } => json!(scope),
                    Ceiling::Budget { scope } => json!(scope),
                };
                json!({
                    "scope": scope, "unit": unit, "period": cap.period(),
                    "limit": unit.quantity(cap.amount), "used": unit.quantity(full.used),
                    "held": unit.quantity(full.held), "retryable": full.is_only_held(),
                })
            }
        };
        if let Value::Object(details) = details { details } else { Map::new() }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TaskRequired => formatter.write_str(
                "The call names no task. Send X-Doorward-Task, use a key that is bound to a task, \
                 or set guard.default_task.",
            ),
            Self::UnknownTask => {
                formatter.write_str("That task is not declared under [tasks] in the settings.")
            }
            Self::UserRequired => formatter.write_str(
                "This task has limits for each user, and the call names none. Send \
                 X-Doorward-User, or use a key that is bound to a user.",
            ),
            Self::TaskBlocked { group } => {
                write!(
                    formatter,
                    "This user is blocked from {group}. A manager can lift the block."
                )
            }
            Self::ModelUnfit { model, missing } => {
                write!(formatter, "The model {model} lacks what this call needs: {missing}.")
            }
            Self::ModelUnverified { model, unclear } => write!(
                formatter,
                "Only verified models are allowed, and it is unknown whether {model} has: \
                 {unclear}. State its capabilities in the settings."
            ),
            Self::ModelUnpriced { endpoint, model, verb } => {
                let rates = match verb {
                    Verb::Embed => "input = DOLLARS",
                    Verb::Speak => "characters = DOLLARS",
                    _ if verb.makes_images() => "image = DOLLARS",
                    _ => "input = DOLLARS, output = DOLLARS",
                };
                write!(
                    formatter,
                    "Money is limited here, and the price of {model} is unknown. Set price = \
                     {{ {rates} }} under [endpoints.{endpoint}.models.\"{model}\"]."
                )
            }
            Self::ExtraUnpriced { endpoint, extra } => write!(
                formatter,
                "Money is limited here, and the price of {extra} is unknown. Leave it out, or set \
                 allow_unpriced_extras = true under [endpoints.{endpoint}]."
            ),
            Self::NoRoom(full) if full.is_only_held() => write!(
                formatter,
                "Calls in progress hold what is left of the {}. Try again shortly.",
                full.cap
            ),
            Self::NoRoom(full) => write!(formatter, "The {} is used up.", full.cap),
        }
    }
}

impl std::error::Error for Refusal {}
