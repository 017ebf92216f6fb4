//! TypeSafe's System One format, which Jev and some other servers speak.

use serde_json::{Map, Value, json};

use crate::questions::{GROUND_RULES, Wording};
use crate::wire::{State, Wire};

pub(crate) const BASE_URL: &str = "https://api.typesafe.ai";
pub(crate) const DOMAIN: &str = "typesafe.ai";
pub(crate) const MODEL: &str = "jev-1.13.0";

pub(crate) struct TypeSafe {
    pub model: String,
    /// Whether the server is TypeSafe's own. Others name models freely.
    pub is_official: bool,
}

/// Whether `model` names one version, and not an alias that moves with releases.
pub(crate) fn is_pinned(model: &str) -> bool {
    let has_version = model
        .as_bytes()
        .windows(3)
        .any(|w| w[0].is_ascii_digit() && w[1] == b'.' && w[2].is_ascii_digit());
    has_version && !model.ends_with("-latest") && !model.ends_with("-preview")
}

impl TypeSafe {
    fn accepts(&self, answered_by: Option<&str>) -> bool {
        // Two of TypeSafe's own full ids can be compared whoever relays them.
        let is_full_id = |model: &str| {
            model.strip_prefix("jev-").is_some_and(|version| {
                version.split('.').map(|part| part.parse::<u32>().is_ok()).eq([true; 3])
            })
        };
        let must_match =
            self.is_official || (is_full_id(&self.model) && answered_by.is_some_and(is_full_id));
        !must_match || answered_by == Some(&self.model)
    }
}

impl Wire for TypeSafe {
    fn model(&self) -> &str {
        &self.model
    }

    fn path(&self) -> &'static str {
        "/v1/systemone"
    }

    fn varies(&self) -> bool {
        true
    }

    fn request(&self, state: &State<'_>, questions: &[Wording]) -> Value {
        let questions: Map<_, _> = questions
            .iter()
            .map(|Wording { id, question, yes, no }| {
                let instructions = format!("{question} {GROUND_RULES}");
                let criteria = json!({"true": yes, "false": no});
                let asked =
                    json!({"type": "noul", "instructions": instructions, "criteria": criteria});
                ((*id).to_owned(), asked)
            })
            .collect();
        json!({"model": self.model, "state": state, "questions": questions})
    }

    fn probabilities(&self, reply: &Value, questions: &[Wording]) -> Vec<Option<f64>> {
        let right_model = self.accepts(reply["model"].as_str());
        let answers = questions.iter().map(|question| &reply["answers"][question.id]);
        answers
            .map(|answer| {
                answer["noul"].as_f64().filter(|_| right_model && answer["type"] == "noul")
            })
            .collect()
    }

    fn input_tokens(&self, reply: &Value) -> Option<u64> {
        reply["usage"]["input_tokens"].as_u64()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alias_is_not_pinned() {
        assert!(is_pinned(MODEL) && is_pinned("jev-1.14"));
        for alias in ["jev", "jev-1", "jev-latest", "jev-1.14-latest", "jev-1.14.0-preview"] {
            assert!(!is_pinned(alias), "{alias}");
        }
    }

    #[test]
    fn only_typesafe_itself_must_repeat_the_model() {
        let asking = |is_official| TypeSafe { model: MODEL.into(), is_official };
        for answered_by in [Some("typesafe/jev-1.13-20260801"), Some("nimble"), None] {
            assert!(!asking(true).accepts(answered_by));
            assert!(asking(false).accepts(answered_by));
        }
        assert!(asking(true).accepts(Some(MODEL)));
        assert!(!asking(false).accepts(Some("jev-1.14.0")));
    }
}
