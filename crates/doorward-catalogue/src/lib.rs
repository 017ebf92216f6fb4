//! Endpoints, and the catalogues of their models' capabilities and prices.
//!
//! An [`Endpoint`] names the [`Source`]s that it needs. Each is fetched as a [`Catalogue`], apart
//! from any call. A [`Directory`] holds what has been fetched, and answers at once from that.

mod directory;
mod endpoint;
mod read;
mod source;

pub use directory::{Directory, NoEndpoint};
pub use endpoint::{Endpoint, EndpointKind, EndpointSettings};
pub use source::{Catalogue, CatalogueSetting, CatalogueSettings, Source, SourceKind};
