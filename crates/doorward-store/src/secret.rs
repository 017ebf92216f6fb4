//! The secrets that Doorward hands out. Each is 256 random bits, so a fast digest protects it.

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

/// What a secret is for. Its prefix tells people, secret scanners and the server alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretKind {
    /// A job credential.
    Job,
    /// An application key.
    Key,
    /// A signed-in session.
    Session,
}

impl SecretKind {
    /// The kind that `secret` claims to be.
    pub fn of(secret: &str) -> Option<Self> {
        [Self::Job, Self::Key, Self::Session]
            .into_iter()
            .find(|kind| secret.starts_with(kind.prefix()))
    }

    /// A new secret and its digest.
    pub(crate) fn mint(self) -> (SecretString, String) {
        let mut random = [0; 32];
        getrandom::fill(&mut random).expect("the system has a source of randomness");
        let secret = SecretString::from(format!("{}{}", self.prefix(), hex::encode(random)));
        let digest = digest(secret.expose_secret());
        (secret, digest)
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Job => "dw_job_",
            Self::Key => "dw_key_",
            Self::Session => "dw_session_",
        }
    }
}

pub(crate) fn digest(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
