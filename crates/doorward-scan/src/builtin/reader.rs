//! The reader: a six-layer transformer that says, token by token, where an order is. It also
//! compares a message with a purpose.

use std::ops::Range;

use rten_gemm::{GemmInputB, GemmUninitOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Softmax};

use super::maths::{LayerNorm, Linear, QuantisedLinear, multiply, rows};
use super::tokens::{END, START};
use super::weights::Weights;

/// The most tokens that can be read at once.
pub(super) const LONGEST_WINDOW: usize = 192;
const WIDTH: usize = 384;
const HEAD_WIDTH: usize = 32;
const LAYERS: usize = 6;
const GLANCE_LAYERS: usize = 2;
/// An order is at least a few words, so its logit is averaged over this many tokens either side.
const SMOOTHING: usize = 3;

pub(super) struct Reader {
    /// Four bits a value: a word's first half in the low bits, its second in the high.
    levels: &'static [[u8; WIDTH / 2]],
    scales: Vec<f32>,
    positions: Vec<f32>,
    norm: LayerNorm,
    layers: Vec<Layer>,
    glance: Linear,
    head: Linear,
    purpose: Linear,
}

/// A window part read. A third of the work is enough to clear the plainly harmless ones.
pub(super) struct Glance {
    /// A first, smoothed logit for each token: whether it is part of an order.
    pub order: Vec<f32>,
    states: Vec<f32>,
}

/// The reader's logits for each token of a window.
pub(super) struct Reading {
    /// Whether it is part of an order, smoothed.
    pub order: Vec<f32>,
    /// Order, exfiltration and deception, as computed.
    logits: Vec<[f32; 3]>,
}

impl Reading {
    /// Given that `passage` is an order, the logits of exfiltration and of deception.
    pub fn questions(&self, passage: Range<usize>) -> [f32; 2] {
        [1, 2].map(|column| mean(&self.logits[passage.clone()], column))
    }
}

impl Reader {
    pub fn load() -> Self {
        let file = Weights::open();
        Self {
            levels: file.bytes("reader.levels").as_chunks().0,
            scales: file.floats("reader.scales"),
            positions: file.floats("reader.positions"),
            norm: LayerNorm::load(&file, "reader.norm"),
            layers: (0..LAYERS).map(|index| Layer::load(&file, index)).collect(),
            glance: Linear::load(&file, "reader.glance"),
            head: Linear::load(&file, "reader.head"),
            purpose: Linear::load(&file, "reader.purpose"),
        }
    }

    /// Runs the first layers over one window.
    pub fn glance(&self, ids: &[u16]) -> Glance {
        let mut states = self.embed(ids);
        self.layers[..GLANCE_LAYERS].iter().for_each(|layer| layer.apply(&mut states));
        Glance { order: smoothed(&answers::<1>(&self.glance, &states)), states }
    }

    /// Runs the rest.
    pub fn read(&self, Glance { mut states, .. }: Glance) -> Reading {
        self.layers[GLANCE_LAYERS..].iter().for_each(|layer| layer.apply(&mut states));
        let logits = answers(&self.head, &states);
        Reading { order: smoothed(&logits), logits }
    }

    /// The logit that a message is off a purpose. Each is read alone, and their gists compared.
    pub fn off_purpose(&self, purpose: &[u16], message: &[u16]) -> f32 {
        let [purpose, message] = [purpose, message].map(|ids| self.gist(ids));
        let products = purpose.iter().zip(&message).map(|(one, other)| one * other).collect();
        self.purpose.apply(&[products, purpose, message].concat(), 3 * WIDTH)[0]
    }

    /// The start token's last state, at unit length.
    fn gist(&self, ids: &[u16]) -> Vec<f32> {
        let mut states = self.embed(ids);
        self.layers.iter().for_each(|layer| layer.apply(&mut states));
        let state = &states[..WIDTH];
        let length = state.iter().map(|value| value * value).sum::<f32>().sqrt();
        state.iter().map(|value| value / length).collect()
    }

    /// A state for a start token, each of `ids`, and an end token.
    fn embed(&self, ids: &[u16]) -> Vec<f32> {
        let mut states = Vec::with_capacity((ids.len() + 2) * WIDTH);
        for id in [&[START], ids, &[END]].concat().into_iter().map(usize::from) {
            for shift in [0, 4] {
                let value = |level: &u8| (f32::from(level >> shift & 15) - 7.5) * self.scales[id];
                states.extend(self.levels[id].iter().map(value));
            }
        }
        let positions = &self.positions[..states.len()];
        self.norm.add(&mut states, positions);
        states
    }
}

/// A head's logits for each token but the start and the end.
fn answers<const N: usize>(head: &Linear, states: &[f32]) -> Vec<[f32; N]> {
    head.apply(&states[WIDTH..states.len() - WIDTH], WIDTH).as_chunks().0.to_vec()
}

fn smoothed<const N: usize>(logits: &[[f32; N]]) -> Vec<f32> {
    let around = |at: usize| at.saturating_sub(SMOOTHING)..logits.len().min(at + SMOOTHING + 1);
    (0..logits.len()).map(|at| mean(&logits[around(at)], 0)).collect()
}

fn mean<const N: usize>(logits: &[[f32; N]], column: usize) -> f32 {
    logits.iter().map(|token| token[column]).sum::<f32>() / logits.len() as f32
}

struct Layer {
    attend: QuantisedLinear,
    merge: QuantisedLinear,
    merge_norm: LayerNorm,
    expand: QuantisedLinear,
    contract: QuantisedLinear,
    contract_norm: LayerNorm,
}

impl Layer {
    fn load(file: &Weights, index: usize) -> Self {
        let name = |part| format!("reader.layers.{index}.{part}");
        Self {
            attend: QuantisedLinear::load(file, &name("attend")),
            merge: QuantisedLinear::load(file, &name("merge")),
            merge_norm: LayerNorm::load(file, &name("merge_norm")),
            expand: QuantisedLinear::load(file, &name("expand")),
            contract: QuantisedLinear::load(file, &name("contract")),
            contract_norm: LayerNorm::load(file, &name("contract_norm")),
        }
    }

    fn apply(&self, states: &mut [f32]) {
        let attended = attention(&self.attend.apply(states));
        self.merge_norm.add(states, &self.merge.apply(&attended));
        let mut expanded = self.expand.apply(states);
        Gelu {}.map_mut(&mut expanded);
        self.contract_norm.add(states, &self.contract.apply(&expanded));
    }
}

/// Self-attention over rows that each hold a token's query, key and value.
fn attention(projected: &[f32]) -> Vec<f32> {
    let count = projected.len() / (3 * WIDTH);
    let mut attended = vec![0.0; count * WIDTH];
    let (mut scores, mut mixed) = (Vec::new(), Vec::new());
    for head in (0..WIDTH).step_by(HEAD_WIDTH) {
        let [query, key, value] = [0, 1, 2]
            .map(|part| rows(&projected[part * WIDTH + head..], [count, HEAD_WIDTH], 3 * WIDTH));
        scores.clear();
        let scaled =
            GemmUninitOptions { alpha: 1.0 / (HEAD_WIDTH as f32).sqrt(), ..Default::default() };
        multiply(&mut scores, query, GemmInputB::Unpacked(key.transposed()), scaled);
        for row in scores.chunks_exact_mut(count) {
            Softmax::new_mut(row).dispatch();
        }
        mixed.clear();
        multiply(
            &mut mixed,
            rows(&scores, [count, count], count),
            GemmInputB::Unpacked(value),
            Default::default(),
        );
        for (token, part) in attended.chunks_exact_mut(WIDTH).zip(mixed.chunks_exact(HEAD_WIDTH)) {
            token[head..head + HEAD_WIDTH].copy_from_slice(part);
        }
    }
    attended
}
