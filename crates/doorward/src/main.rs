//! The `doorward` command.

mod outcome;
mod scan;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use doorward_scan::Scanner;

/// Decides what a model may read.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Look for prompt injection in files, folders or standard input
    Scan(scan::Arguments),
}

fn main() -> ExitCode {
    match Arguments::parse().command {
        Command::Scan(arguments) => scan::run(&arguments, &Scanner::builtin()).into(),
    }
}
