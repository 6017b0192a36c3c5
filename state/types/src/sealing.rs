//! Sealing to a public key: HPKE with X-Wing, HKDF-SHA256 and ChaCha20-Poly1305.
//!
//! Sealed shares stay on chain for ever, so the key exchange is a post-quantum hybrid.

use hpke::aead::ChaCha20Poly1305;
use hpke::kdf::HkdfSha256;
use hpke::kem::XWing;
use hpke::{Deserializable, Kem, OpModeR, OpModeS, Serializable};
use zeroize::Zeroizing;

use crate::{Bytes, Refusal, code};

const INFO: &[u8] = b"fhenode/sealed/1";
const ENCAPSULATION: usize = 1120;
/// How much longer a sealed message is.
pub const OVERHEAD: usize = ENCAPSULATION + 16;

/// A key that opens sealed messages.
pub struct SealingKey(<XWing as Kem>::PrivateKey);

impl SealingKey {
    /// A new random key.
    pub fn generate() -> Self {
        Self::from_seed(&Zeroizing::new(rand::random()))
    }

    /// The key with this secret.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(XWing::derive_keypair(seed).0)
    }

    /// The key that others seal to.
    pub fn public(&self) -> Bytes {
        Bytes(XWing::sk_to_pk(&self.0).to_bytes().to_vec())
    }

    /// The message, if `sealed` was made for this key under `context`.
    pub fn open(&self, sealed: &[u8], context: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let (encapsulation, body) = sealed.split_at_checked(ENCAPSULATION)?;
        let encapsulation = Deserializable::from_bytes(encapsulation).ok()?;
        hpke::single_shot_open::<ChaCha20Poly1305, HkdfSha256, XWing>(
            &OpModeR::Base,
            &self.0,
            &encapsulation,
            INFO,
            body,
            context,
        )
        .ok()
        .map(Zeroizing::new)
    }
}

/// Seals `message` so that only the holder of `public` can open it, and only under `context`.
pub fn seal(public: &Bytes, message: &[u8], context: &[u8]) -> Result<Vec<u8>, Refusal> {
    let refuse =
        |cause| Refusal::new(code::MALFORMED, format!("not an X-Wing public key: {cause}"));
    let public = Deserializable::from_bytes(&public.0).map_err(refuse)?;
    let (encapsulation, body) = hpke::single_shot_seal::<ChaCha20Poly1305, HkdfSha256, XWing>(
        &OpModeS::Base,
        &public,
        INFO,
        message,
        context,
    )
    .map_err(refuse)?;
    Ok([&encapsulation.to_bytes()[..], &body].concat())
}
