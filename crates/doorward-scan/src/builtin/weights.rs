//! The tensors that are compiled into the program.

use safetensors::SafeTensors;

static FILE: &[u8] = include_bytes!("../../model/weights.safetensors");

/// The file is part of the build and a test loads all of it, so a fault in it is a panic.
pub(super) struct Weights(SafeTensors<'static>);

impl Weights {
    pub fn open() -> Self {
        Self(SafeTensors::deserialize(FILE).expect("the embedded weights are a safetensors file"))
    }

    /// Used in place: a page of a word table is read from disk only when a word on it occurs.
    pub fn bytes(&self, name: &str) -> &'static [u8] {
        self.0.tensor(name).unwrap_or_else(|_| panic!("the embedded weights lack {name}")).data()
    }

    pub fn floats(&self, name: &str) -> Vec<f32> {
        self.bytes(name).as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
    }
}
