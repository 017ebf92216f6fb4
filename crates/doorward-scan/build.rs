//! Prepares the vocabulary's tries and the model's hash, so that start-up need not.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use sha2::{Digest, Sha256};
use yada::builder::DoubleArrayBuilder;

/// The first lines of the vocabulary name tokens that no text spells.
const SPECIAL_TOKENS: usize = 4;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=model/vocabulary.tsv");
    println!("cargo::rerun-if-changed=model/weights.safetensors");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let vocabulary = fs::read_to_string("model/vocabulary.tsv")?;

    let (mut opening, mut inner, mut scores) = (Vec::new(), Vec::new(), Vec::new());
    for (id, line) in vocabulary.lines().enumerate() {
        let [piece, score, _] = line.split('\t').collect::<Vec<_>>()[..] else {
            return Err(format!("vocabulary.tsv:{}: expected three columns", id + 1).into());
        };
        scores.extend(score.parse::<f32>()?.to_le_bytes());
        match piece.strip_prefix('▁') {
            _ if id < SPECIAL_TOKENS => {}
            Some(bare) => opening.push((bare, id as u32)),
            None => inner.push((piece, id as u32)),
        }
    }
    for (name, mut pieces) in [("opening.trie", opening), ("inner.trie", inner)] {
        pieces.sort_unstable();
        fs::write(out.join(name), DoubleArrayBuilder::build(&pieces)?)?;
    }
    fs::write(out.join("scores.f32"), scores)?;

    let weights = fs::read("model/weights.safetensors")?;
    let hash = Sha256::new().chain_update(vocabulary).chain_update(weights).finalize();
    println!("cargo::rustc-env=DOORWARD_MODEL_HASH=sha256:{}", hex::encode(hash));
    Ok(())
}
