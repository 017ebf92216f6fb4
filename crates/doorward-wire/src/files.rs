//! Attached files. Those that are text are scanned, even in base64; the rest are noted.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use doorward_guard::Need;

use crate::PartKind;
use crate::content::{Walk, is_prose};
use crate::json::Json;
use crate::part::Piece;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
/// How much of a file of no stated type is looked at to tell whether it is text.
const SNIFFED_CHARACTERS: usize = 1024;

impl Walk<'_> {
    /// OpenAI's `file` or `input_file`.
    pub fn file(&mut self, file: Json<'_>) {
        self.encoded(file.get("file_data"), "", file);
        let name = file.get("filename").filter(|&name| name.is_string() && is_prose(name));
        self.outside(PartKind::Document, name);
    }

    /// Anthropic's `document`.
    pub fn document(&mut self, document: Json<'_>) {
        let Some(source) = document.get("source") else { return };
        let text = match &*source.word("type") {
            "text" => source.get("data"),
            "content" => source.get("content"),
            _ => {
                self.encoded(source.get("data"), &source.word("media_type"), source);
                None
            }
        };
        let texts = [text, document.get("title"), document.get("context")];
        self.outside(PartKind::Document, texts.into_iter().flatten());
    }

    fn encoded(&mut self, data: Option<Json<'_>>, media_type: &str, whole: Json<'_>) {
        self.summary.shown.insert(Need::FileInput);
        let is_text =
            |data: &Json<'_>| data.as_str().is_some_and(|data| is_text(&data, media_type));
        match data.filter(is_text) {
            Some(data) => self.add(PartKind::Document, vec![Piece::Encoded(data.index)]),
            None => self.media("file", None, whole),
        }
    }
}

/// The text of a file, unless it is not base64 of UTF-8.
pub(crate) fn decode(data: &str) -> Option<String> {
    let digits: Vec<_> = split(data).1.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let text = String::from_utf8(BASE64.decode(digits).ok()?).ok()?;
    // UTF-16 can be valid UTF-8, and would be judged as letters with gaps.
    (!text.contains('\0')).then_some(text)
}

/// `data` with `text` as its content.
pub(crate) fn encode(data: &str, text: &str) -> String {
    format!("{}{}", split(data).0, BASE64.encode(text))
}

/// The header of a data URL, if there is one, and the rest.
fn split(data: &str) -> (&str, &str) {
    let comma = data.starts_with("data:").then(|| data.find(',')).flatten();
    data.split_at(comma.map_or(0, |comma| comma + 1))
}

fn is_text(data: &str, media_type: &str) -> bool {
    let (header, digits) = split(data);
    if media_type.starts_with("text/") || header.starts_with("data:text/") {
        return true;
    }
    let digits = digits.bytes().filter(|byte| !byte.is_ascii_whitespace());
    let opening: Vec<_> = digits.take(SNIFFED_CHARACTERS).collect();
    BASE64.decode(opening).is_ok_and(|opening| {
        // The opening may end in the middle of a character.
        let is_utf8 =
            str::from_utf8(&opening).err().is_none_or(|error| error.error_len().is_none());
        is_utf8 && !opening.contains(&0) && !opening.starts_with(b"%PDF")
    })
}
