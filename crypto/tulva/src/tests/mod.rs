//! The scheme at its real 4-of-8 parameters, and Preproc's other shapes on a short LWE key.

mod arithmetic;
mod combining;
mod preproc;
mod sharing;

use std::sync::LazyLock;

use itertools::Itertools;
use num_bigint::{BigInt, BigUint};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;

use crate::ring::{Poly, Ring};
use crate::*;

fn rng(seed: u64) -> ChaCha20Rng {
    ChaCha20Rng::seed_from_u64(seed)
}

fn params() -> Params {
    Params::select(4, 8, 256).expect("the default set")
}

/// The centred coefficients.
fn centred(ring: &Ring, poly: &Poly) -> Vec<BigInt> {
    let modulus = BigInt::from(ring.modulus());
    let centre = |x: BigUint| (BigInt::from(x) + &modulus / 2) % &modulus - &modulus / 2;
    ring.integers_vartime(poly).into_iter().map(centre).collect()
}

fn float(value: &BigInt) -> f64 {
    value.to_string().parse().expect("a number")
}

/// A dealing, and Preproc's output on each list of messages.
struct Fixture {
    scheme: Scheme,
    secret: RingSecret,
    key: PublicKey,
    shares: Vec<KeyShare>,
    packed: Vec<(Vec<u8>, Packed)>,
}

impl Fixture {
    fn new(params: Params, requests: Vec<Vec<u8>>) -> Self {
        let mut random = rng(1);
        let lwe_key = (0..params.preproc.lwe_dimension).map(|_| random.random()).collect_vec();
        let secret = RingSecret::generate(&params, &mut random);
        let section = |index| {
            Ok::<_, Error>(secret.section(&params, &lwe_key, index, &mut rng(100 + index as u64)))
        };
        let preproc = PreprocKey::load(&params, section).expect("a key");
        let (order, span) = (2 * params.preproc.degree, params.preproc.degree / 16);
        let mut encrypt = |&message: &u8| {
            let mask = lwe_key.iter().map(|_| random.random_range(0..order)).collect_vec();
            let hidden: usize = mask.iter().zip(&lwe_key).map(|(a, &s)| a * usize::from(s)).sum();
            // The very edges of the message's box.
            let noise = if random.random() { order - span / 2 } else { span / 2 - 1 };
            Lwe { mask, body: (hidden + usize::from(message) * span + noise) % order }
        };
        let lwes = requests
            .iter()
            .map(|messages| messages.iter().map(&mut encrypt).collect())
            .collect_vec();
        let scheme = Scheme::new(params);
        let packed = requests.into_iter().zip(preproc.run(&scheme, &lwes)).collect();
        let (key, shares) = deal(&scheme, &secret, scheme.params.points, &mut random);
        Self { scheme, secret, key, shares, packed }
    }

    fn answers(&self, shares: &[KeyShare], packed: &Packed, context: &[u8]) -> Vec<(usize, Share)> {
        let answer = |(seat, share)| {
            let decryptor = Decryptor::new(&self.scheme, &self.key, seat, share, &[seat as u8; 32]);
            (seat, decryptor.share(&self.scheme, &self.key, packed, context))
        };
        shares.iter().enumerate().map(answer).collect()
    }

    fn open(&self, index: usize, context: &[u8]) -> Opening<'_> {
        let (messages, packed) = &self.packed[index];
        Opening::new(&self.scheme, &self.key, packed, context, messages.len())
    }

    /// Checks all φ coefficients, those that hold no message included, against the bound B.
    fn assert_noise_is_bounded(&self) {
        let (ring, params) = (&self.scheme.ring, &self.scheme.params);
        for (messages, packed) in &self.packed {
            let parts =
                ring.read(packed.as_bytes()).into_iter().map(|x| ring.forward(x)).collect_vec();
            let mut phase = parts[params.packed_rank].clone();
            ring.add(&mut phase, -1, &ring.dot(&parts, self.secret.module(&self.scheme).iter()));
            let stride = params.degree / messages.len().next_power_of_two();
            let spread =
                messages.iter().flat_map(|&x| [x.into()].into_iter().chain(vec![0; stride - 1]));
            let step = ring.constant(|limb| -limb.reciprocal(16 * params.slack().pow(2)));
            let mut noise = ring.backward(phase);
            ring.add(&mut noise, -1, &ring.scale(ring.small(spread), &step));
            let worst = centred(ring, &noise).iter().map(|x| float(x).abs()).fold(0.0, f64::max);
            // B is 13.8 deviations, and no sample this small strays past 6.
            let limit = params.log_noise_bound() + (6.0f64 / 13.8).log2();
            println!(
                "{} messages: noise 2^{:.1}, B 2^{:.1}",
                messages.len(),
                worst.log2(),
                params.log_noise_bound()
            );
            assert!(worst.log2() < limit, "noise 2^{}", worst.log2());
        }
    }
}

static REAL: LazyLock<Fixture> = LazyLock::new(|| {
    Fixture::new(params(), vec![(0..16).rev().collect(), vec![9], vec![15, 0, 7]])
});

fn agreed(messages: &[u8], flagged: &[usize]) -> Outcome {
    Outcome::Agreed { messages: messages.to_vec(), flagged: flagged.to_vec() }
}
