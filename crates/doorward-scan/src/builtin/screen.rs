//! The screen: a small convolutional network that scores every token, tuned for recall alone.

use std::ops::Range;

use super::maths::{Linear, vectorised};
use super::weights::Weights;

/// Tokens that share one score.
const CELL: usize = 8;
const WIDTH: usize = 64;
const CLAUSE_WIDTH: usize = 96;
/// How far a cell's score looks to either side, in tokens.
const REACH: usize = 4 * CELL;

pub(super) struct Screen {
    words: &'static [[i8; WIDTH]],
    scales: Vec<f32>,
    phrase: Linear,
    clause: Linear,
    passage: Linear,
    head: Linear,
}

impl Screen {
    pub fn load() -> Self {
        let file = Weights::open();
        Self {
            words: bytemuck::cast_slice(file.bytes("screen.words")),
            scales: file.floats("screen.scales"),
            phrase: Linear::load(&file, "screen.phrase"),
            clause: Linear::load(&file, "screen.clause"),
            passage: Linear::load(&file, "screen.passage"),
            head: Linear::load(&file, "screen.head"),
        }
    }

    /// The cells within `focus` that score `threshold` or more, as ranges of tokens.
    pub fn suspects(&self, ids: &[u16], focus: Range<usize>, threshold: f32) -> Vec<Range<usize>> {
        if focus.is_empty() {
            return Vec::new();
        }
        let first = focus.start.saturating_sub(REACH);
        let logits = self.logits(&ids[first..ids.len().min(focus.end + REACH)]);
        std::iter::zip((first..).step_by(CELL), logits)
            .filter(|&(_, logit)| logit >= threshold)
            .map(|(start, _)| start.max(focus.start)..focus.end.min(start + CELL))
            .filter(|cell| !cell.is_empty())
            .collect()
    }

    /// A logit for each cell.
    pub fn logits(&self, ids: &[u16]) -> Vec<f32> {
        let mut words = vec![[0.0; WIDTH]; ids.len()];
        vectorised(
            #[inline(always)]
            || {
                for (word, &id) in words.iter_mut().zip(ids) {
                    let (levels, scale) =
                        (self.words[usize::from(id)], self.scales[usize::from(id)]);
                    for (value, level) in word.iter_mut().zip(levels) {
                        *value = f32::from(level) * scale;
                    }
                }
            },
        );
        let phrases = self.phrase.apply(words.as_flattened(), WIDTH);
        // Starting each maximum from zero also applies the ReLU.
        let mut cells = vec![[0.0; WIDTH]; ids.len().div_ceil(CELL)];
        vectorised(
            #[inline(always)]
            || {
                for (index, phrase) in phrases.as_chunks::<WIDTH>().0.iter().enumerate() {
                    for (most, &value) in cells[index / CELL].iter_mut().zip(phrase) {
                        *most = if value > *most { value } else { *most };
                    }
                }
            },
        );
        let clauses = relu(self.clause.apply(cells.as_flattened(), WIDTH));
        let passages = relu(self.passage.apply(&clauses, CLAUSE_WIDTH));
        self.head.apply(&passages, WIDTH)
    }
}

fn relu(mut values: Vec<f32>) -> Vec<f32> {
    values.iter_mut().for_each(|value| *value = value.max(0.0));
    values
}
