//! Works out what a call used from its answer, however much of that has come.

use std::borrow::Cow;

use doorward_guard::{Advice, Money, Usage};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::request::{USUAL_BYTES_A_TOKEN, clamped};
use crate::usage::Reported;
use crate::{Route, Summary};

/// Reads one call's answer.
#[derive(Clone, Debug)]
pub struct Meter {
    route: Route,
    likely: Usage,
    answers: u32,
    reported: Option<Reported>,
    /// Whether the report came at the end, and so covers all the output.
    is_report_final: bool,
    believes_bill: bool,
    /// Whether the last event closed a stretch of output.
    is_between_outputs: bool,
    output_bytes: usize,
    images: u32,
    model: Option<String>,
    is_complete: bool,
    has_failed: bool,
}

/// What a call has used so far.
#[derive(Clone, Debug, PartialEq)]
pub struct Measured {
    /// The provider's counts, or our estimate.
    pub usage: Usage,
    /// Whether any of it is our estimate.
    pub is_estimated: bool,
    /// The advisors' shares of it.
    pub advice: Vec<Advice>,
    /// What the provider says that it charged in the end.
    pub billed: Option<Money>,
    /// The model that the answer names.
    pub model: Option<String>,
    /// Whether the answer came to its end.
    pub is_complete: bool,
    /// Whether it held an error, though its status was 200.
    pub has_failed: bool,
}

/// What one event of a stream is to the reader.
#[derive(PartialEq)]
pub(crate) enum Kind {
    Ordinary,
    OnlyUsage,
    Last,
}

/// The members that matter in any answer or event. The rest is skipped without being kept.
#[derive(Default, Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    r#type: Option<Cow<'a, str>>,
    model: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
    error: Option<IgnoredAny>,
    choices: Option<Vec<Choice<'a>>>,
    delta: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
    content: Option<&'a RawValue>,
    data: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
    finish_reason: Option<&'a RawValue>,
}

impl Meter {
    /// A meter for the answer to this request.
    pub fn new(route: Route, request: &Summary) -> Self {
        Self {
            route,
            likely: request.likely_input,
            answers: request.answers,
            reported: None,
            is_report_final: false,
            believes_bill: false,
            is_between_outputs: false,
            output_bytes: 0,
            images: 0,
            model: None,
            is_complete: false,
            has_failed: false,
        }
    }

    /// Takes the usage's `cost` as the bill. It is in dollars at OpenRouter, and may be anything
    /// elsewhere.
    pub fn believing_bill(self, believes_bill: bool) -> Self {
        Self { believes_bill, ..self }
    }

    /// Whether the model may have finished, so that only the usage is still to come.
    pub fn may_have_finished(&self) -> bool {
        self.is_complete || self.is_between_outputs
    }

    /// Reads an answer that is not a stream. One that is out of shape is all taken as output.
    pub fn read_whole(&mut self, body: &[u8]) {
        self.is_complete = true;
        let Ok(answer) = serde_json::from_slice::<Envelope<'_>>(body) else {
            return self.read_unknown(body);
        };
        self.read_envelope(&answer, true);
        if self.route.verb().makes_images() {
            let images = answer.data.and_then(parsed::<Vec<IgnoredAny>>);
            self.images = clamped(images.map_or(0, |images| images.len()));
        }
        if !self.is_report_final {
            let messages = answer.choices.iter().flatten().map(|choice| choice.message);
            let said = messages.chain([answer.output, answer.content]).flatten();
            self.output_bytes = said.map(text_bytes).sum();
        }
    }

    /// Takes note that an answer with no events of its own, such as audio, has ended.
    pub fn end(&mut self) {
        self.is_complete = true;
    }

    /// What the call has used, as far as can be told now.
    pub fn measured(&self) -> Measured {
        let reported = self.reported.as_ref();
        let counts = reported.and_then(|reported| reported.usage(self.route.dialect()));
        let mut is_estimated = !(counts.is_some() && self.is_report_final);
        let mut usage = counts.unwrap_or(self.likely);
        match self.route {
            Route::Speech => (usage.characters, is_estimated) = (self.likely.characters, false),
            Route::ImageGenerations | Route::ImageEdits if self.images > 0 => {
                // Models that are paid by the image report no tokens.
                usage = Usage { images: self.images, ..counts.unwrap_or_default() };
                is_estimated = !self.is_complete;
            }
            Route::ImageGenerations | Route::ImageEdits => usage.images = self.answers,
            Route::Chat | Route::Responses | Route::Messages if is_estimated => {
                let seen = clamped(self.output_bytes.div_ceil(USUAL_BYTES_A_TOKEN));
                usage.output_tokens = usage.output_tokens.max(seen);
            }
            _ => {}
        }
        Measured {
            usage,
            is_estimated,
            advice: reported.map(Reported::advice).unwrap_or_default(),
            billed: reported
                .filter(|_| self.believes_bill && self.is_report_final)
                .and_then(Reported::cost),
            model: self.model.clone(),
            is_complete: self.is_complete,
            has_failed: self.has_failed,
        }
    }

    pub(crate) fn read_event(&mut self, data: &[u8]) -> Kind {
        if data == b"[DONE]" {
            self.is_complete = true;
            self.is_report_final = true;
            return Kind::Last;
        }
        let Ok(event) = serde_json::from_slice::<Envelope<'_>>(data) else {
            self.read_unknown(data);
            return Kind::Ordinary;
        };
        let kind = event.r#type.as_deref().unwrap_or_default();
        let choices = event.choices.as_deref();
        if !matches!(kind, "ping" | "keepalive") {
            self.is_between_outputs = kind.ends_with(".done") || kind == "content_block_stop";
        }
        if kind.is_empty() && choices.is_none() && event.usage.is_none() && event.error.is_none() {
            self.read_unknown(data);
        }
        // Some servers report the usage so far with every piece.
        let is_going_on =
            choices.into_iter().flatten().any(|choice| choice.finish_reason.is_none());
        self.is_complete |=
            choices.into_iter().flatten().any(|choice| choice.finish_reason.is_some());
        self.read_envelope(&event, !is_going_on);
        let is_last = matches!(
            kind,
            "response.completed"
                | "response.incomplete"
                | "response.failed"
                | "message_stop"
                | "speech.audio.done"
        );
        if let Some(inner) = event.response.or(event.message).and_then(parsed::<Envelope<'_>>) {
            self.read_envelope(&inner, is_last);
        }
        if !kind.contains("audio") {
            let deltas = choices.into_iter().flatten().map(|choice| choice.delta);
            self.output_bytes +=
                deltas.chain([event.delta]).flatten().map(text_bytes).sum::<usize>();
        }
        self.has_failed |= matches!(kind, "error" | "response.failed");
        let is_an_image = matches!(kind, "image_generation.completed" | "image_edit.completed");
        self.images += u32::from(is_an_image);

        if is_last || (is_an_image && self.images >= self.answers) {
            self.is_complete = true;
            Kind::Last
        } else if event.usage.is_some()
            && event.error.is_none()
            && choices.is_some_and(<[_]>::is_empty)
        {
            Kind::OnlyUsage
        } else {
            Kind::Ordinary
        }
    }

    fn read_envelope(&mut self, envelope: &Envelope<'_>, is_final: bool) {
        self.has_failed |= envelope.error.is_some();
        // A fallback may take over in the middle of a stream, so the last name counts.
        if let Some(model) = envelope.model.and_then(parsed::<Cow<'_, str>>) {
            self.model = Some(model.into_owned());
        }
        if let Some(later) = envelope.usage.and_then(parsed::<Reported>) {
            self.reported.get_or_insert_default().update(later);
            self.is_report_final = is_final
                && self
                    .reported
                    .as_ref()
                    .is_some_and(|reported| reported.usage(self.route.dialect()).is_some());
        }
    }

    fn read_unknown(&mut self, bytes: &[u8]) {
        self.output_bytes += bytes.len();
    }
}

fn parsed<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Option<T> {
    serde_json::from_str(json.get()).ok()
}

/// How much the model wrote in a message or a piece of one.
fn text_bytes(json: &RawValue) -> usize {
    fn within(value: &Value) -> usize {
        const NOT_WRITTEN: [&str; 9] = [
            "role",
            "type",
            "id",
            "status",
            "stop_reason",
            "signature",
            "encrypted_content",
            "images",
            "audio",
        ];
        match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(within).sum(),
            Value::Object(members) => {
                let written =
                    members.iter().filter(|(key, _)| !NOT_WRITTEN.contains(&key.as_str()));
                written.map(|(_, value)| within(value)).sum()
            }
            _ => 0,
        }
    }
    parsed(json).as_ref().map_or(json.get().len(), within)
}
