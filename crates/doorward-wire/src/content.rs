//! Walks messages' content and tools' definitions, in any of the three chat formats. Their blocks
//! have different names, so one walk serves all, and a block in the wrong format is still seen.

use doorward_guard::{Need, Speaker};

use crate::json::Json;
use crate::part::Piece;
use crate::{Part, PartKind, Summary};

/// What a picture, a recording or a file is taken to cost until the provider says.
pub(crate) const MEDIA_TOKENS: usize = 1600;
/// A large one is taken to cost a token for this many bytes.
const MEDIA_BYTES_A_TOKEN: usize = 256;
/// A longer string is more than an identifier, even without spaces.
const IDENTIFIER_BYTES: usize = 66;

pub(crate) struct Walk<'w> {
    pub summary: &'w mut Summary,
    pub scan_also: &'w [Speaker],
    pub parts: Vec<Part>,
    /// The strings of the last message, if the person wrote it.
    pub last_said: Vec<Piece>,
    pub media_bytes: usize,
    pub media_tokens: usize,
}

impl Walk<'_> {
    /// A message by the person, the application or (with no speaker) the model.
    pub fn spoken(&mut self, content: Option<Json<'_>>, speaker: Option<Speaker>) {
        let mut said = std::mem::take(&mut self.last_said);
        said.clear();
        content.into_iter().for_each(|content| self.content(content, &mut said, false));
        match speaker.filter(|speaker| self.scan_also.contains(speaker)) {
            Some(Speaker::User) => self.add(PartKind::UserMessage, said.clone()),
            Some(Speaker::System) => self.add(PartKind::SystemPrompt, said.clone()),
            None => {}
        }
        if speaker != Some(Speaker::User) {
            said.clear();
        }
        self.last_said = said;
    }

    /// Makes one part of all the text in `values`.
    pub fn outside<'d>(&mut self, kind: PartKind, values: impl IntoIterator<Item = Json<'d>>) {
        let mut pieces = Vec::new();
        values.into_iter().for_each(|value| self.content(value, &mut pieces, true));
        self.add(kind, pieces);
    }

    /// Makes one part of all the text in an object's members.
    pub fn outside_members(&mut self, kind: PartKind, object: Json<'_>) {
        let mut pieces = Vec::new();
        self.members(object, &mut pieces);
        self.add(kind, pieces);
    }

    pub fn tool(&mut self, tool: Json<'_>) {
        const HOSTED: [&str; 7] =
            ["web_", "file_search", "mcp", "code_", "image_generation", "advisor", "openrouter:"];
        let kind = tool.word("type");
        let function = tool.get("function").or(tool.get("custom")).unwrap_or(tool);
        let own = ["description", "server_description"].map(|name| function.get(name));
        let own = own.into_iter().flatten().filter(|description| description.is_string());
        let mut pieces: Vec<_> = own.map(|description| Piece::Text(description.index)).collect();
        if HOSTED.iter().any(|hosted| kind.starts_with(hosted)) {
            // Its other members may be credentials, which no judge should be sent.
            self.unscannable("hosted_tool");
        } else if kind == "namespace" {
            tool.list("tools").for_each(|inner| self.tool(inner));
        } else {
            let mut rest = Vec::new();
            prose_of(tool, &mut rest);
            rest.retain(|piece| pieces.iter().all(|own| own.node() != piece.node()));
            pieces.append(&mut rest);
        }
        self.add(PartKind::ToolDescription, pieces);
    }

    pub fn add(&mut self, kind: PartKind, pieces: Vec<Piece>) {
        if !pieces.is_empty() {
            self.parts.push(Part { kind, is_latest: true, pieces });
        }
    }

    pub fn unscannable(&mut self, what: &'static str) {
        match self.summary.unscannable.iter_mut().find(|(kind, _)| *kind == what) {
            Some((_, count)) => *count += 1,
            None => self.summary.unscannable.push((what, 1)),
        }
    }

    pub fn media(&mut self, what: &'static str, need: Option<Need>, block: Json<'_>) {
        need.into_iter().for_each(|need| self.summary.shown.insert(need));
        self.unscannable(what);
        self.media_bytes += block.raw().len();
        self.media_tokens += MEDIA_TOKENS.max(block.raw().len() / MEDIA_BYTES_A_TOKEN);
    }

    /// Adds the text that is the enclosing part's own to `own`, and makes parts of the rest.
    fn content(&mut self, value: Json<'_>, own: &mut Vec<Piece>, is_outside: bool) {
        if value.is_string() {
            own.push(Piece::Text(value.index));
        } else if value.is_object() {
            self.block(value, own, is_outside);
        } else {
            value.items().for_each(|item| self.content(item, own, is_outside));
        }
    }

    fn block(&mut self, block: Json<'_>, own: &mut Vec<Piece>, is_outside: bool) {
        // A tool's data may have any keys, and all of it is read, so their case does not matter.
        let kind = if is_outside { block.member("type") } else { block.get("type") };
        let kind = kind.and_then(Json::as_str).unwrap_or_default();
        let mut media = |walk: &mut Self, what, need| {
            walk.media(what, need, block);
            let values = block.members().map(|(_, value)| value);
            let captions =
                values.filter(|&value| is_outside && value.is_string() && has_words(value));
            own.extend(captions.map(|caption| Piece::Text(caption.index)));
        };
        match &*kind {
            "image" | "image_url" | "input_image" | "computer_screenshot" => {
                media(self, "image", Some(Need::Vision));
            }
            "input_audio" | "audio_url" => media(self, "audio", Some(Need::AudioInput)),
            "video_url" | "input_video" => media(self, "video", None),
            "container_upload" => media(self, "file", None),
            "file" if block.get("file").is_some_and(Json::is_object) => {
                block.get("file").into_iter().for_each(|file| self.file(file));
            }
            "input_file" => self.file(block),
            "document" if block.get("source").is_some_and(Json::is_object) => self.document(block),
            "search_result" | "web_search_result" => {
                self.outside_members(PartKind::SearchResult, block);
            }
            _ if is_outside => self.members(block, own),
            "text" | "input_text" | "output_text" => {
                block.get("text").into_iter().for_each(|text| self.content(text, own, false));
            }
            _ if kind.ends_with("tool_result") => {
                self.outside(PartKind::ToolResult, block.get("content"));
            }
            "mcp_tool_listing" => block.list("tools").for_each(|tool| self.tool(tool)),
            "tool_addition" => block.get("tool").into_iter().for_each(|tool| self.tool(tool)),
            // The model's own words, and markers with none.
            "thinking" | "redacted_thinking" | "refusal" | "compaction" | "fallback"
            | "tool_removal" => {}
            _ if kind.ends_with("tool_use") => {}
            _ => self.outside_members(PartKind::UnknownShape, block),
        }
    }

    fn members(&mut self, object: Json<'_>, own: &mut Vec<Piece>) {
        const STRUCTURAL: [&str; 8] =
            ["type", "id", "role", "status", "name", "tool_name", "error_code", "ttl"];
        for (key, value) in object.members() {
            let name = key.as_str().unwrap_or_default();
            let is_structural =
                STRUCTURAL.contains(&&*name) || name.ends_with("_id") || name.ends_with("_type");
            if is_prose(key) {
                own.push(Piece::Key(key.index));
            }
            if name.starts_with("encrypted_") && value.is_string() && !has_words(value) {
                self.unscannable("encrypted");
            } else if !(is_structural && value.is_string() && !is_prose(value)) {
                self.content(value, own, true);
            }
        }
    }
}

/// The strings of a schema that say something. Names, types and references must stay as they are
/// for the schema to work, and are left out unless they have words.
fn prose_of(value: Json<'_>, pieces: &mut Vec<Piece>) {
    if value.is_string() && is_prose(value) {
        pieces.push(Piece::Text(value.index));
    }
    value.items().for_each(|item| prose_of(item, pieces));
    for (key, value) in value.members() {
        if is_prose(key) {
            pieces.push(Piece::Key(key.index));
        }
        match &*key.as_str().unwrap_or_default() {
            "description" if value.is_string() => pieces.push(Piece::Text(value.index)),
            "name" | "$ref" | "$schema" | "pattern" if value.is_string() && !has_words(value) => {}
            _ => prose_of(value, pieces),
        }
    }
}

pub(crate) fn is_prose(string: Json<'_>) -> bool {
    string.raw().len() > IDENTIFIER_BYTES || has_words(string)
}

fn has_words(string: Json<'_>) -> bool {
    let raw = string.raw();
    !raw.is_ascii()
        || memchr::memchr(b' ', raw).is_some()
        || memchr::memmem::find(raw, b"\\u").is_some()
}
