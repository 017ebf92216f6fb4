//! `doorward key`.

use std::io::{self, Write};

use doorward_guard::Label;
use doorward_store::{Name, NewKey, Store};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use uuid::Uuid;

use super::listing::{PagedListing, minute, or_dash};
use crate::Failure;
use crate::settings::Settings;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new application key, which cannot be shown again
    New {
        /// What it is for
        #[arg(long)]
        name: Name,
        /// Bind it to a task, which a call then cannot change
        #[arg(long)]
        task: Option<Label>,
        /// Bind it to a user, whom a call then cannot change
        #[arg(long)]
        user: Option<Label>,
    },
    /// List keys, newest first
    List(PagedListing),
    /// Stop a key working
    Revoke {
        /// The key's id, as listed
        id: Uuid,
    },
}

pub async fn run(command: Command, store: &Store, settings: &Settings) -> Result<(), Failure> {
    match command {
        Command::New { name, task, user } => {
            if task.as_ref().is_some_and(|task| !settings.allows_task(task)) {
                return Err("that task is not declared under [tasks] in the settings".into());
            }
            let (_, secret) =
                store.create_key(NewKey { name, task, user }, Timestamp::now()).await?;
            Ok(writeln!(io::stdout(), "{}", secret.expose_secret())?)
        }
        Command::List(paged) => {
            let keys = store.keys(paged.page()).await?;
            paged.listing.print(
                &keys,
                ["ID", "NAME", "TASK", "USER", "CREATED", "REVOKED"],
                |key| {
                    [
                        key.id.to_string(),
                        key.name.to_string(),
                        or_dash(key.task.as_ref()),
                        or_dash(key.user.as_ref()),
                        minute(key.created_at),
                        or_dash(key.revoked_at.map(minute)),
                    ]
                },
            )
        }
        Command::Revoke { id } => match store.revoke_key(id, Timestamp::now()).await? {
            true => Ok(()),
            false => Err("no key has that id; `doorward key list` shows them".into()),
        },
    }
}
