//! Tulva threshold decryption (Figure 3 of the paper), for TFHE ciphertexts.
//!
//! 1. [`PreprocKey`] bootstraps four-bit LWE messages to a large modulus and packs them into one
//!    [`Packed`] ciphertext. This step is public.
//! 2. Each member's [`Decryptor`] turns that into a [`Share`], alone and at any time.
//! 3. An [`Opening`] combines shares, and accepts a result only when enough subsets agree.
//!
//! Departures from the paper: tags are hashed from the ciphertext and its context (Remark 6); the
//! gadget is the CRT one; flooding noise comes from a PRF; and combination tolerates liars.

mod combine;
mod derive;
mod gaussian;
mod keys;
mod packed;
mod params;
mod preproc;
mod ring;
mod scheme;
mod share;
mod sharing;
#[cfg(test)]
mod tests;

pub use combine::{Opening, Outcome};
pub use fhenode_lanes::Lwe;
pub use keys::{KeyShare, PublicKey, RingSecret, deal};
pub use packed::Packed;
pub use params::{Params, PreprocParams};
pub use preproc::PreprocKey;
pub use scheme::Scheme;
pub use share::{Decryptor, Share};

/// Why parameters or bytes were refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("no parameter set for {threshold} of {members}: {reason}")]
    Unsupported { threshold: usize, members: usize, reason: &'static str },
    #[error("a {what} has {expected} bytes, not {found}")]
    Length { what: &'static str, expected: usize, found: usize },
}

fn check_length(what: &'static str, expected: usize, bytes: &[u8]) -> Result<(), Error> {
    match bytes.len() {
        found if found == expected => Ok(()),
        found => Err(Error::Length { what, expected, found }),
    }
}

/// Thirty-two bytes of SHAKE-256 over length-prefixed parts.
fn digest(domain: &str, parts: &[&[u8]]) -> [u8; 32] {
    use shake::{ExtendableOutput, Update};
    let mut hasher = shake::Shake256::default();
    for part in [domain.as_bytes()].iter().chain(parts) {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    let mut output = [0; 32];
    hasher.finalize_xof_into(&mut output);
    output
}
