//! Attached files. Those that are text are scanned, even in base64; the rest are noted.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use doorward_guard::Need;
use infer::MatcherType;

use crate::PartKind;
use crate::content::{Walk, is_prose};
use crate::json::Json;
use crate::part::Piece;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
/// How much of a file is looked at to tell its format.
const SNIFFED_CHARACTERS: usize = 1024;
/// A file is no text if over one byte in this many is a NUL or is not UTF-8.
const BYTES_A_FLAW: usize = 10;
/// Formats that are ZIP or OLE files, and that their openings do not tell apart.
const OFFICE: [&str; 10] =
    ["doc", "docx", "epub", "odp", "ods", "odt", "ppt", "pptx", "xls", "xlsx"];

impl Walk<'_> {
    /// OpenAI's `file` or `input_file`. Gives the nodes that it has made parts of.
    pub fn file(&mut self, file: Json<'_>) -> Vec<usize> {
        let data = self.encoded(file.get("file_data"), "", file);
        let name = file.get("filename").filter(|&name| name.is_string() && is_prose(name));
        self.outside(PartKind::Document, name);
        data.into_iter().chain(name).map(|taken| taken.index).collect()
    }

    /// Anthropic's `document`. Gives the nodes that it has made parts of.
    pub fn document(&mut self, document: Json<'_>, source: Json<'_>) -> Vec<usize> {
        let (text, data) = match &*source.word("type") {
            "text" => (source.get("data"), None),
            "content" => (source.get("content"), None),
            _ => (None, self.encoded(source.get("data"), &source.word("media_type"), source)),
        };
        let texts = [text, document.get("title"), document.get("context")];
        self.outside(PartKind::Document, texts.into_iter().flatten());
        texts.into_iter().chain([data]).flatten().map(|taken| taken.index).collect()
    }

    /// Gives `data` back if it is to be judged.
    fn encoded<'d>(
        &mut self,
        data: Option<Json<'d>>,
        media_type: &str,
        whole: Json<'_>,
    ) -> Option<Json<'d>> {
        self.summary.shown.insert(Need::FileInput);
        let text = data.filter(|data| {
            let is_link = |data: &str| data.starts_with("https://") || data.starts_with("http://");
            let name = whole.word("filename");
            data.as_str()
                .is_some_and(|data| !is_link(&data) && !is_binary(&data, media_type, &name))
        });
        match text {
            Some(data) => self.add(PartKind::Document, vec![Piece::Encoded(data.index)]),
            None => self.media("file", None, whole),
        }
        text
    }
}

/// The text of a file, unless it is not base64 of UTF-8 with at most a few flaws.
pub(crate) fn decode(data: &str) -> Option<String> {
    let digits: Vec<_> = split(data).1.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let bytes = BASE64.decode(digits).ok()?;
    // UTF-16 can be valid UTF-8, and would be judged as other letters than the model reads.
    let is_utf16 = bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff");
    let invalid: usize = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    let flaws = invalid + memchr::memchr_iter(0, &bytes).count();
    (!is_utf16 && flaws * BYTES_A_FLAW <= bytes.len())
        .then(|| String::from_utf8_lossy(&bytes).replace('\0', ""))
}

/// `data` with `text` as its content.
pub(crate) fn encode(data: &str, text: &str) -> String {
    format!("{}{}", split(data).0, BASE64.encode(text))
}

/// The header of a data URL, if there is one, and the rest.
fn split(data: &str) -> (&str, &str) {
    let is_url = data.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:"));
    let comma = is_url.then(|| data.find(',')).flatten();
    data.split_at(comma.map_or(0, |comma| comma + 1))
}

/// Whether a file has a known binary format, and is said to have it. Its author chooses its first
/// bytes, so they alone must not keep a text from the judge.
fn is_binary(data: &str, media_type: &str, name: &str) -> bool {
    let (header, digits) = split(data);
    let digits = digits.bytes().filter(|byte| !byte.is_ascii_whitespace());
    let opening = BASE64.decode(Vec::from_iter(digits.take(SNIFFED_CHARACTERS)));
    let opening = opening.unwrap_or_default();
    // Readers of PDF allow a few stray bytes before its header.
    let late_pdf = || infer::get(&opening[memchr::memmem::find(&opening, b"%PDF-")?..]);
    let Some(format) = infer::get(&opening).or_else(late_pdf) else { return false };
    let is_office = format.extension() == "zip" || OFFICE.contains(&format.extension());
    let is_media = matches!(
        format.matcher_type(),
        MatcherType::Image | MatcherType::Audio | MatcherType::Video
    );
    if !(is_office || is_media || format.extension() == "pdf") {
        return false;
    }

    let in_url = header.get(5..).and_then(|rest| rest.split([';', ',']).next());
    let declared = in_url.unwrap_or(media_type).trim().to_ascii_lowercase();
    let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    match (&*declared, extension.as_deref()) {
        ("" | "application/octet-stream", None) => decode(data).is_none(),
        ("" | "application/octet-stream", Some(extension)) => {
            extension.replace("jpeg", "jpg").replace("tiff", "tif") == format.extension()
                || (is_office && OFFICE.contains(&extension))
        }
        (declared, _) if declared.ends_with("+json") || declared.ends_with("+xml") => false,
        (declared, _) => {
            let is_any = |kinds: [&str; 3]| kinds.iter().any(|kind| declared.starts_with(kind));
            declared == format.mime_type()
                || (is_media && is_any(["image/", "audio/", "video/"]))
                || (is_office
                    && is_any(["application/vnd.", "application/msword", "application/epub"]))
        }
    }
}
