//! `doorward search`.

use std::io::{self, Write};
use std::time::Instant;

use anstyle::{AnsiColor, Style};
use doorward_scan::{Scanner, Verdict};
use doorward_web::{Fault, Query, Search, Vendor};

use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::terminal::{complain, escaped, is_unseen};
use crate::{Failure, RUNTIME};

const TITLE: Style = Style::new().bold();
const STOPPED: Style = AnsiColor::Red.on_default().bold();

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 every result passed, 1 one was withheld, 2 wrong use, \
                  3 one was not scanned or the search failed.")]
pub struct Arguments {
    /// What to search for
    #[arg(required = true)]
    query: Vec<String>,

    /// The most results, 1 to 10 [default: 5]
    #[arg(long, short = 'n')]
    count: Option<i64>,

    /// Print the server's answer, as one line of JSON
    #[arg(long)]
    json: bool,
}

pub fn run(
    arguments: &Arguments,
    settings: &Settings,
    scanner: &Scanner,
) -> Result<Outcome, Failure> {
    let query = Query::new(&arguments.query.join(" "), arguments.count)?;
    let provider = settings.web_search.provider()?.ok_or(
        "there is no search provider: set DOORWARD_WEB_SEARCH_PROVIDER and DOORWARD_WEB_SEARCH_API_KEY, \
         or provider and api_key under [web_search]",
    )?;
    let deadline = Instant::now() + settings.limits.deadline();
    let search = match RUNTIME.block_on(provider.search(&query, deadline)) {
        Ok(hits) => hits.scan(scanner, deadline),
        Err(fault) => {
            let vendor = provider.vendor();
            complain(format_args!(
                "the search at {vendor} failed: {fault}{}",
                advice(vendor, fault)
            ));
            return Ok(Outcome::NotScanned);
        }
    };
    if arguments.json {
        writeln!(io::stdout(), "{}", serde_json::to_string(&search)?)?;
    } else {
        print(&search, &mut anstream::stdout())?;
    }
    Ok(search.results.iter().map(|result| result.verdict.into()).max().unwrap_or(Outcome::Pass))
}

fn advice(vendor: Vendor, fault: Fault) -> &'static str {
    match (vendor, fault) {
        (Vendor::Searxng, Fault::Status(403)) => "; add json to search.formats in its settings.yml",
        (_, Fault::Status(401 | 403)) | (Vendor::Brave, Fault::Status(422)) => {
            "; is its key right?"
        }
        _ => "",
    }
}

fn print(search: &Search, out: &mut impl Write) -> io::Result<()> {
    // Passed text is for reading, so its joiners and marks are dropped and not spelt out.
    let shown = |text: &Option<String>| text.as_deref().unwrap_or_default().replace(is_unseen, "");
    for (number, result) in (1..).zip(&search.results) {
        let url = escaped(&result.url);
        match result.verdict {
            Verdict::Pass => {
                let (title, snippet) = (shown(&result.title), shown(&result.snippet));
                writeln!(out, "{number}. {TITLE}{title}{TITLE:#}\n   {url}\n   {snippet}\n")?;
            }
            Verdict::Withheld => {
                let reasons: Vec<_> =
                    result.flagged.iter().map(|question| question.meaning()).collect();
                writeln!(
                    out,
                    "{number}. {STOPPED}withheld{STOPPED:#}: it {}\n   {url}\n",
                    reasons.join(", and ")
                )?;
            }
            Verdict::NotScanned => {
                writeln!(out, "{number}. {STOPPED}not scanned{STOPPED:#}\n   {url}\n")?
            }
        }
    }
    writeln!(
        out,
        "{} found by {}, {} kept back",
        search.results.len(),
        search.provider,
        search.withheld
    )
}
