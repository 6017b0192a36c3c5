//! What a blind rotation takes.

/// An LWE ciphertext under a short binary key, modulo twice the degree of the ring that it turns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lwe {
    /// One rotation for each bit of the key.
    pub mask: Vec<usize>,
    /// The phase is this, less the mask's inner product with the key.
    pub body: usize,
}
