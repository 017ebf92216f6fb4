//! One pass's edits to a text, and the map from its output back to its input.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Concealment;

/// Builds a pass's output from left to right. Input that the pass does not mention is copied.
pub(super) struct Rewrite<'a> {
    input: &'a str,
    /// How much of the input has been dealt with.
    cursor: usize,
    output: String,
    pieces: Vec<Piece>,
}

/// Where each stretch of one pass's output came from.
pub(super) struct Layer {
    /// In order of output, with no gaps and none empty.
    pieces: Vec<Piece>,
}

struct Piece {
    output: Range<usize>,
    source: Range<usize>,
    /// How much of the input this piece and those before it stand for. Unlike `source`, it never
    /// runs backwards.
    reached: usize,
    concealment: Option<Concealment>,
}

impl<'a> Rewrite<'a> {
    pub fn new(input: &'a str) -> Self {
        Self { input, cursor: 0, output: String::new(), pieces: Vec::new() }
    }

    pub fn input(&self) -> &'a str {
        self.input
    }

    pub fn cursor(&self) -> usize {
        self.cursor
    }

    /// Copies the input up to `end`, noting that it was hidden if it was.
    pub fn copy_to(&mut self, end: usize, concealment: Option<Concealment>) {
        let source = self.cursor..end;
        self.cursor = end;
        self.insert(&self.input[source.clone()], source, concealment);
    }

    /// Writes `text` in place of `source`, which must not start before the cursor.
    pub fn replace(&mut self, source: Range<usize>, text: &str, concealment: Option<Concealment>) {
        self.copy_to(source.start, None);
        self.cursor = source.end;
        self.insert(text, source, concealment);
    }

    /// Writes `text`, derived from `source`, without consuming any input.
    pub fn insert(&mut self, text: &str, source: Range<usize>, concealment: Option<Concealment>) {
        if !text.is_empty() {
            let output = self.output.len()..self.output.len() + text.len();
            self.output.push_str(text);
            let before = self.pieces.last().map_or(0, |last| last.reached);
            let reached = source.end.clamp(before, self.cursor);
            self.pieces.push(Piece { output, source, reached, concealment });
        }
    }

    /// Like [`insert`](Self::insert), on a line of its own.
    pub fn insert_line(&mut self, text: &str, source: Range<usize>, concealment: Concealment) {
        self.insert("\n", source.start..source.start, None);
        self.insert(text, source.clone(), Some(concealment));
        self.insert("\n", source.end..source.end, None);
    }

    /// The output and its map, or `None` if the pass made no edit.
    pub fn finish(mut self) -> Option<(String, Layer)> {
        if self.cursor == 0 && self.pieces.is_empty() {
            return None;
        }
        self.copy_to(self.input.len(), None);
        Some((self.output, Layer { pieces: self.pieces }))
    }
}

impl Layer {
    /// The smallest stretch of input that holds the sources of all of `span`.
    pub fn source(&self, span: &Range<usize>) -> Range<usize> {
        self.overlapping(span)
            .map(|(piece, part)| {
                let (from, to) = (piece.output.len(), piece.source.len());
                let start = (part.start - piece.output.start) * to / from;
                let end = ((part.end - piece.output.start) * to).div_ceil(from);
                piece.source.start + start..piece.source.start + end
            })
            .reduce(|all, one| all.start.min(one.start)..all.end.max(one.end))
            .unwrap_or_else(|| {
                let end = self.pieces.last().map_or(0, |last| last.reached);
                end..end
            })
    }

    /// How this pass found `span` hidden, if a telling share of it was.
    pub fn concealment(&self, span: &Range<usize>) -> Option<Concealment> {
        let mut hidden_bytes = BTreeMap::new();
        for (piece, part) in self.overlapping(span) {
            if let Some(concealment) = piece.concealment {
                *hidden_bytes.entry(concealment).or_insert(0) += part.len();
            }
        }
        hidden_bytes
            .into_iter()
            .filter(|(concealment, bytes)| bytes * 100 >= span.len() * concealment.telling_share())
            .max_by_key(|&(_, bytes)| bytes)
            .map(|(concealment, _)| concealment)
    }

    /// How much output had been written when the pass came to `offset` of its input.
    pub fn position_of(&self, offset: usize) -> usize {
        match self.pieces.get(self.pieces.partition_point(|piece| piece.reached <= offset)) {
            Some(piece) => {
                let into = offset.saturating_sub(piece.source.start).min(piece.source.len());
                piece.output.start + into * piece.output.len() / piece.source.len().max(1)
            }
            None => self.pieces.last().map_or(0, |last| last.output.end),
        }
    }

    fn overlapping(&self, span: &Range<usize>) -> impl Iterator<Item = (&Piece, Range<usize>)> {
        let first = self.pieces.partition_point(|piece| piece.output.end <= span.start);
        self.pieces[first..]
            .iter()
            .take_while(|piece| piece.output.start < span.end.max(span.start + 1))
            .map(|piece| {
                (piece, span.start.max(piece.output.start)..span.end.min(piece.output.end))
            })
    }
}
