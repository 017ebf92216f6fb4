//! `doorward account`.

use std::io::{self, BufRead, IsTerminal, Read};

use doorward_store::{Name, PasswordHash, Role, Store};
use jiff::Timestamp;
use uuid::Uuid;

use super::listing::{Listing, minute, or_dash};
use super::word_of;
use crate::Failure;

/// More than the longest password can take.
const MOST_LINE_BYTES: u64 = 4096;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create an account; its password is asked for, or read from standard input
    New(WithRole),
    /// List accounts
    List(Listing),
    /// Give an account another role
    Role(WithRole),
    /// Take away an account's role, so that it can do nothing
    Disable(Named),
    /// Set an account's password, and sign it out everywhere
    Password(Named),
}

#[derive(clap::Args)]
pub struct Named {
    /// What the person signs in as
    #[arg(long)]
    name: Name,
}

#[derive(clap::Args)]
pub struct WithRole {
    #[command(flatten)]
    account: Named,

    /// A viewer reads and scans; a manager or an owner also makes changes
    #[arg(long, value_parser = word_of::<Role>())]
    role: Role,
}

pub async fn run(command: Command, store: &Store) -> Result<(), Failure> {
    match command {
        Command::New(WithRole { account, role }) => {
            store.create_account(account.name, role, &new_password()?, Timestamp::now()).await?;
            anstream::eprintln!("Created the {role}. Sign in at POST /api/v1/session.");
        }
        Command::List(listing) => {
            listing.print(&store.accounts().await?, ["NAME", "ROLE", "CREATED"], |account| {
                [account.name.to_string(), or_dash(account.role), minute(account.created_at)]
            })?;
        }
        Command::Role(WithRole { account, role }) => {
            store.set_role(account.id(store).await?, Some(role)).await?
        }
        Command::Disable(account) => store.set_role(account.id(store).await?, None).await?,
        Command::Password(account) => {
            store.set_password(account.id(store).await?, &new_password()?).await?
        }
    }
    Ok(())
}

impl Named {
    async fn id(&self, store: &Store) -> Result<Uuid, Failure> {
        let found = store.account_named(&self.name).await?;
        Ok(found.ok_or("no account has that name; `doorward account list` shows them")?.0.id)
    }
}

/// Never an argument, which other users and the shell's history could read.
fn new_password() -> Result<PasswordHash, Failure> {
    if io::stdin().is_terminal() {
        let password = rpassword::prompt_password("Password (12 characters or more): ")?;
        let hash = PasswordHash::new(&password)?;
        let matches = rpassword::prompt_password("Again: ")? == password;
        return if matches { Ok(hash) } else { Err("the two passwords differ".into()) };
    }
    let mut line = String::new();
    io::stdin().lock().take(MOST_LINE_BYTES).read_line(&mut line)?;
    Ok(PasswordHash::new(line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']))?)
}
