//! What differs between one hosted judge and another.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::questions::Wording;

/// The named texts that the questions are about.
pub(crate) type State<'a> = BTreeMap<&'static str, &'a str>;

/// How to put questions to one kind of service, and read its answers.
pub(crate) trait Wire: Send + Sync {
    fn model(&self) -> &str;

    /// Where requests are posted, under the base URL.
    fn path(&self) -> &'static str;

    /// Whether asking again can give another answer.
    fn varies(&self) -> bool;

    fn request(&self, state: &State<'_>, questions: &[Wording]) -> Value;

    /// The probability of yes for each question. Each is read on its own, so that one answer out
    /// of shape does not erase a flag beside it.
    fn probabilities(&self, reply: &Value, questions: &[Wording]) -> Vec<Option<f64>>;

    fn input_tokens(&self, reply: &Value) -> Option<u64>;
}
