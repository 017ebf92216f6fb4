//! Cuts a text into the chunks that a scan reports.

use std::ops::Range;

/// The most bytes in a chunk.
pub const CHUNK_BYTES: usize = 8192;

/// Cuts `text` into consecutive ranges of at most [`CHUNK_BYTES`]: just before a line end where
/// that leaves the chunk at least half full, and never inside a character.
pub fn chunks(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let chunk = start..start + first_chunk_length(&text[start..]);
        start = chunk.end;
        (!chunk.is_empty()).then_some(chunk)
    })
}

fn first_chunk_length(text: &str) -> usize {
    if text.len() <= CHUNK_BYTES {
        return text.len();
    }
    memchr::memrchr(b'\n', &text.as_bytes()[..CHUNK_BYTES])
        .filter(|&newline| newline >= CHUNK_BYTES / 2)
        .unwrap_or_else(|| text.floor_char_boundary(CHUNK_BYTES))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lengths(text: &str) -> Vec<usize> {
        chunks(text).map(|chunk| chunk.len()).collect()
    }

    #[test]
    fn a_line_end_is_used_only_in_the_second_half() {
        let with_newline_at = |at| format!("{}\n{}", "a".repeat(at), "b".repeat(8999 - at));
        assert_eq!(lengths(&with_newline_at(4095)), [8192, 808]);
        assert_eq!(lengths(&with_newline_at(4096)), [4096, 4904]);
        assert_eq!(lengths(&with_newline_at(8191)), [8191, 809]);
    }

    #[test]
    fn a_cut_backs_up_to_a_whole_character() {
        assert_eq!(lengths(&"語".repeat(3000)), [8190, 810]);
    }

    #[test]
    fn a_text_that_fits_is_not_cut() {
        assert_eq!(lengths(&"line\n".repeat(2000)[..8192]), [8192]);
        assert!(lengths("").is_empty());
    }
}
