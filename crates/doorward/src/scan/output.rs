//! What the formats of `doorward scan` have in common, and the simplest of them.

use std::io::{self, Write};
use std::path::Path;

use doorward_scan::Scan;
use serde::Serialize;

use super::input::Unreadable;

/// A format for the scans of files.
pub trait Output {
    /// Takes one input's result. An unreadable one has already been named on standard error.
    fn add(&mut self, path: &Path, scan: Result<&Scan, &Unreadable>) -> io::Result<()>;

    fn finish(self) -> io::Result<()>;
}

/// A line of `--json` or `--jsonl`: what was scanned, then the answer or why there is none.
#[derive(Serialize)]
pub struct Line<'a, Label> {
    #[serde(flatten)]
    pub label: Label,
    #[serde(flatten)]
    pub answer: Answer<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Answer<'a> {
    Scanned(&'a Scan),
    /// It has a verdict, so that a caller who looks at nothing else does not see a pass.
    Unreadable {
        verdict: doorward_scan::Verdict,
        error: String,
    },
}

impl Answer<'_> {
    pub fn unreadable(cause: impl ToString) -> Self {
        Self::Unreadable { verdict: doorward_scan::Verdict::NotScanned, error: cause.to_string() }
    }
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    io::stdout().write_all(&line)
}

pub struct Json;

impl Output for Json {
    fn add(&mut self, path: &Path, scan: Result<&Scan, &Unreadable>) -> io::Result<()> {
        let label = serde_json::json!({ "path": path.to_string_lossy() });
        print_json(&Line { label, answer: scan.map_or_else(Answer::unreadable, Answer::Scanned) })
    }

    fn finish(self) -> io::Result<()> {
        Ok(())
    }
}
