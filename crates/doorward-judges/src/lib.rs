//! The judges that run elsewhere, and the choice among all judges.
//!
//! [`JudgeSettings::scanner`] is the way in. A hosted judge is a wire format (`typesafe` or
//! `chat`) under one set of rules for pacing, retries, re-asks and deadlines. It can stand alone,
//! or behind the built-in judge, which then passes it only the chunks that it is unsure of.

mod cascade;
mod chat;
mod hosted;
mod local;
mod pacer;
mod questions;
mod settings;
mod typesafe;
mod warning;
mod wire;

pub use settings::{BadJudgeSettings, JudgeSettings, JudgeType};
