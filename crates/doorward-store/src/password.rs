//! Passwords, under Argon2id. Hashing is slow on purpose, so do it on a thread that may block.

use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc};

/// A salted hash that names its own parameters, so that it verifies under any later defaults.
#[derive(Clone)]
pub struct PasswordHash(pub(crate) String);

/// A password that may not be set.
#[derive(Debug, thiserror::Error)]
#[error("a password must be 12 to 256 characters")]
pub struct BadPassword;

impl PasswordHash {
    /// Hashes a new password.
    pub fn new(password: &str) -> Result<Self, BadPassword> {
        if !(12..=256).contains(&password.chars().count()) {
            return Err(BadPassword);
        }
        let hash = Argon2::default().hash_password(password.as_bytes());
        Ok(Self(hash.expect("the default parameters are valid").to_string()))
    }

    /// Whether `password` made `hash`. With no hash it does as much work and says no, so that the
    /// time taken does not tell which accounts exist.
    pub fn verify(hash: Option<&Self>, password: &str) -> bool {
        match hash.and_then(|hash| phc::PasswordHash::new(&hash.0).ok()) {
            Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
            None => {
                let _ = std::hint::black_box(Argon2::default().hash_password(password.as_bytes()));
                false
            }
        }
    }
}
