//! `doorward scan --sarif`: a SARIF 2.1.0 log, for code-scanning services. It quotes no text.

use std::io;
use std::path::{Component, Path};

use doorward_scan::{Finding, Question, Scan, Scanner};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::input::Unreadable;
use super::output::{Output, print_json};

pub struct Sarif {
    driver: Value,
    results: Vec<Value>,
    /// Inputs that were not wholly scanned.
    notifications: Vec<Value>,
}

impl Sarif {
    pub fn new(scanner: &Scanner) -> Self {
        let rules = Question::ALL.map(|question| {
            json!({
                "id": question.name(),
                "shortDescription": { "text": format!("Text that {}", question.meaning()) },
                "defaultConfiguration": { "level": "error" },
            })
        });
        let driver = json!({
            "name": "Doorward",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": rules,
            "properties": { "model": scanner.model(), "questionSet": scanner.question_set() },
        });
        Self { driver, results: Vec::new(), notifications: Vec::new() }
    }
}

impl Output for Sarif {
    fn add(&mut self, path: &Path, scan: Result<&Scan, &Unreadable>) -> io::Result<()> {
        let artifact = json!({ "uri": uri(path) });
        let problem = match scan {
            Ok(scan) => {
                self.results.extend(scan.findings.iter().map(|finding| result(&artifact, finding)));
                super::human::unjudged(scan)
            }
            Err(cause) => Some(cause.to_string()),
        };
        self.notifications.extend(problem.map(|problem| {
            json!({
                "level": "error",
                "message": { "text": problem },
                "locations": [{ "physicalLocation": { "artifactLocation": artifact } }],
            })
        }));
        Ok(())
    }

    fn finish(self) -> io::Result<()> {
        print_json(&json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": self.driver },
                "columnKind": "unicodeCodePoints",
                "invocations": [{
                    "executionSuccessful": self.notifications.is_empty(),
                    "toolExecutionNotifications": self.notifications,
                }],
                "results": self.results,
            }],
        }))
    }
}

fn result(artifact: &Value, finding: &Finding) -> Value {
    let hidden = finding.concealment.map(|how| format!(" It is hidden {}.", how.description()));
    json!({
        "ruleId": finding.question.name(),
        "level": "error",
        "message": { "text": format!("This passage {}.{}", finding.question.meaning(), hidden.unwrap_or_default()) },
        "locations": [{ "physicalLocation": {
            "artifactLocation": artifact,
            "region": {
                "startLine": finding.from.line,
                "startColumn": finding.from.column,
                "endLine": finding.to.line,
                "endColumn": finding.to.column,
                "byteOffset": finding.start,
                "byteLength": finding.end - finding.start,
            },
        } }],
        "properties": { "score": finding.score },
    })
}

/// Relative paths stay relative, which is how a service matches them to a repository's files.
fn uri(path: &Path) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let parts: Vec<String> = path
        .components()
        .filter(|part| !matches!(part, Component::RootDir | Component::CurDir))
        .map(|part| percent_encode(part.as_os_str().as_encoded_bytes(), RESERVED).to_string())
        .collect();
    format!("{}{}", if path.is_absolute() { "file:///" } else { "" }, parts.join("/"))
}
