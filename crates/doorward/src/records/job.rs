//! `doorward job`.

use std::io::{self, Write};
use std::num::NonZeroU32;

use doorward_store::{Job, JobKind, Meter, Name, NewJob, Store};
use jiff::{Span, SpanRelativeTo, Timestamp};
use secrecy::ExposeSecret;
use strum::VariantNames;
use uuid::Uuid;

use super::listing::{PagedListing, minute, or_dash};
use super::word_of;
use crate::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new job's credential, which cannot be shown again
    New {
        /// A service has no caps and no end; a draft or a run has caps, and lasts a day
        #[arg(long, value_parser = word_of::<JobKind>())]
        kind: JobKind,

        /// What to call it in lists
        #[arg(long)]
        name: Option<Name>,

        /// Its lifetime, such as 30m, 12h or 90d
        #[arg(long, value_name = "TIME", value_parser = seconds)]
        expires_in: Option<NonZeroU32>,

        /// A cap that replaces or adds to the kind's, such as search=25 or page=0
        #[arg(long, value_name = "CALL=N", value_parser = cap)]
        cap: Vec<(Meter, u32)>,
    },
    /// List jobs, newest first, with what they have used
    List(PagedListing),
    /// Stop a job's credential working
    End {
        /// The job's id, as listed
        id: Uuid,
    },
}

pub async fn run(command: Command, store: &Store) -> Result<(), Failure> {
    let now = Timestamp::now();
    match command {
        Command::New { kind, name, expires_in, cap } => {
            let new = NewJob { kind, name, seconds: expires_in, caps: cap.into_iter().collect() };
            let (_, credential) = store.create_job(new, now).await?;
            Ok(writeln!(io::stdout(), "{}", credential.expose_secret())?)
        }
        Command::List(paged) => {
            let headings = ["ID", "KIND", "NAME", "STATE", "EXPIRES", "CALLS", "WITHHELD", "CAPS"];
            paged.listing.print(&store.jobs(paged.page(), now).await?, headings, cells)
        }
        Command::End { id } => match store.end_job(id, now).await? {
            true => Ok(()),
            false => Err("no job has that id; `doorward job list` shows them".into()),
        },
    }
}

fn cells(job: &Job) -> [String; 8] {
    let caps: Vec<_> =
        job.caps.iter().map(|(meter, cap)| format!("{meter} {}/{}", cap.used, cap.cap)).collect();
    [
        job.id.to_string(),
        job.kind.to_string(),
        or_dash(job.name.as_ref()),
        job.state.to_string(),
        or_dash(job.expires_at.map(minute)),
        job.spend.calls.to_string(),
        job.spend.withheld.to_string(),
        caps.join(", "),
    ]
}

fn seconds(text: &str) -> Result<NonZeroU32, &'static str> {
    let duration =
        text.parse().and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let seconds = duration.ok().and_then(|duration| u32::try_from(duration.as_secs()).ok());
    seconds.and_then(NonZeroU32::new).ok_or("give a time such as 30m, 12h or 90d")
}

fn cap(text: &str) -> Result<(Meter, u32), String> {
    let cap =
        text.split_once('=').and_then(|(meter, cap)| meter.parse().ok().zip(cap.parse().ok()));
    cap.ok_or_else(|| format!("give CALL=N, where CALL is one of {}", Meter::VARIANTS.join(", ")))
}
