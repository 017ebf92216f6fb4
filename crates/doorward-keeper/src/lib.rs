//! Runs the call guard over a store.
//!
//! A [`Keeper`] holds the policy, the counters and the catalogues in memory, so that a check reads
//! nothing from the database. Each call has a [`Ticket`], which writes exactly one journal row
//! however the call ends. Apart from any call, the keeper commits those rows in groups, refreshes
//! the catalogues, looks for anomalies, classifies messages, and tells watchers.

mod admissions;
mod catalogues;
mod changes;
mod counters;
mod error;
mod flags;
mod journal;
mod keeper;
mod reports;
mod signals;
mod spool;
mod ticket;
mod webhooks;
mod writer;

pub use error::{ChangeError, FlagError, StartError, Stop, Unavailable};
pub use flags::{Classifier, FlagReport};
pub use keeper::{Clock, Keeper, Setup, View};
pub use ticket::{Allowed, Spent, Ticket};
pub use webhooks::{Webhook, WebhookSettings};
