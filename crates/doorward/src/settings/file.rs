//! Reads a settings file as people really save one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use doorward_store::Location;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Settings;

const MOST_BYTES: u64 = 1 << 20;

pub(super) fn read(path: &Path) -> Result<Settings, String> {
    let mut settings = File::open(path)
        .map_err(|error| error.to_string())
        .and_then(parse)
        .map_err(|why| format!("{}: {why}", path.display()))?;

    // Paths start at the file, so that every command finds the same records from any folder.
    let sqlite_file = match &mut settings.database.url {
        Some(Location::Sqlite(file)) => Some(file),
        _ => None,
    };
    for named in settings.server.data_dir.iter_mut().chain(sqlite_file) {
        *named = match named.strip_prefix("~").ok().zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => path.with_file_name("").join(&named),
        };
    }
    Ok(settings)
}

fn parse(file: impl Read) -> Result<Settings, String> {
    // A byte-order mark is dropped, and UTF-16 with one is decoded.
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let mut bytes = Vec::new();
    decoded.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err("a settings file is at most 1 MiB".to_owned());
    }
    let line_at = |offset| 1 + bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count();
    let text = str::from_utf8(&bytes).map_err(|error| {
        format!("line {}: this is not UTF-8; save the file as UTF-8", line_at(error.valid_up_to()))
    })?;
    // The error's own display shows the line, which may hold a key.
    toml::from_str(text).map_err(|error| match error.span() {
        Some(span) => format!("line {}: {}", line_at(span.start), without_values(error.message())),
        None => without_values(error.message()),
    })
}

/// Serde quotes a string that is in the wrong place, as in `judge = "<key>"`.
fn without_values(message: &str) -> String {
    match message.split_once("string \"").zip(message.rsplit_once('"')) {
        Some(((before, _), (_, after))) => format!("{before}a string{after}"),
        None => message.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "[judge]\ntype = \"chat\"\nmodel = \"tiny\"\n\n[limits]\nqueue = 7\n";

    #[test]
    fn line_ends_and_byte_order_marks_change_nothing() {
        let windows = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
        let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let clean = parse(CLEAN.as_bytes()).unwrap();
        assert_eq!(clean.limits.queue.get(), 7);
        for saved in [windows.as_bytes(), &utf16] {
            assert_eq!(format!("{:?}", parse(saved).unwrap()), format!("{clean:?}"));
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line_and_no_secret() {
        for (file, expected) in [
            (&b"[judge]\n\napi_kye = \"marker\""[..], "line 3: unknown field `api_kye`"),
            (b"[jugde]\napi_key = \"marker\"", "line 1: unknown field `jugde`"),
            (b"[judge]\napi_key = marker", "line 2: "),
            (b"[judge]\napi_key = \"a marker\"", "line 2: a key must be"),
            (b"judge = \"marker\"", "line 1: invalid type: a string, expected"),
            (b"[judge]\nbase_url = \"https://me:marker@a.example\"", "line 2: a base URL must not"),
            (b"[database]\nurl = \"mysql://me:marker@a.example\"", "line 2: a database URL must"),
            (
                b"[web_search]\nprovider = \"bing\"",
                "line 2: the search provider must be one of none, youcom",
            ),
            (b"[limits]\nqueue = 0", "line 2: "),
            (b"\n# caf\xe9", "line 2: this is not UTF-8"),
        ] {
            let message = parse(file).unwrap_err();
            assert!(message.starts_with(expected) && !message.contains("marker"), "{message}");
        }
    }

    #[test]
    fn an_endless_file_is_refused() {
        assert!(parse(std::io::repeat(b' ')).unwrap_err().contains("at most 1 MiB"));
    }

    #[test]
    fn the_documented_file_is_valid() {
        let manual = include_str!("../../../../docs/settings.md");
        let example = manual.split("```toml").nth(1).and_then(|rest| rest.split("```").next());
        assert!(parse(example.unwrap().as_bytes()).unwrap().web_search.provider.is_some());
    }
}
