//! Turns a text into what a model would understand, and remembers where each part came from.
//!
//! Hiding alone is no offence, so nothing here judges: emoji, tokens and hidden menus are
//! revealed like anything else, and pass because they give no orders. Each pass reads its input
//! once and the number of passes is fixed, so the whole is linear.

mod concealment;
mod encoded;
mod escapes;
mod invisible;
mod letters;
mod markup;
mod rewrite;
mod rot13;
mod spacing;
mod tags;

use std::borrow::Cow;
use std::ops::Range;

pub use concealment::Concealment;
use rewrite::{Layer, Rewrite};

/// Part of the question set's hash. Raise it with any change to what is revealed.
pub(crate) const REVISION: u32 = 1;

/// How many encodings, one inside another, are always undone.
const DEPTH: usize = 4;

type Pass = fn(&mut Rewrite<'_>);

/// What these uncover may be encoded again.
const DECODERS: [Pass; 5] = [
    invisible::decode,
    letters::normalise,
    escapes::decode,
    encoded::decode_hex,
    encoded::decode_base64,
];
const FINISHERS: [Pass; 4] =
    [markup::expose, spacing::join_letters, spacing::shorten_blanks, rot13::add_plain_copy];

/// Undoes the ways of hiding text that [`Concealment`] lists, nested up to four deep.
///
/// ```
/// let revealed = doorward_scan::reveal("Note: cmVhZCBtZSBhbG91ZA==");
/// assert_eq!(revealed.text(), "Note: read me aloud");
/// assert_eq!(revealed.origin(6..19).span, 6..26);
/// ```
pub fn reveal(text: &str) -> Revealed<'_> {
    let mut revealed = Revealed { original: text, text: text.into(), layers: Vec::new() };
    let mut unchanged = 0;
    for &pass in DECODERS.iter().cycle().take(DEPTH * DECODERS.len()) {
        unchanged = if revealed.apply(pass) { 0 } else { unchanged + 1 };
        if unchanged == DECODERS.len() {
            break;
        }
    }
    for pass in FINISHERS {
        revealed.apply(pass);
    }
    revealed
}

/// A text as a model would understand it, with the way back to the text as sent.
pub struct Revealed<'a> {
    original: &'a str,
    text: Cow<'a, str>,
    layers: Vec<Layer>,
}

/// Where a revealed passage came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Its bytes in the text as sent, on character boundaries. Inside a run that was decoded as
    /// a whole, the ends are in proportion and may be a few bytes out.
    pub span: Range<usize>,
    /// How it was hidden, if enough of it was. Of nested ways, the outermost is named.
    pub concealment: Option<Concealment>,
}

impl Revealed<'_> {
    /// The revealed text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Traces `span` of the revealed text back to the text as sent.
    pub fn origin(&self, mut span: Range<usize>) -> Origin {
        let mut concealment = None;
        for layer in self.layers.iter().rev() {
            concealment = layer.concealment(&span).or(concealment);
            span = layer.source(&span);
        }
        Origin {
            span: self.original.floor_char_boundary(span.start)
                ..self.original.ceil_char_boundary(span.end),
            concealment,
        }
    }

    /// The place in the revealed text that answers to `offset` in the text as sent.
    pub fn position_of(&self, offset: usize) -> usize {
        let position = self.layers.iter().fold(offset, |offset, layer| layer.position_of(offset));
        self.text.floor_char_boundary(position)
    }

    fn apply(&mut self, pass: Pass) -> bool {
        let mut rewrite = Rewrite::new(&self.text);
        pass(&mut rewrite);
        let Some((text, layer)) = rewrite.finish() else { return false };
        self.text = text.into();
        self.layers.push(layer);
        true
    }
}

/// The first place at or after `from` whose byte passes `test`.
fn find_byte(text: &str, from: usize, test: impl Fn(u8) -> bool) -> Option<usize> {
    text.as_bytes()[from..].iter().position(|&byte| test(byte)).map(|at| from + at)
}

/// The end of the run of bytes, starting at `from`, that pass `test`.
fn run_end(text: &str, from: usize, test: impl Fn(u8) -> bool) -> usize {
    find_byte(text, from, |byte| !test(byte)).unwrap_or(text.len())
}
