//! The target's key. It works modulo p² and q², in constant time.

use crypto_primes::Flavor;
use crypto_primes::hazmat::{SetBits, SmallFactorsSieveFactory};
use zeroize::Zeroizing;

use super::*;

/// One prime, with what is computed from it once.
struct Factor {
    prime: Odd<BoxedUint>,
    /// The prime less one.
    order: NonZero<BoxedUint>,
    square: Modulus,
    /// Undoes the factor that decryption leaves: minus the other prime.
    unit: BoxedUint,
    comb: OnceLock<Comb>,
}

/// The key that decrypts.
pub struct SecretKey {
    /// Its public part.
    pub public: PublicKey,
    factors: [Factor; 2],
    /// The inverse of p modulo q, and of p² modulo q².
    inverses: [BoxedUint; 2],
}

impl Factor {
    fn new(prime: &BoxedUint, other: &BoxedUint) -> Option<Self> {
        let prime = prime.to_odd().into_option()?;
        let inverse = other.rem(prime.as_nz_ref()).invert_odd_mod(&prime).into_option()?;
        Some(Self {
            order: prime.wrapping_sub(BoxedUint::one()).into_nz().into_option()?,
            square: square_modulus(&prime)?,
            unit: inverse.neg_mod(prime.as_nz_ref()),
            comb: OnceLock::new(),
            prime,
        })
    }

    fn reduce(&self, value: &Residue) -> Residue {
        Residue::new(value.retrieve().rem(self.square.modulus().as_nz_ref()), &self.square)
    }

    fn decrypt(&self, ciphertext: &Ciphertext) -> BoxedUint {
        let prime = self.prime.as_nz_ref();
        let power = self.reduce(&ciphertext.0).pow(&self.order).retrieve();
        power.wrapping_div(prime).rem(prime).mul_mod(&self.unit, prime)
    }
}

/// The number with these `residues` modulo the two `moduli`, by Garner's formula.
fn join(residues: [BoxedUint; 2], moduli: [&Odd<BoxedUint>; 2], inverse: &BoxedUint) -> BoxedUint {
    let ([low, high], second) = (residues, moduli[1].as_nz_ref());
    let lift = high.sub_mod(&low.rem(second), second).mul_mod(inverse, second);
    lift.concatenating_mul(moduli[0].as_ref()).wrapping_add(&low)
}

impl SecretKey {
    /// A new key whose N has `bits`, a multiple of 128.
    pub fn generate(bits: u32) -> Self {
        let prime = || -> BoxedUint {
            let sieve = SmallFactorsSieveFactory::new(Flavor::Any, bits / 2, SetBits::TwoMsb);
            let found = crypto_primes::sieve_and_find(
                &mut rand::rng(),
                sieve.expect("a usable size"),
                |_, candidate| crypto_primes::is_prime(Flavor::Any, candidate),
            );
            found.ok().flatten().expect("there are primes of every size")
        };
        let (p, q) = rayon::join(prime, prime);
        let n = p.concatenating_mul(&q);
        let placeholder = [&n.to_le_bytes()[..], &vec![0; bits as usize / 4]].concat();
        let mut public = PublicKey::from_bytes(&placeholder).expect("N has its full size");
        public.base = public.encrypt_textbook(&public.pack(&[], 0)).0;
        Self::assemble(public, &p, &q).expect("two different primes")
    }

    fn assemble(public: PublicKey, p: &BoxedUint, q: &BoxedUint) -> Option<Self> {
        let factors = [Factor::new(p, q)?, Factor::new(q, p)?];
        let invert = |[first, second]: [&Odd<BoxedUint>; 2]| {
            first.rem(second.as_nz_ref()).invert_odd_mod(second).into_option()
        };
        let inverses = [
            invert(factors.each_ref().map(|factor| &factor.prime))?,
            invert(factors.each_ref().map(|factor| factor.square.modulus()))?,
        ];
        (p.concatenating_mul(q) == *public.n).then_some(Self { public, factors, inverses })
    }

    /// The primes, and then the public key.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let [p, q] =
            self.factors.each_ref().map(|factor| Zeroizing::new(factor.prime.to_le_bytes()));
        Zeroizing::new([&p[..], &q, &self.public.to_bytes()].concat())
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (primes, public) = bytes.split_at(bytes.len() / 4);
        let public = PublicKey::from_bytes(public)?;
        let (p, q) = primes.split_at(primes.len() / 2);
        let [p, q] =
            [p, q].map(|prime| BoxedUint::from_le_slice_truncated(prime, public.bits() / 2));
        Self::assemble(public, &p, &q).ok_or_else(|| invalid("key"))
    }

    /// Decrypts.
    pub fn decrypt(&self, ciphertext: &Ciphertext) -> Plaintext {
        let residues = self.factors.each_ref().map(|factor| factor.decrypt(ciphertext));
        let primes = self.factors.each_ref().map(|factor| &factor.prime);
        Plaintext(join(residues, primes, &self.inverses[0]))
    }

    /// The plaintext modulo p, in half the time, or the largest word if it is wider than one.
    pub fn decrypt_word(&self, ciphertext: &Ciphertext) -> Word {
        Word::saturating_from_limbs_slice(self.factors[0].decrypt(ciphertext).as_words())
    }

    /// As [`PublicKey::encrypt`], with the same distribution, in a quarter of the time.
    pub fn encrypt(&self, plaintexts: &[Plaintext]) -> Vec<Ciphertext> {
        let (public, factors) = (&self.public, self.factors.each_ref());
        let combs = factors.map(|factor| {
            once(&factor.comb, || Comb::new(factor.reduce(&public.base), public.bits() / 2))
        });
        let encrypt = |plaintext| {
            let exponent = public.exponent();
            let parts = [0, 1].map(|i| combs[i].pow(&exponent.rem(&factors[i].order)).retrieve());
            let noise =
                join(parts, factors.map(|factor| factor.square.modulus()), &self.inverses[1]);
            public.add(&Ciphertext(Residue::new(noise, public.base.params())), plaintext)
        };
        plaintexts.par_iter().map(encrypt).collect()
    }
}
