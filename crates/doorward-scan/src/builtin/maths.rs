//! The layers that both models are made of, on rten's kernels, which choose their vector
//! instructions at run time. A sequence is a flat slice with one row for each token.

use rten_gemm::{
    BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmUninitOptions, PackedBMatrix, QuantParams,
};
use rten_simd::{Isa, SimdOp};
use rten_tensor::{Layout, Matrix};
use rten_vecmath::{ExtendInit, MinMax, Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::weights::Weights;

const SHAPES_AGREE: &str = "the layers' shapes agree with the embedded weights";

thread_local! {
    static FLOATS: GemmExecutor = GemmExecutor::new();
    static BYTES: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

pub(super) fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// Compiles plain loops once for each instruction set, and runs the best. The closure must be
/// marked `#[inline(always)]`.
pub(super) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    struct Work<F>(F);
    impl<T, F: FnOnce() -> T> SimdOp for Work<F> {
        type Output = T;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> T {
            self.0()
        }
    }
    Work(work).dispatch()
}

/// A view of `data` with rows `stride` apart. Rows may overlap.
pub(super) fn rows<T>(data: &[T], shape: [usize; 2], stride: usize) -> Matrix<'_, T> {
    Matrix::from_slice_with_strides(shape, data, [stride, 1]).expect(SHAPES_AGREE)
}

/// Appends `left` times `right` to `output`.
pub(super) fn multiply(
    output: &mut Vec<f32>,
    left: Matrix<'_>,
    right: GemmInputB<'_, f32>,
    options: GemmUninitOptions<'_, f32, f32, f32>,
) {
    let length = left.size(0) * right.cols();
    output.reserve(length);
    FLOATS.with(|gemm| {
        output.extend_init(|spare| {
            gemm.gemm_uninit(
                &mut spare[..length],
                GemmInputA::Unpacked(left),
                right,
                options.clone(),
            )
            .expect(SHAPES_AGREE)
        });
    });
}

pub(super) struct Linear {
    weights: PackedBMatrix<f32>,
    bias: Vec<f32>,
}

impl Linear {
    pub fn load(file: &Weights, name: &str) -> Self {
        let (weights, bias) =
            (file.floats(&format!("{name}.weight")), file.floats(&format!("{name}.bias")));
        let inputs = weights.len() / bias.len();
        let weights = FLOATS
            .with(|gemm| gemm.prepack_b(rows(&weights, [bias.len(), inputs], inputs).transposed()));
        Self { weights, bias }
    }

    /// Applies the layer at every `width` values of `input`. Where it has more inputs than that,
    /// it is a convolution, and the ends are padded with zeros.
    pub fn apply(&self, input: &[f32], width: usize) -> Vec<f32> {
        let inputs = self.weights.rows();
        let padding = &vec![0.0; (inputs - width) / 2][..];
        let padded = [padding, input, padding].concat();
        let options =
            GemmUninitOptions { bias: Some(BiasVector::Row(&self.bias)), ..Default::default() };
        let mut output = Vec::new();
        multiply(
            &mut output,
            rows(&padded, [input.len() / width, inputs], width),
            GemmInputB::Packed(&self.weights),
            options,
        );
        output
    }
}

/// A linear layer with whole-number weights. Each token's inputs are rounded to eight bits.
pub(super) struct QuantisedLinear {
    weights: PackedBMatrix<i8>,
    scales: Vec<f32>,
    bias: Vec<f32>,
}

impl QuantisedLinear {
    pub fn load(file: &Weights, name: &str) -> Self {
        let weights: &[i8] = bytemuck::cast_slice(file.bytes(&format!("{name}.weight")));
        let bias = file.floats(&format!("{name}.bias"));
        let inputs = weights.len() / bias.len();
        let weights = BYTES
            .with(|gemm| gemm.prepack_b(rows(weights, [bias.len(), inputs], inputs).transposed()));
        Self { weights, scales: file.floats(&format!("{name}.scales")), bias }
    }

    pub fn apply(&self, input: &[f32]) -> Vec<f32> {
        let (inputs, outputs) = (self.weights.rows(), self.bias.len());
        let count = input.len() / inputs;
        let mut rounded = vec![0; input.len()];
        let (steps, zeros): (Vec<f32>, Vec<u8>) =
            std::iter::zip(input.chunks_exact(inputs), rounded.chunks_exact_mut(inputs))
                .map(|(row, bytes)| round_to_bytes(row, bytes))
                .unzip();

        let mut sums = Vec::with_capacity(count * outputs);
        let left = GemmInputA::Unpacked(rows(&rounded, [count, inputs], inputs));
        let options = GemmUninitOptions {
            a_quant: Some(QuantParams { zero_point: &zeros }),
            ..Default::default()
        };
        BYTES.with(|gemm| {
            sums.extend_init(|spare| {
                gemm.gemm_uninit(
                    &mut spare[..count * outputs],
                    left,
                    GemmInputB::Packed(&self.weights),
                    options.clone(),
                )
                .expect(SHAPES_AGREE)
            });
        });

        // The floats take the sums' place, which saves a pass through fresh memory.
        vectorised(
            #[inline(always)]
            || {
                for (row, step) in sums.chunks_exact_mut(outputs).zip(steps) {
                    for ((sum, scale), bias) in row.iter_mut().zip(&self.scales).zip(&self.bias) {
                        *sum = bytemuck::cast(*sum as f32 * step * scale + bias);
                    }
                }
            },
        );
        bytemuck::cast_vec(sums)
    }
}

/// Spreads `row` over the 256 levels of a byte. Gives the step between levels, and zero's level.
fn round_to_bytes(row: &[f32], bytes: &mut [u8]) -> (f32, u8) {
    /// Adding this leaves a small number, rounded, in a float's lowest bits. Unlike a cast, it
    /// is one vector instruction everywhere.
    const ROUNDER: f32 = (1 << 23) as f32;
    let (least, most) = MinMax::new(row).dispatch();
    let step = ((most.max(0.0) - least.min(0.0)) / 255.0).max(f32::MIN_POSITIVE);
    let zero = (-least / step).round() as u8;
    let (scale, shift) = (step.recip(), f32::from(zero));
    vectorised(
        #[inline(always)]
        move || {
            for (byte, value) in bytes.iter_mut().zip(row) {
                *byte = ((value * scale + shift).clamp(0.0, 255.0) + ROUNDER).to_bits() as u8;
            }
        },
    );
    (step, zero)
}

pub(super) struct LayerNorm {
    scale: Vec<f32>,
    bias: Vec<f32>,
}

impl LayerNorm {
    const EPSILON: f32 = 1e-12;

    pub fn load(file: &Weights, name: &str) -> Self {
        Self {
            scale: file.floats(&format!("{name}.weight")),
            bias: file.floats(&format!("{name}.bias")),
        }
    }

    /// Adds `change` to `states` and normalises each row.
    pub fn add(&self, states: &mut [f32], change: &[f32]) {
        states.iter_mut().zip(change).for_each(|(state, change)| *state += change);
        for row in states.chunks_exact_mut(self.scale.len()) {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + Self::EPSILON).sqrt(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}
