//! Prints records as a table, or as JSON lines.

use std::io::{self, Write};

use doorward_store::Page;
use jiff::Timestamp;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;
use uuid::Uuid;

use crate::Failure;
use crate::terminal::escaped;

#[derive(clap::Args)]
pub struct Listing {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct PagedListing {
    #[command(flatten)]
    pub listing: Listing,

    /// The most to list
    #[arg(long, default_value_t = 100)]
    limit: u16,

    /// List those older than this id
    #[arg(long, value_name = "ID")]
    before: Option<Uuid>,
}

impl PagedListing {
    pub fn page(&self) -> Page {
        Page { before: self.before, limit: self.limit }
    }
}

impl Listing {
    pub fn print<T: Serialize, const N: usize>(
        &self,
        records: &[T],
        headings: [&str; N],
        cells: impl Fn(&T) -> [String; N],
    ) -> Result<(), Failure> {
        let mut out = io::stdout().lock();
        if self.json {
            for record in records {
                writeln!(out, "{}", serde_json::to_string(record)?)?;
            }
            return Ok(());
        }
        let rows = records.iter().map(|record| cells(record).map(|cell| escaped(&cell)));
        let rows: Vec<_> = [headings.map(str::to_owned)].into_iter().chain(rows).collect();
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter().map(|row| row[column].width()).max().unwrap_or(0)
        });
        for row in rows {
            let padded = row
                .iter()
                .zip(widths)
                .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.width()));
            writeln!(out, "{}", padded.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

pub fn minute(time: Timestamp) -> String {
    time.strftime("%F %R UTC").to_string()
}
