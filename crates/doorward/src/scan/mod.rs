//! `doorward scan`.

mod human;
mod input;
mod jsonl;
mod ordered;
mod output;
mod progress;
mod sarif;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use doorward_scan::{Scanner, Source};

use crate::outcome::Outcome;
use crate::terminal::complain;
use output::{Json, Output};
use progress::Progress;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 pass, 1 withheld, 2 wrong use or unreadable input, 3 not scanned."
)]
pub struct Arguments {
    /// Files or folders; `-`, or nothing, reads standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Where the text came from
    #[arg(long, default_value = "input_file")]
    #[arg(value_parser = PossibleValuesParser::new(Source::ALL.map(Source::name)).try_map(|name| name.parse::<Source>()))]
    source: Source,

    /// Print one JSON object a line for each input
    #[arg(long, group = "format")]
    json: bool,

    /// Print one SARIF 2.1.0 log for all inputs
    #[arg(long, group = "format")]
    sarif: bool,

    /// Answer {"id", "text", "source"?} lines from standard input, in order and as they come
    #[arg(long, group = "format", conflicts_with = "paths")]
    jsonl: bool,
}

pub fn run(arguments: &Arguments, scanner: &Scanner) -> Outcome {
    let written = if arguments.jsonl {
        jsonl::answer_lines(scanner, arguments.source)
    } else if arguments.paths.is_empty() && io::stdin().is_terminal() {
        complain("nothing to scan: name a file or folder, or `-` to type a text");
        Ok(Outcome::Failed)
    } else if arguments.json {
        scan_paths(arguments, scanner, Json)
    } else if arguments.sarif {
        scan_paths(arguments, scanner, sarif::Sarif::new(scanner))
    } else {
        scan_paths(arguments, scanner, human::Human::default())
    };
    // A reader that has gone needs no message, but what was left unscanned is still no pass.
    written.unwrap_or_else(|error| {
        if error.kind() != io::ErrorKind::BrokenPipe {
            complain(format_args!("cannot write the answer: {error}"));
        }
        Outcome::Failed
    })
}

fn scan_paths(
    arguments: &Arguments,
    scanner: &Scanner,
    mut output: impl Output,
) -> io::Result<Outcome> {
    let inputs = input::find(&arguments.paths);
    let progress = Progress::new(inputs.iter().map(input::Input::size).sum());
    let (scanner, source, bar) = (scanner.clone(), arguments.source, progress.clone());
    let scans = ordered::map(inputs.into_iter(), move |input| {
        (input.path().to_owned(), input.scan(&scanner, source, &bar))
    });

    let mut outcome = Outcome::Pass;
    for (path, scan) in scans {
        outcome = outcome.max(scan.as_ref().map_or(Outcome::Failed, |scan| scan.verdict.into()));
        progress.aside(|| {
            if let Err(cause) = &scan {
                complain(format_args!("{}: {cause}", path.display()));
            }
            output.add(&path, scan.as_ref())
        })?;
    }
    progress.finish();
    output.finish()?;
    Ok(outcome)
}
