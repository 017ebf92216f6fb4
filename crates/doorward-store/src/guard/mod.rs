//! The call guard's records.

mod admissions;
mod catalogues;
mod events;
mod journal;
mod settings;
mod statement;
mod tallies;

pub use events::{Delivery, EventFilter, Notice, Telling};
pub use journal::{Group, JournalFilter, Outcome};
