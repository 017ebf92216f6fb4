//! The `[server]` and `[limits]` settings.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use doorward_outbound::ApiKey;
use serde::Deserialize;

use crate::Network;

/// Where the server is, and whom it believes.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    /// The address to listen on.
    pub listen: SocketAddr,
    /// The folder of the SQLite file.
    pub data_dir: Option<PathBuf>,
    /// The proxies whose `X-Forwarded-For` and `X-Forwarded-Proto` count.
    pub trusted_proxies: Vec<Network>,
    /// A bearer token that opens `/metrics` and nothing else.
    pub metrics_token: Option<ApiKey>,
    /// What precedes the slug in a problem's `type`.
    pub problem_base: String,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8707).into(),
            data_dir: None,
            trusted_proxies: Vec::new(),
            metrics_token: None,
            problem_base: "/problems/".to_owned(),
        }
    }
}

/// How much callers may ask, and for how long.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Calls a minute for each caller. An address that presents job credentials has ten times it.
    pub model_input_per_min: u32,
    /// The time for one scan or search, waiting included.
    pub deadline_seconds: NonZeroU16,
    /// The most scans and searches in progress or waiting.
    pub queue: NonZeroU16,
    /// The most open connections.
    pub connections: NonZeroU16,
    /// The time that a client has to send its headers, to send its body, or to go on reading.
    pub client_timeout_seconds: NonZeroU16,
}

impl Limits {
    /// The time for one scan or search.
    pub fn deadline(&self) -> Duration {
        Duration::from_secs(self.deadline_seconds.get().into())
    }

    pub(crate) fn client_timeout(&self) -> Duration {
        Duration::from_secs(self.client_timeout_seconds.get().into())
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            model_input_per_min: 120,
            deadline_seconds: const { NonZeroU16::new(45).unwrap() },
            queue: const { NonZeroU16::new(256).unwrap() },
            connections: const { NonZeroU16::new(900).unwrap() },
            client_timeout_seconds: const { NonZeroU16::new(30).unwrap() },
        }
    }
}
