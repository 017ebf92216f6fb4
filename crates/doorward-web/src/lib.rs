//! Web search whose results are scanned before a model reads them.
//!
//! [`SearchSettings`] describe a [`Provider`]. It answers a [`Query`] with [`Hits`], which have no
//! public contents: the only way to read them is [`Hits::scan`], which gives a [`Search`].

mod hits;
mod provider;
mod query;
mod search;
mod vendor;

pub use doorward_outbound::Fault;
pub use hits::Hits;
pub use provider::{BadSearchSettings, Provider, SearchSettings};
pub use query::{BadQuery, Query};
pub use search::{Search, SearchResult};
pub use vendor::Vendor;
