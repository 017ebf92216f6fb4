//! The routes that the gateway forwards, and the two vendors' shapes for an error.

use doorward_guard::Verb;
use serde_json::{Map, Value, json};

/// A route that can spend money, or is read by a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// OpenAI's chat completions.
    Chat,
    /// OpenAI's responses.
    Responses,
    /// Anthropic's messages.
    Messages,
    /// Anthropic's count of a message's tokens.
    CountTokens,
    /// OpenAI's embeddings.
    Embeddings,
    /// OpenAI's text to speech.
    Speech,
    /// OpenAI's new images.
    ImageGenerations,
    /// OpenAI's edited images.
    ImageEdits,
}

/// Whose SDK calls a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// OpenAI's.
    OpenAi,
    /// Anthropic's.
    Anthropic,
}

impl Route {
    /// Every route.
    pub const ALL: [Self; 8] = [
        Self::Chat,
        Self::Responses,
        Self::Messages,
        Self::CountTokens,
        Self::Embeddings,
        Self::Speech,
        Self::ImageGenerations,
        Self::ImageEdits,
    ];

    /// Its path.
    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "/v1/chat/completions",
            Self::Responses => "/v1/responses",
            Self::Messages => "/v1/messages",
            Self::CountTokens => "/v1/messages/count_tokens",
            Self::Embeddings => "/v1/embeddings",
            Self::Speech => "/v1/audio/speech",
            Self::ImageGenerations => "/v1/images/generations",
            Self::ImageEdits => "/v1/images/edits",
        }
    }

    /// What it asks a model to do.
    pub fn verb(self) -> Verb {
        match self {
            Self::Chat | Self::Responses | Self::Messages => Verb::Chat,
            Self::CountTokens => Verb::CountTokens,
            Self::Embeddings => Verb::Embed,
            Self::Speech => Verb::Speak,
            Self::ImageGenerations => Verb::GenerateImage,
            Self::ImageEdits => Verb::EditImage,
        }
    }

    /// Whose it is.
    pub fn dialect(self) -> Dialect {
        match self {
            Self::Messages | Self::CountTokens => Dialect::Anthropic,
            _ => Dialect::OpenAi,
        }
    }
}

impl Dialect {
    /// The body of an error, as this SDK expects it, with `details` beside the usual members.
    pub fn error_body(
        self,
        status: u16,
        code: &str,
        message: &str,
        mut details: Map<String, Value>,
        request_id: &str,
    ) -> Value {
        let kind = match status {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 if self == Self::Anthropic => "request_too_large",
            429 => "rate_limit_error",
            504 => "timeout_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        let members = [("type", kind), ("code", code), ("message", message)];
        details.extend(members.map(|(name, text)| (name.to_owned(), text.into())));
        match self {
            Self::Anthropic => json!({"type": "error", "error": details, "request_id": request_id}),
            Self::OpenAi => {
                details.insert("param".to_owned(), Value::Null);
                json!({"error": details})
            }
        }
    }
}
