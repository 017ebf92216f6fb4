//! The scan in the gateway. Clients resend their whole history, so each text is judged only once.

use std::collections::HashMap;
use std::time::Instant;

use axum::http::StatusCode;
use doorward_guard::ScanMode;
use doorward_keeper::Ticket;
use doorward_scan::{Scanner, Source, Verdict};
use doorward_wire::{Editor, Part, PartKind, Request};
use futures_util::future::join_all;
use quick_cache::sync::Cache;
use sha2::{Digest, Sha256};

use crate::app::App;
use crate::failure::Failure;

/// About 12 MB when full.
const TEXTS_REMEMBERED: usize = 200_000;
/// How many of one call's new texts are judged at once.
const LANES: usize = 8;

type Fingerprint = [u8; 32];

/// Verdicts by the digest of a text and its source. The judge, its questions and the exemptions
/// are fixed while the server runs, and this lasts no longer. `not_scanned` is never kept.
pub(super) struct Verdicts(Cache<Fingerprint, Verdict>);

impl Verdicts {
    pub fn new() -> Self {
        Self(Cache::new(TEXTS_REMEMBERED))
    }
}

/// Judges the request's parts, notes their fate in the row, and withholds or refuses by `mode`.
pub(super) async fn screen(
    app: &App,
    mode: ScanMode,
    request: &Request<'_>,
    editor: &mut Editor<'_>,
    ticket: &mut Ticket,
) -> Result<(), Failure> {
    if mode == ScanMode::Off {
        return Ok(());
    }
    for &(what, count) in &request.summary.unscannable {
        ticket.entry.note(what, "unscannable", count);
    }
    let looked_up = request.parts.iter().map(|part| fingerprint(request, part));
    let known: Vec<_> =
        looked_up.map(|print| (print, app.gateway.verdicts.0.get(&print))).collect();
    let unknown =
        std::iter::zip(&request.parts, &known).filter(|(_, (_, verdict))| verdict.is_none());
    let unknown: HashMap<_, _> = unknown.map(|(part, &(print, _))| (print, part)).collect();
    let judged = match pace(app, ticket, !unknown.is_empty()) {
        Ok(()) => judge(app, request, unknown).await,
        Err(_) if mode == ScanMode::Observe => Ok(HashMap::new()),
        Err(failure) => Err(failure),
    };
    let judged = judged.inspect_err(|failure| ticket.refuse(failure.code()))?;

    let mut refused = None;
    for (part, (print, before)) in std::iter::zip(&request.parts, known) {
        let verdict = before.or(judged.get(&print).copied()).unwrap_or(Verdict::NotScanned);
        ticket.entry.note(part.kind.name(), verdict.name(), 1);
        match (verdict, mode) {
            (Verdict::Pass, _) => {}
            (_, ScanMode::Observe) => ticket.entry.observed = true,
            // To refuse what was flagged in an earlier turn would end the conversation for good.
            (Verdict::Withheld, ScanMode::Refuse) if part.is_latest || before.is_none() => {
                refused = Some((part, verdict));
            }
            (_, ScanMode::Refuse) if part.is_latest => refused = refused.or(Some((part, verdict))),
            _ => editor.withhold(part, &notice(part.kind, verdict)),
        }
    }
    ticket.entry.scan.iter().for_each(|note| app.metrics.count_parts(note));
    let Some((part, verdict)) = refused else { return Ok(()) };
    let kind = part.kind;
    let message = format!("The call was refused for a {}: {}.", noun(kind), cause(verdict));
    let failure = match verdict {
        Verdict::Withheld => Failure::new(StatusCode::BAD_REQUEST, "input_withheld", message),
        // No retry makes a file readable.
        _ if request.text(part).is_none() => {
            Failure::new(StatusCode::BAD_REQUEST, "input_not_scanned", message)
        }
        _ => Failure::new(StatusCode::SERVICE_UNAVAILABLE, "input_not_scanned", message).passing(),
    };
    ticket.refuse(failure.code());
    Err(failure.with("part", kind.name()))
}

/// A hosted judge spends the operator's key, so an application's calls that need it are limited.
fn pace(app: &App, ticket: &Ticket, has_new_text: bool) -> Result<(), Failure> {
    if !(has_new_text && app.server.judging.as_ref().is_some_and(|judging| judging.is_hosted)) {
        return Ok(());
    }
    let allowance = app.budgets.keys.spend(ticket.entry.key, Instant::now());
    allowance.wait().map_or(Ok(()), |seconds| {
        let message = "This key has had too many calls scanned; see limits.model_input_per_min.";
        Err(Failure::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message)
            .passing_in(seconds))
    })
}

/// Whatever it gives no verdict for was not scanned.
async fn judge(
    app: &App,
    request: &Request<'_>,
    parts: HashMap<Fingerprint, &Part>,
) -> Result<HashMap<Fingerprint, Verdict>, Failure> {
    let Some(judging) = app.server.judging.as_ref().filter(|_| !parts.is_empty()) else {
        return Ok(HashMap::new());
    };
    let place = app.queue.enter().map_err(|_| {
        Failure::new(StatusCode::SERVICE_UNAVAILABLE, "busy", "Too many scans are waiting.")
            .passing()
    })?;
    let mut lanes = vec![Vec::new(); parts.len().min(LANES)];
    for (index, (print, part)) in parts.into_iter().enumerate() {
        lanes[index % LANES]
            .extend(request.text(part).map(|text| (print, source(part.kind), text)));
    }
    let deadline = Instant::now() + app.server.limits.deadline();
    let lanes = lanes.into_iter().map(|texts| {
        let (scanner, verdicts) = (judging.scanner.clone(), app.gateway.verdicts.clone());
        place.run(move || judge_in_turn(&scanner, &verdicts, texts, deadline))
    });
    Ok(join_all(lanes).await.into_iter().flatten().flatten().collect())
}

/// Each verdict is kept as it comes, so that a call that runs out of time gets further next time.
fn judge_in_turn(
    scanner: &Scanner,
    verdicts: &Verdicts,
    texts: Vec<(Fingerprint, Source, String)>,
    deadline: Instant,
) -> Vec<(Fingerprint, Verdict)> {
    let in_time = texts.into_iter().take_while(|_| Instant::now() < deadline);
    let judged = in_time.map(|(print, source, text)| {
        let verdict = scanner.scan_until(&text, source, Some(deadline)).verdict;
        if verdict != Verdict::NotScanned {
            verdicts.0.insert(print, verdict);
        }
        (print, verdict)
    });
    judged.collect()
}

fn fingerprint(request: &Request<'_>, part: &Part) -> Fingerprint {
    let start = Sha256::new_with_prefix([source(part.kind) as u8]);
    request.spelling(part).fold(start, Sha256::chain_update).finalize().into()
}

fn source(kind: PartKind) -> Source {
    match kind {
        PartKind::ToolResult | PartKind::UnknownShape => Source::Page,
        PartKind::Document => Source::InputFile,
        PartKind::SearchResult => Source::SearchResult,
        PartKind::ToolDescription => Source::Registry,
        PartKind::UserMessage | PartKind::SystemPrompt => Source::Description,
    }
}

/// It depends on nothing that could differ between turns, so the provider's prompt cache holds.
fn notice(kind: PartKind, verdict: Verdict) -> String {
    format!("[Doorward withheld this {}: {}.]", noun(kind), cause(verdict))
}

fn noun(kind: PartKind) -> String {
    if kind == PartKind::UnknownShape { "text".to_owned() } else { kind.name().replace('_', " ") }
}

fn cause(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Withheld => "it appears to contain a prompt injection",
        _ => "it could not be scanned",
    }
}
