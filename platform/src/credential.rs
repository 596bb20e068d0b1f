//! Bearer secrets. The plain form is shown once and never printed; only its digest is kept.

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use secrecy::{ExposeSecret as _, SecretString};
use sha2::{Digest as _, Sha256};

const TOKEN_PREFIX: &str = "goosy_mcp_";

/// A token, device code or cookie value, as its holder has it.
#[derive(Debug, Clone)]
pub(crate) struct Credential(SecretString);

/// What the store knows of a [`Credential`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Digest(String);

impl Credential {
    /// A new token. The prefix lets secret scanners know one.
    pub(crate) fn token() -> Self {
        Self::from(format!("{TOKEN_PREFIX}{}", random_hex::<32>()))
    }

    pub(crate) fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    pub(crate) fn digest(&self) -> Digest {
        Digest(BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(self.expose())))
    }
}

impl From<String> for Credential {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.0
    }
}

impl From<Digest> for sea_orm::Value {
    fn from(digest: Digest) -> Self {
        digest.0.into()
    }
}

/// `BYTES` bytes from a cryptographic generator, in hexadecimal.
pub(crate) fn random_hex<const BYTES: usize>() -> String {
    let bytes: [u8; BYTES] = rand::random();
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Credential {
    /// A value that only the holder can make, and that says nothing of the credential.
    pub(crate) fn derive(&self, purpose: &str) -> String {
        self.derived(purpose).to_string()
    }

    /// Whether `text` is what [`Self::derive`] gives, judged in constant time.
    pub(crate) fn derives(&self, purpose: &str, text: &str) -> bool {
        blake3::Hash::from_hex(text).is_ok_and(|given| given == self.derived(purpose))
    }

    fn derived(&self, purpose: &str) -> blake3::Hash {
        blake3::derive_key(purpose, self.expose().as_bytes()).into()
    }
}
