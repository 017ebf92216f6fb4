//! The commands that work on the store directly, whether or not a server is running.

pub mod account;
pub mod job;
pub mod key;
mod listing;

use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use doorward_store::Store;
use strum::VariantNames;

use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::{Failure, RUNTIME};

#[derive(clap::Args)]
pub struct DataDir {
    /// The folder of the SQLite file [default: doorward in your data folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
}

/// A command, and where its store is.
#[derive(clap::Args)]
pub struct InStore<C: clap::Subcommand> {
    #[command(subcommand)]
    command: C,

    #[command(flatten)]
    data: DataDir,
}

impl<C: clap::Subcommand> InStore<C> {
    pub fn run(
        self,
        settings: &Settings,
        run: impl AsyncFnOnce(C, &Store) -> Result<(), Failure>,
    ) -> Result<Outcome, Failure> {
        RUNTIME.block_on(async {
            let store = Store::open(&settings.database(self.data.data_dir)?).await?;
            let outcome = run(self.command, &store).await;
            store.close().await;
            outcome.map(|()| Outcome::Pass)
        })
    }
}

/// Parses one of an enum's words, and lists them in the help.
fn word_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|word| word.parse::<T>())
}
