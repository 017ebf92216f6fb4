//! Doorward's HTTP server.
//!
//! Fill in a [`Server`] and [`serve`](Server::serve) it. Staff reach the routes by a session. Jobs
//! reach them through an [`Admitter`]: [`StoreAdmitter`] keeps them in the store, and a program
//! that has jobs of its own supplies another. Every failure leaves as a [`Problem`].

mod admitter;
mod app;
mod body;
mod caller;
mod connections;
mod metrics;
mod model_input;
mod peer;
mod problem;
mod queue;
mod rate;
mod routes;
mod settings;
mod store_admitter;

pub use admitter::{Admitter, AdmitterError, Call, JobPass};
pub use app::{Judging, Server};
pub use async_trait::async_trait;
pub use axum::http::StatusCode;
pub use peer::Network;
pub use problem::Problem;
pub use settings::{Limits, ServerSettings};
pub use store_admitter::StoreAdmitter;
