//! Parameter sets, as data. Field names on disk are the paper's symbols.

use serde::{Deserialize, Serialize};

use crate::Error;

/// One parameter set. It holds for its own threshold only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Params {
    /// A label such as `4/8`.
    pub name: String,
    /// Shares needed to decrypt (t).
    #[serde(rename = "t")]
    pub threshold: usize,
    /// Evaluation points, a power of two (K).
    #[serde(rename = "K")]
    pub points: usize,
    /// The degree of the threshold layer's ring, and the most messages in one ciphertext (φ).
    #[serde(rename = "phi")]
    pub degree: usize,
    /// The message modulus (p).
    #[serde(rename = "p")]
    pub message_modulus: u64,
    /// Statistical security in bits (δ).
    #[serde(rename = "delta")]
    pub statistical_bits: u32,
    /// log₂ of the number of decryptions that the proof covers (Q).
    pub log_queries: u32,
    /// The limbs of the Preproc key's modulus, each below 2^50.
    pub primes: Vec<u64>,
    /// How many leading limbs make up q (ℓ).
    #[serde(rename = "l")]
    pub limbs: usize,
    /// The rank of a packed ciphertext (n̂).
    #[serde(rename = "n_hat")]
    pub packed_rank: usize,
    /// The rank of a key share (n).
    #[serde(rename = "n")]
    pub share_rank: usize,
    /// The rank of a tag (h).
    #[serde(rename = "h")]
    pub tag_rank: usize,
    /// Gadget digits of a ciphertext and its tag (m).
    #[serde(rename = "m")]
    pub width: usize,
    /// log₂ of the flooding noise's Gaussian width (χ).
    #[serde(rename = "log_chi")]
    pub log_flooding_width: u32,
    /// log₂ of the public key noise's Gaussian width (χ̄).
    #[serde(rename = "log_chi_bar")]
    pub log_key_width: u32,
    /// Low bits dropped from a share (z).
    #[serde(rename = "z")]
    pub dropped_bits: u32,
    /// The large-modulus bootstrap.
    pub preproc: PreprocParams,
}

/// The parameters of Preproc's blind rotation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PreprocParams {
    /// The degree of its ring (N).
    #[serde(rename = "N")]
    pub degree: usize,
    /// Bits in the LWE key.
    #[serde(rename = "lwe_n")]
    pub lwe_dimension: usize,
    /// Gadget digits.
    pub digits: usize,
    /// Limbs in each digit. The limbs that no digit covers are rounded away.
    pub digit_limbs: usize,
    /// The deviation of the key's noise, a centred binomial of 21.
    pub sigma: f64,
    /// Key bits taken in one step, 1 or 2. Two halve the transforms for a key 1.5 times the size.
    pub grouping: usize,
}

impl Params {
    /// The set for `threshold` of `members` at this degree: a named profile, or else a derived one.
    ///
    /// Where `members` is not a power of two, the set is the next one's, with points left unused.
    pub fn select(threshold: usize, members: usize, degree: usize) -> Result<Self, Error> {
        let refuse = |reason| Error::Unsupported { threshold, members, reason };
        if !(2..=members).contains(&threshold) {
            return Err(refuse("the threshold must be from 2 to the number of members"));
        }
        if members > 512 {
            return Err(refuse("a committee has at most 512 members"));
        }
        if degree != 256 && degree != 2048 {
            return Err(refuse("the ring's degree must be 256 or 2048"));
        }
        let profiles: Vec<Self> =
            serde_json::from_str(include_str!("../profiles.json")).expect("profiles.json is valid");
        let points = members.next_power_of_two();
        let named = profiles
            .iter()
            .find(|set| (set.threshold, set.points, set.degree) == (threshold, points, degree));
        named.cloned().or_else(|| Self::derive(threshold, points, degree, &profiles[0])).ok_or(refuse(
            "it needs more precision than a 400-bit modulus and 128-bit share coefficients give; choose a threshold nearer to 2 or to the number of members",
        ))
    }

    /// The factor that clears the denominators of Lagrange coefficients (ξ).
    pub fn slack(&self) -> u64 {
        self.threshold.next_power_of_two() as u64
    }

    /// Bits kept of each coefficient of a share.
    pub(crate) fn share_bits(&self) -> usize {
        crate::ring::LIMB_BITS * self.limbs - self.dropped_bits as usize
    }

    /// The size of a share.
    pub fn share_bytes(&self) -> usize {
        self.degree * self.share_bits() / 8
    }

    /// The size of a key share.
    pub fn key_share_bytes(&self) -> usize {
        self.share_rank * self.limbs * self.degree * crate::ring::LIMB_BITS / 8
    }

    /// The size of the Preproc key: expanded in memory, and seeded on disk.
    pub fn preproc_key_bytes(&self) -> (usize, usize) {
        let PreprocParams { degree, lwe_dimension, digits, grouping, .. } = self.preproc;
        let rows = digits
            * (2 * lwe_dimension / grouping * ((1 << grouping) - 1) + self.degree.ilog2() as usize);
        let residues = rows * self.primes.len() * degree;
        (2 * residues * size_of::<f64>(), residues * crate::ring::LIMB_BITS / 8)
    }

    /// log₂ of the modulus that Preproc takes its LWE ciphertexts in.
    pub fn log_input_modulus(&self) -> usize {
        self.preproc.degree.ilog2() as usize + 1
    }

    /// log₂ of the bound B on a packed ciphertext's noise, which fails with probability 2^-128.
    pub fn log_noise_bound(&self) -> f64 {
        let PreprocParams { degree, lwe_dimension, digits, digit_limbs, sigma, grouping } =
            self.preproc;
        let (ring, steps, levels) =
            (degree as f64, lwe_dimension as f64, f64::from(self.degree.ilog2()));
        let square = |limbs: &[u64]| limbs.iter().map(|&p| (p as f64).powi(2)).product::<f64>();
        let (covered, dropped) = self.primes.split_at(digits * digit_limbs);
        let key_uses = if grouping == 1 { 2.0 } else { 6.0 } * steps + levels;
        let from_key = key_uses * ring * sigma.powi(2) / 12.0
            * covered.chunks(digit_limbs).map(square).sum::<f64>();
        let rounding = (1.0 + 2.0 * ring / 3.0) / 12.0;
        let from_gadget = (steps + levels) * rounding * square(dropped);
        let variance = (from_key + from_gadget) / square(&self.primes[self.limbs..]) + rounding;
        (variance * 2.0 * std::f64::consts::LN_2 * (129.0 + levels)).log2() / 2.0
    }
}
