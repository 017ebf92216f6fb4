//! The log line for a chunk that a judge could not finish.

use doorward_outbound::Fault;
use doorward_scan::Failure;

/// Logs `fault`, and gives the word for it that a scan's answer uses.
pub(crate) fn report(chunk: usize, fault: Fault) -> Failure {
    let (failure, word) = match fault {
        Fault::Timeout => (Failure::Timeout, "timeout"),
        _ => (Failure::JudgeError, "judge-error"),
    };
    let (status, err) = match fault {
        Fault::Status(status) => (Some(status), None),
        _ => (None, Some(fault.to_string())),
    };
    tracing::warn!(chunk, failure = word, status, err, "model_input.chunk_not_scanned");
    failure
}
