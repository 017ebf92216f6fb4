//! `POST /api/v1/model-input/scan`.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use doorward_scan::{Scan, Source, Verdict};
use doorward_store::Spend;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::app::App;
use crate::body::{Payload, required};
use crate::model_input::{self, Operation, one_call};
use crate::peer::Peer;
use crate::queue::Place;
use crate::{Call, Problem};

const MOST_TEXT_BYTES: usize = 65_536;

/// Scan a text
///
/// Says whether a model may read it. Every verdict is a 200; treat `not_scanned` as `withheld`.
#[utoipa::path(
    post, path = "/api/v1/model-input/scan", tag = "model input", request_body = ScanRequest,
    security(("job" = []), ("jobHeader" = []), ("session" = [])),
    responses(
        (status = 200, description = "The verdict", body = Scan),
        (status = 413, description = "`model-input-too-large`: the text is over `max` bytes"),
        (status = 429, description = "`rate-limited`: wait for `Retry-After` seconds"),
        (status = 503, description = "`busy`, `model-input-unavailable` or `model-input-admission-unavailable`"),
        (status = "default", description = "The caller or the body was refused"),
    ),
)]
pub(super) async fn scan(State(app): State<Arc<App>>, peer: Peer, request: Request) -> Response {
    model_input::answer::<Text>(app, peer, request).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ScanRequest {
    #[schema(value_type = Source, required)]
    source: Option<String>,
    /// At most 65,536 bytes of UTF-8.
    #[schema(value_type = String, required, max_length = 65536)]
    text: Option<String>,
}

impl Payload for ScanRequest {
    const SHAPE: &str = "the strings source and text";
    /// JSON may spell a byte in six.
    const MOST_BYTES: usize = 6 * MOST_TEXT_BYTES + 4096;

    fn too_large() -> Problem {
        Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "model-input-too-large",
            "The text is too large",
        )
        .detail(format!("A text is at most {MOST_TEXT_BYTES} bytes. Scan a longer one in parts."))
        .with("max", MOST_TEXT_BYTES)
    }
}

struct Text {
    source: Source,
    text: String,
}

impl Operation for Text {
    type Body = ScanRequest;
    type Answer = Scan;
    const SPENDS_ANOTHER_KEY: bool = false;

    fn validate(body: ScanRequest) -> Result<Self, Problem> {
        let source = required("source", body.source)?.parse();
        let source = source.map_err(|unknown| Problem::invalid("source", unknown))?;
        let text = required("text", body.text)?;
        if text.len() > MOST_TEXT_BYTES {
            return Err(ScanRequest::too_large());
        }
        Ok(Self { source, text })
    }

    fn call(&self) -> Call {
        Call::Scan { source: self.source, bytes: self.text.len() }
    }

    fn set_up<'a>(
        self,
        app: &'a App,
        place: &'a Place,
        deadline: Instant,
    ) -> Result<impl Future<Output = Result<Scan, Problem>> + Send + 'a, Problem> {
        let scanner = model_input::scanner(app)?;
        Ok(place.run(move || scanner.scan_until(&self.text, self.source, Some(deadline))))
    }

    fn summarise(scan: &Scan) -> (Verdict, Spend) {
        (
            scan.verdict,
            Spend { scanned: 1, withheld: (!scan.passed()).into(), ..one_call(scan.usage) },
        )
    }
}
