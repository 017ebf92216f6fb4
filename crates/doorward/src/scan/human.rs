//! Findings for a person, laid out as a compiler's errors are.

use std::io::{self, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use doorward_scan::{Failure, Finding, Quote, Scan, Verdict};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::input::Unreadable;
use super::output::Output;
use crate::terminal::{escaped, is_unseen};

const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();
const BLUE: Style = AnsiColor::Blue.on_default().bold();
const BOLD: Style = Style::new().bold();

/// Long lines are folded, not cut, since the passage is what the person came to read.
const COLUMNS: usize = 88;

#[derive(Default)]
pub struct Human {
    passed: usize,
    withheld: usize,
    not_scanned: usize,
    unreadable: usize,
}

impl Output for Human {
    fn add(&mut self, path: &Path, scan: Result<&Scan, &Unreadable>) -> io::Result<()> {
        let Ok(scan) = scan else {
            self.unreadable += 1;
            return Ok(());
        };
        *match scan.verdict {
            Verdict::Pass => &mut self.passed,
            Verdict::Withheld => &mut self.withheld,
            Verdict::NotScanned => &mut self.not_scanned,
        } += 1;
        let name =
            if path == "-" { "<stdin>".to_owned() } else { escaped(&path.to_string_lossy()) };
        let mut out = anstream::stdout().lock();
        for passage in scan.findings.chunk_by(|one, next| one.start == next.start) {
            write_passage(&mut out, &name, passage)?;
        }
        match unjudged(scan) {
            Some(problem) => writeln!(out, "{YELLOW}not scanned{YELLOW:#}: {name}: {problem}\n"),
            None => Ok(()),
        }
    }

    fn finish(self) -> io::Result<()> {
        let counts = [
            (self.withheld, RED, "withheld"),
            (self.not_scanned, YELLOW, "not scanned"),
            (self.unreadable, YELLOW, "unreadable"),
            (self.passed, GREEN, "passed"),
        ];
        let parts: Vec<_> = (counts.iter().filter(|(count, ..)| *count > 0))
            .map(|(count, style, outcome)| format!("{style}{count} {outcome}{style:#}"))
            .collect();
        let summary = if parts.is_empty() { "no files found".to_owned() } else { parts.join(", ") };
        writeln!(anstream::stdout(), "{summary}")
    }
}

/// Says how much of a text got no answer, if any of it did not.
pub fn unjudged(scan: &Scan) -> Option<String> {
    let mut failures = scan.chunks.iter().filter_map(|chunk| chunk.failure);
    let cause = match failures.next()? {
        Failure::Timeout => "the judge ran out of time",
        Failure::JudgeError => "the judge gave no usable answer",
    };
    Some(format!("{cause} on {} of {} chunks", 1 + failures.count(), scan.chunks.len()))
}

/// `findings` are those of one passage, one for each question.
fn write_passage(out: &mut impl Write, name: &str, findings: &[Finding]) -> io::Result<()> {
    let first = &findings[0];
    let margin = " ".repeat(first.to.line.to_string().len());
    let (question, meaning) = (first.question.name(), first.question.meaning());
    writeln!(out, "{RED}withheld[{question}]{RED:#}{BOLD}: this passage {meaning}{BOLD:#}")?;
    writeln!(out, "{margin}{BLUE}-->{BLUE:#} {name}:{}:{}", first.from.line, first.from.column)?;
    if let Some(quote) = &first.quote {
        writeln!(out, "{margin} {BLUE}|{BLUE:#}")?;
        write_lines(out, quote, first.from.line, margin.len())?;
    }

    let mut note = |text: String| writeln!(out, "{margin} {BLUE}={BLUE:#} {text}");
    for Finding { question, score, .. } in findings {
        note(format!(
            "{BOLD}{}{BOLD:#}, score {score} of 3: {}",
            question.name(),
            question.meaning()
        ))?;
    }
    if let Some(concealment) = first.concealment {
        note(format!("{BOLD}hidden{BOLD:#} {}", concealment.description()))?;
        let words = |text: &str| escaped(&text.split_whitespace().collect::<Vec<_>>().join(" "));
        if let Some(quote) =
            first.quote.as_ref().filter(|quote| words(&quote.revealed) != words(&quote.passage))
        {
            note(format!("{BOLD}a model reads{BOLD:#}: {}", words(&quote.revealed)))?;
        }
    }
    writeln!(out)
}

/// The quoted lines, with carets under the passage.
fn write_lines(
    out: &mut impl Write,
    quote: &Quote,
    first_line: usize,
    margin: usize,
) -> io::Result<()> {
    let lines: Vec<&str> = quote.passage.lines().collect();
    for (index, line) in lines.iter().enumerate() {
        let before = if index == 0 { visible(&quote.before) } else { String::new() };
        let after = if index + 1 == lines.len() { visible(&quote.after) } else { String::new() };
        let passage = visible(line);
        let indent = passage.width() - passage.trim_start().width();
        let marked = before.width() + indent..before.width() + passage.width();

        let mut label = (first_line + index).to_string();
        let mut column = 0;
        for row in folded(&format!("{before}{passage}{after}")) {
            writeln!(
                out,
                "{BLUE}{:>margin$} |{BLUE:#} {}",
                std::mem::take(&mut label),
                row.trim_end()
            )?;
            let carets = marked.start.max(column)..marked.end.min(column + row.trim_end().width());
            if !carets.is_empty() {
                let (gap, carets) = (" ".repeat(carets.start - column), "^".repeat(carets.len()));
                writeln!(out, "{BLUE}{:margin$} |{BLUE:#} {gap}{RED}{carets}{RED:#}", "")?;
            }
            column += row.width();
        }
    }
    Ok(())
}

/// Escapes unseen characters, and counts a long run of them in place of spelling it out.
fn visible(text: &str) -> String {
    let characters: Vec<char> = text.replace('\t', "    ").chars().collect();
    characters
        .chunk_by(|&one, &next| is_unseen(one) == is_unseen(next))
        .map(|run| match is_unseen(run[0]) && run.len() > 3 {
            true => "<invisible characters>".to_owned(),
            false => escaped(&run.iter().collect::<String>()),
        })
        .collect()
}

/// Rows of at most [`COLUMNS`], broken after a space where there is one.
fn folded(mut line: &str) -> Vec<&str> {
    let mut rows = Vec::new();
    loop {
        let mut width = 0;
        let overflows = |character: char| {
            width += character.width().unwrap_or(0);
            width > COLUMNS
        };
        let Some(full) = line.find(overflows) else { break };
        let (row, rest) = line.split_at(line[..full].rfind(' ').map_or(full, |space| space + 1));
        rows.push(row);
        line = rest;
    }
    rows.push(line);
    rows
}
