//! The `doorward` command.

mod doctor;
mod init;
mod logging;
mod outcome;
mod records;
mod scan;
mod search;
mod serve;
mod settings;
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::LazyLock;

use clap::{Parser, Subcommand};
use tokio::runtime::Runtime;

use outcome::Outcome;
use records::{InStore, account, job, key};
use settings::Settings;
use terminal::complain;

/// An error whose message is ready for a person.
type Failure = Box<dyn std::error::Error>;

/// A gateway call makes many small allocations, and frees some on other threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Started on first use, which a scan with the built-in judge never makes.
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Runtime::new().expect("the system can start threads"));

/// Decides what a model may read, and whether a call to it may be made.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// The settings file [default: doorward/doorward.toml in your configuration folder]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Look for prompt injection in files, folders or standard input
    Scan(scan::Arguments),
    /// Search the web, and show the results that pass the scan
    Search(search::Arguments),
    /// Serve the gateway, the guard, the scan and the search over HTTP
    Serve(serve::Arguments),
    /// Write a settings file, with each setting explained
    Init,
    /// Check the settings, and each task against its endpoints' models
    Doctor(doctor::Arguments),
    /// Mint, list and end the credentials with which programs scan and search
    Job(InStore<job::Command>),
    /// Make, list and revoke application keys
    Key(InStore<key::Command>),
    /// Manage the people who can sign in
    Account(InStore<account::Command>),
}

fn main() -> ExitCode {
    let outcome = run(Arguments::parse()).unwrap_or_else(|failure| {
        // A reader that has gone needs no message.
        if failure.downcast_ref().map(std::io::Error::kind) != Some(std::io::ErrorKind::BrokenPipe)
        {
            complain(failure);
        }
        Outcome::Failed
    });
    outcome.into()
}

fn run(Arguments { command, config }: Arguments) -> Result<Outcome, Failure> {
    let settings = match command {
        Command::Init => Settings::default(),
        _ => Settings::load(config.as_deref())?,
    };
    match command {
        Command::Serve(_) => logging::as_json(),
        _ => logging::for_people(),
    }
    match command {
        Command::Scan(arguments) => {
            with_judge(&settings, |scanner| Ok(scan::run(&arguments, scanner)))
        }
        Command::Search(arguments) => {
            with_judge(&settings, |scanner| search::run(&arguments, &settings, scanner))
        }
        Command::Serve(arguments) => {
            RUNTIME.block_on(serve::run(arguments, config.as_deref(), settings))
        }
        Command::Init => init::run(config),
        Command::Doctor(arguments) => doctor::run(&arguments, &settings),
        Command::Job(command) => command.run(&settings, job::run),
        Command::Key(command) => {
            command.run(&settings, async |command, store| key::run(command, store, &settings).await)
        }
        Command::Account(command) => command.run(&settings, account::run),
    }
}

fn with_judge(
    settings: &Settings,
    run: impl FnOnce(&doorward_scan::Scanner) -> Result<Outcome, Failure>,
) -> Result<Outcome, Failure> {
    match settings.scanner()? {
        Some(scanner) => run(&scanner),
        None => {
            complain("nothing was scanned, because the judge's type is set to none");
            Ok(Outcome::NotScanned)
        }
    }
}
