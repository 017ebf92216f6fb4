//! `doorward scan --jsonl`: one answer for each line of standard input.

use std::io::{self, BufRead, BufReader};

use doorward_scan::{Scan, Scanner, Source};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::output::{Answer, Line, print_json};
use super::{input, ordered};
use crate::outcome::Outcome;
use crate::terminal::complain;

/// Members are checked here rather than by serde, whose messages would quote them.
#[derive(Deserialize)]
struct Request {
    id: Id,
    #[serde(default)]
    text: Value,
    #[serde(default)]
    source: Value,
}

/// Returned exactly as it was written, whatever its type or size.
type Id = Option<Box<RawValue>>;

#[derive(Serialize)]
struct Label {
    id: Id,
}

pub fn answer_lines(scanner: &Scanner, default_source: Source) -> io::Result<Outcome> {
    let scanner = scanner.clone();
    let mut has_failed = false;
    let lines = (1_u64..)
        .zip(BufReader::new(input::as_utf8(io::stdin())).split(b'\n'))
        // A broken input would go on failing for ever, so its first error is its last line.
        .take_while(move |(_, line)| !std::mem::replace(&mut has_failed, line.is_err()))
        .filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()));
    let answers = ordered::map(lines, move |(number, line)| {
        let (id, scan) = match parse(line) {
            Ok(request) => {
                let scan = scan(&request, &scanner, default_source);
                (request.id, scan)
            }
            Err(cause) => (None, Err(cause)),
        };
        (id, scan.map_err(|cause| format!("line {number}: {cause}")))
    });

    let mut outcome = Outcome::Pass;
    for (id, scan) in answers {
        if let Err(cause) = &scan {
            complain(cause);
            outcome = Outcome::Failed;
        }
        let answer = scan.as_ref().map_or_else(Answer::unreadable, Answer::Scanned);
        print_json(&Line { label: Label { id }, answer })?;
    }
    Ok(outcome)
}

fn parse(line: io::Result<Vec<u8>>) -> Result<Request, String> {
    let line = line.map_err(|error| error.to_string())?;
    let json = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line);
    serde_json::from_slice(json).map_err(|error| match error.is_data() {
        true => r#"expected an object with one "id" and one "text""#.to_owned(),
        false => format!("not valid JSON in UTF-8 (at column {})", error.column()),
    })
}

fn scan(request: &Request, scanner: &Scanner, default_source: Source) -> Result<Scan, String> {
    let text = request.text.as_str().ok_or(r#""text" must be a string"#)?;
    let source = match &request.source {
        Value::Null => default_source,
        named => named
            .as_str()
            .unwrap_or_default()
            .parse::<Source>()
            .map_err(|error| error.to_string())?,
    };
    Ok(scanner.scan(text, source))
}
