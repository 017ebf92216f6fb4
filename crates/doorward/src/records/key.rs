//! `doorward key`.

use std::io::{self, Write};

use doorward_store::{Name, Store};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use uuid::Uuid;

use super::listing::{PagedListing, minute, or_dash};
use crate::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new application key, which cannot be shown again
    New {
        /// What it is for
        #[arg(long)]
        name: Name,
    },
    /// List keys, newest first
    List(PagedListing),
    /// Stop a key working
    Revoke {
        /// The key's id, as listed
        id: Uuid,
    },
}

pub async fn run(command: Command, store: &Store) -> Result<(), Failure> {
    match command {
        Command::New { name } => {
            let (_, secret) = store.create_key(name, Timestamp::now()).await?;
            Ok(writeln!(io::stdout(), "{}", secret.expose_secret())?)
        }
        Command::List(paged) => {
            let keys = store.keys(paged.page()).await?;
            paged.listing.print(&keys, ["ID", "NAME", "CREATED", "REVOKED"], |key| {
                [
                    key.id.to_string(),
                    key.name.to_string(),
                    minute(key.created_at),
                    or_dash(key.revoked_at.map(minute)),
                ]
            })
        }
        Command::Revoke { id } => match store.revoke_key(id, Timestamp::now()).await? {
            true => Ok(()),
            false => Err("no key has that id; `doorward key list` shows them".into()),
        },
    }
}
