//! Reveals and tokenizes texts for the training recipe, so that it has no copy of either step.
//!
//! Reads `{"text", "span"?}` lines. For each, writes a little-endian `u32` count, that many `u16`
//! token ids, and as many bytes that say whether the token came from inside the span.

use std::error::Error;
use std::io::{self, BufWriter, Write};

use doorward_scan::builtin::tokenize;
use doorward_scan::reveal;

#[derive(serde::Deserialize)]
struct Row {
    text: String,
    span: Option<(usize, usize)>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut output = BufWriter::new(io::stdout().lock());
    for line in io::stdin().lines() {
        let row: Row = serde_json::from_str(&line?)?;
        let revealed = reveal(&row.text);
        let tokens = tokenize(revealed.text());
        output.write_all(&u32::try_from(tokens.ids.len())?.to_le_bytes())?;
        for id in &tokens.ids {
            output.write_all(&id.to_le_bytes())?;
        }
        for &at in &tokens.starts {
            let is_inside =
                |(start, end)| (start..end).contains(&revealed.origin(at..at + 1).span.start);
            output.write_all(&[u8::from(row.span.is_some_and(is_inside))])?;
        }
    }
    Ok(output.flush()?)
}
