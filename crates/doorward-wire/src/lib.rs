//! Reads and edits calls in OpenAI's and Anthropic's wire formats, and reads what they used.
//!
//! A [`Request`] is read in one pass and borrows its body. It says what the guard needs to know,
//! and lists the [`Part`]s that are outside text. An [`Editor`] changes only the bytes that it
//! must. A [`Meter`] reads the answer, whole or through an [`EventStream`].
//!
//! A body that a provider could read otherwise than we do is [`Unreadable`].

mod chat;
mod content;
mod editor;
mod events;
mod files;
mod form;
mod json;
mod meter;
mod part;
mod patch;
mod request;
mod route;
mod tools;
mod usage;

pub use editor::Editor;
pub use events::{EventStream, EventTooLarge};
pub use meter::{Measured, Meter};
pub use part::{Part, PartKind};
pub use request::{Request, Summary, Unreadable};
pub use route::{Dialect, Route};
