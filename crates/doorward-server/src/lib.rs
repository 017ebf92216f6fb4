//! Doorward's HTTP server.
//!
//! Fill in a [`Server`] and [`serve`](Server::serve) it. Staff reach the routes by a session. Jobs
//! reach them through an [`Admitter`]: [`StoreAdmitter`] keeps them in the store, and a program
//! that has jobs of its own supplies another. Applications reach the gateway and the guard's routes
//! by a key. Every failure leaves as a [`Problem`], or on the gateway in the shape of the caller's
//! SDK.

mod admitter;
mod app;
mod application;
mod body;
mod caller;
mod connections;
mod failure;
mod gateway;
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
pub use settings::{GatewaySettings, Limits, ServerSettings};
pub use store_admitter::StoreAdmitter;
