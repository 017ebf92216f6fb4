//! How Doorward calls an outside service.
//!
//! A [`Remote`] is a service at a [`BaseUrl`], called with an optional [`ApiKey`]. It never
//! follows a redirect, which would carry the key and the text somewhere else, and it reads a
//! bounded answer. Services repeat their input in error bodies, so a [`Fault`] holds nothing that
//! was sent or received but the status.

mod base_url;
mod key;
mod remote;

pub use base_url::{BadBaseUrl, BaseUrl};
pub use key::{ApiKey, BadKey, KeyHeader};
pub use remote::{Fault, Remote, RemoteError, client_for};
pub use reqwest::RequestBuilder;
