//! Scans results, and keeps back the words of those that do not pass.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Instant;

use doorward_scan::{PerQuestion, Question, Scan, Scanner, Score, Source, Usage, Verdict};
use serde::Serialize;

use crate::hits::Hit;
use crate::{Hits, Vendor};

const RESULTS_AT_ONCE: usize = 4;

/// The answer to a query.
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Search {
    /// Who searched.
    pub provider: Vendor,
    /// The results, in the provider's order.
    pub results: Vec<SearchResult>,
    /// How many of them did not pass.
    pub withheld: usize,
    /// The name of the model that judged.
    pub model: String,
    /// A hash of everything that can change a verdict.
    pub question_set: String,
    /// What the judging took.
    pub usage: Usage,
}

/// One result. Unless it passed, it has no title or snippet, and only the origin of its address.
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SearchResult {
    /// The address, or its scheme and host alone.
    pub url: String,
    /// At most 300 characters on one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// At most 1,000 characters on one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snippet: Option<String>,
    /// Whether a model may read it.
    pub verdict: Verdict,
    /// Its highest score.
    pub score: Score,
    /// Its score for each question, if it was scanned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scores: Option<PerQuestion<Score>>,
    /// The questions that scored 2 or more.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flagged: Vec<Question>,
}

impl Hits {
    /// Scans each result's title, address and snippet together. It blocks.
    pub fn scan(self, scanner: &Scanner, deadline: Instant) -> Search {
        let scans: Vec<_> = self.hits.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let work = || loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(Hit { title, url, snippet, .. }) = self.hits.get(index) else { break };
            let text = format!("Title: {title}\nURL: {url}\nSnippet: {snippet}");
            scans[index]
                .get_or_init(|| scanner.scan_until(&text, Source::SearchResult, Some(deadline)));
        };
        // Threads of their own, since a hosted judge would hold a shared pool's while it waits.
        thread::scope(|scope| {
            for _ in 1..RESULTS_AT_ONCE.min(self.hits.len()) {
                scope.spawn(work);
            }
            work();
        });

        let mut usage = Usage::default();
        let results: Vec<_> = (self.hits.into_iter())
            .zip(scans.into_iter().map(|scan| scan.into_inner().expect("every result was taken")))
            .map(|(hit, scan)| {
                usage += scan.usage;
                SearchResult::new(hit, scan)
            })
            .collect();
        Search {
            provider: self.vendor,
            withheld: results.iter().filter(|result| result.verdict != Verdict::Pass).count(),
            results,
            model: scanner.model().to_owned(),
            question_set: scanner.question_set().to_owned(),
            usage,
        }
    }
}

impl SearchResult {
    fn new(hit: Hit, scan: Scan) -> Self {
        let passed = scan.passed();
        Self {
            url: if passed { hit.url } else { hit.origin },
            title: passed.then_some(hit.title),
            snippet: passed.then_some(hit.snippet),
            verdict: scan.verdict,
            score: scan.score,
            scores: (scan.verdict != Verdict::NotScanned).then_some(scan.scores),
            flagged: scan.flagged,
        }
    }
}
