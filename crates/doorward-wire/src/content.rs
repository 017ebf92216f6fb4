//! Walks messages' content, in any of the three chat formats. Their blocks have different names,
//! so one walk serves all, and a block in the wrong format is still seen.

use doorward_guard::{Need, Speaker};

use crate::json::Json;
use crate::part::Piece;
use crate::tools::prose_of;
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
    /// The nodes that name advisors' models.
    pub advisors: Vec<usize>,
    /// How many parts there were after the last `tool_result` block.
    pub answered: usize,
    /// How many parts are in or before a `tool_result` block that text has followed.
    pub passed_over: usize,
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
        let mut media = |what, need| {
            self.media(what, need, block);
            Some(Vec::new())
        };
        let inner = |name| block.get(name).filter(|inner| inner.is_object());
        let taken = match &*kind {
            "image" | "image_url" | "input_image" | "computer_screenshot" => {
                media("image", Some(Need::Vision))
            }
            "input_audio" | "audio_url" => media("audio", Some(Need::AudioInput)),
            "video_url" | "input_video" => media("video", None),
            "container_upload" => media("file", None),
            "file" => inner("file").map(|file| self.file(file)),
            "input_file" => Some(self.file(block)),
            "document" => inner("source").map(|source| self.document(block, source)),
            _ => None,
        };
        if let Some(taken) = taken {
            // A tool's data only has to look like media, and the model may read all of it.
            if is_outside {
                beside_payload(block, false, &taken, own);
            }
            return;
        }
        match &*kind {
            "search_result" | "web_search_result" => {
                self.outside_members(PartKind::SearchResult, block);
            }
            _ if is_outside => self.members(block, own),
            "text" | "input_text" | "output_text" => {
                self.passed_over = self.answered;
                block.get("text").into_iter().for_each(|text| self.content(text, own, false));
            }
            _ if kind.ends_with("tool_result") => {
                self.outside(PartKind::ToolResult, block.get("content"));
                self.answered = self.parts.len();
            }
            "mcp_tool_listing" => block.list("tools").for_each(|tool| self.tool(tool)),
            "tool_addition" => block.get("tool").into_iter().for_each(|tool| self.tool(tool)),
            "compaction" => {
                let added = block.list("tool_changes");
                let added = added.filter(|change| change.word("type") == "tool_addition");
                added.filter_map(|change| change.get("tool")).for_each(|tool| self.tool(tool));
            }
            // The model's own words, and markers with none.
            "thinking" | "redacted_thinking" | "refusal" | "fallback" | "tool_removal" => {}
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
            if matches!(&*name, "cache_control" | "prompt_cache_breakpoint") {
                // The provider refuses a call in which their words are overwritten.
                prose_of(value, own);
            } else if name.starts_with("encrypted_") && value.is_string() && !has_words(value) {
                self.unscannable("encrypted");
            } else if !(is_structural && value.is_string() && !is_prose(value)) {
                self.content(value, own, true);
            }
        }
    }
}

/// The prose in a block of media, but for the media itself and the nodes that are `taken`.
fn beside_payload(value: Json<'_>, is_payload: bool, taken: &[usize], own: &mut Vec<Piece>) {
    const PAYLOADS: [&str; 4] = ["data", "url", "source", "file_data"];
    if taken.contains(&value.index) {
        return;
    }
    if value.is_string() && !(is_payload && is_opaque(value)) && is_prose(value) {
        own.push(Piece::Text(value.index));
    }
    value.items().for_each(|item| beside_payload(item, false, taken, own));
    for (key, value) in value.members() {
        own.extend(is_prose(key).then_some(Piece::Key(key.index)));
        let name = key.as_str().unwrap_or_default();
        let is_payload =
            PAYLOADS.contains(&&*name) || name.ends_with("_url") || name.ends_with("_id");
        beside_payload(value, is_payload, taken, own);
    }
}

/// Whether it could be an address or base64. Encoders escape `+` and `=`, and wrap long lines.
fn is_opaque(string: Json<'_>) -> bool {
    const SHORTEST_LINE: usize = 60;
    let text = string.as_str().unwrap_or_default();
    text.is_ascii()
        && memchr::memchr2(b' ', b'\t', text.as_bytes()).is_none()
        && text.lines().rev().skip(1).all(|line| line.len() >= SHORTEST_LINE)
}

pub(crate) fn is_prose(string: Json<'_>) -> bool {
    string.raw().len() > IDENTIFIER_BYTES || has_words(string)
}

fn has_words(string: Json<'_>) -> bool {
    let raw = string.raw();
    !raw.is_ascii()
        || memchr::memchr(b' ', raw).is_some()
        || memchr::memchr_iter(b'\\', raw).any(|escape| raw.get(escape + 1) != Some(&b'/'))
}
