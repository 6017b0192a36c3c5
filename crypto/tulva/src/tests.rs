//! The scheme at its real 4-of-8 parameters, and Preproc's other shapes on a short LWE key.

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

#[test]
fn products_match_the_schoolbook_at_every_degree() {
    for degree in [256, 2048, 8192, 16384] {
        let ring = Ring::new(degree, &params().primes[..2]);
        let mut random = rng(2);
        let extreme = ring
            .scale(ring.small(vec![1; degree]), &ring.constant(|limb| limb.scalar(limb.prime / 2)));
        for dense in [ring.uniform(&mut random), extreme] {
            let (mut sparse, mut expected) = (vec![0; degree], ring.zero());
            for _ in 0..20 {
                let (power, factor) =
                    (random.random_range(0..degree), random.random_range(-1 << 40..1 << 40));
                sparse[power] += factor;
                ring.add(&mut expected, factor, &dense.turned(power));
            }
            let product = ring.dot([&ring.forward(dense)], [&ring.forward(ring.small(sparse))]);
            let mut bytes = Vec::new();
            ring.write([&ring.backward(product)], &mut bytes);
            assert_eq!(centred(&ring, &ring.read(&bytes)[0]), centred(&ring, &expected));
        }
    }
}

#[test]
fn preproc_noise_is_under_the_bound_and_other_coefficients_are_zero() {
    REAL.assert_noise_is_bounded();
}

#[test]
fn preproc_takes_single_key_bits_wide_digits_and_a_full_ring() {
    let mut params = params();
    params.limbs = 2;
    params.width = 2 * 33;
    params.preproc = PreprocParams {
        lwe_dimension: 5,
        digits: 1,
        digit_limbs: 2,
        grouping: 1,
        ..params.preproc
    };
    Fixture::new(params, vec![(0..=255).map(|x| x % 16).collect(), vec![3, 1], vec![5; 65]])
        .assert_noise_is_bounded();
}

#[test]
fn all_seventy_subsets_decode_and_three_shares_do_not_suffice() {
    for (index, (messages, packed)) in REAL.packed.iter().enumerate() {
        let (answers, opening) =
            (REAL.answers(&REAL.shares, packed, b"one"), REAL.open(index, b"one"));
        assert_eq!(answers[0].1.as_bytes().len(), 544);
        let subsets = answers.iter().cloned().combinations(4);
        assert_eq!(
            subsets.filter(|subset| opening.combine(subset, 0) == agreed(messages, &[])).count(),
            70
        );
        assert_eq!(opening.combine(&answers[..3], 0), Outcome::Waiting);
    }
}

#[test]
fn shares_repeat_for_one_request_and_are_useless_for_another() {
    let answers = |context: &[u8]| REAL.answers(&REAL.shares, &REAL.packed[0].1, context);
    assert_eq!(answers(b"one"), answers(b"one"));
    assert_eq!(REAL.open(0, b"two").combine(&answers(b"one"), 2), Outcome::TooManyFaults);
}

#[test]
fn any_three_key_shares_extend_to_a_sharing_of_any_key() {
    let (scheme, ring) = (&REAL.scheme, &REAL.scheme.ring);
    let chosen = ring.uniform(&mut rng(3));
    for known in (0..8).combinations(3) {
        // Add `c·Π(1 - X/ω^k)` over the known seats: it is 0 at each of them and `c` at zero.
        let first = |seat: usize| &REAL.shares[seat].0[0];
        let mut change = chosen.clone();
        ring.add(&mut change, -1, &ring.dot(&scheme.lagrange(&[0, 1, 2, 3]), (0..4).map(first)));
        let extend = |seat: usize| {
            let factors = known.iter().map(|k| &scheme.differences[(8 + seat - k) % 8]);
            let mut share =
                factors.fold(change.clone(), |product, factor| ring.dot([&product], [factor]));
            ring.add(&mut share, 1, first(seat));
            share
        };
        let sharing = (0..8).map(extend).collect_vec();
        assert!(
            known.iter().all(|&seat| centred(ring, &sharing[seat]) == centred(ring, first(seat)))
        );
        for subset in [vec![0, 1, 2, 3], vec![1, 3, 4, 6], vec![2, 5, 6, 7], (1..8).collect()] {
            let secret =
                ring.dot(&scheme.lagrange(&subset), subset.iter().map(|&seat| &sharing[seat]));
            assert_eq!(centred(ring, &secret), centred(ring, &chosen));
        }
    }
}

#[test]
fn two_liars_are_outvoted_and_flagged_and_three_give_no_result() {
    let (messages, packed) = &REAL.packed[0];
    let (honest, opening) = (REAL.answers(&REAL.shares, packed, b""), REAL.open(0, b""));
    let lie = |liars: &[usize]| {
        let mut answers = honest.clone();
        for &seat in liars {
            let bytes = rng(seat as u64).random_iter().take(544).collect();
            answers[seat].1 = Share::from_bytes(&REAL.scheme, bytes).expect("a share");
        }
        answers
    };
    for liars in (0..8).combinations(2) {
        assert_eq!(opening.combine(&lie(&liars), 2), agreed(messages, &liars));
    }
    assert_eq!(opening.combine(&lie(&[0, 5])[..7], 2), Outcome::Waiting);
    assert_eq!(opening.combine(&lie(&[0, 3, 6]), 2), Outcome::TooManyFaults);
}

#[test]
fn flooding_noise_has_its_width_and_uniform_low_bits() {
    let ring = Ring::new(256, &params().primes[..3]);
    for log_width in [34, 133] {
        let mut random = rng(4);
        let draw = |_| centred(&ring, &gaussian::sample(&ring, log_width, &mut random));
        let samples = (0..128).flat_map(draw).collect_vec();
        let count = samples.len() as f64;
        let sigma = 2f64.powi(log_width as i32) / std::f64::consts::TAU.sqrt();
        let moment = |k| samples.iter().map(|x| (float(x) / sigma).powi(k)).sum::<f64>() / count;
        // Each bound is five standard errors.
        assert!(
            moment(1).abs() < 0.028
                && (moment(2) - 1.0).abs() < 0.04
                && (moment(4) - 3.0).abs() < 0.27
        );
        for shift in 0..log_width - 8 {
            let counts = samples.iter().counts_by(|x| (x >> shift) & BigInt::from(15));
            let chi_square: f64 =
                counts.values().map(|&n| (n as f64 - count / 16.0).powi(2) * 16.0 / count).sum();
            assert!(counts.len() == 16 && chi_square < 55.0, "bits from {shift}: {chi_square}");
        }
    }
}

/// Reshares from the old seats `dealers`.
fn rotate(shares: &[KeyShare], dealers: &[usize], seed: u64) -> Vec<KeyShare> {
    let mut random = rng(seed);
    let dealings = dealers
        .iter()
        .map(|&dealer| shares[dealer].reshare(&REAL.scheme, 8, &mut random))
        .collect_vec();
    let parts = |seat: usize| {
        dealers
            .iter()
            .zip(&dealings)
            .map(|(&dealer, dealing)| (dealer, dealing[seat].clone()))
            .collect_vec()
    };
    (0..8).map(|seat| KeyShare::recombine(&REAL.scheme, &parts(seat))).collect()
}

#[test]
fn resharing_keeps_the_key_and_old_and_new_shares_do_not_combine() {
    let ((messages, packed), opening) = (&REAL.packed[0], REAL.open(0, b""));
    let sets = (0..8).combinations(4).step_by(7).zip(10..);
    let shares =
        sets.fold(REAL.shares.clone(), |shares, (dealers, seed)| rotate(&shares, &dealers, seed));
    let (old, new) = (REAL.answers(&REAL.shares, packed, b""), REAL.answers(&shares, packed, b""));
    assert_eq!(opening.combine(&new, 2), agreed(messages, &[]));
    for split in 1..4 {
        assert_eq!(
            opening.combine(&[&old[..split], &new[split..4]].concat(), 0),
            Outcome::TooManyFaults
        );
    }

    let mut spoiled = REAL.shares.clone();
    spoiled[2] = shares[2].clone();
    let wrong = REAL.answers(&rotate(&spoiled, &[0, 1, 2, 3], 30), packed, b"");
    assert_eq!(opening.combine(&wrong, 2), Outcome::TooManyFaults);
}

#[test]
fn shares_crafted_to_shift_the_result_fool_one_subset_but_not_the_agreement() {
    let (scheme, ring) = (&REAL.scheme, &REAL.scheme.ring);
    let ((messages, packed), opening) = (&REAL.packed[1], REAL.open(1, b""));
    let mut answers = REAL.answers(&REAL.shares, packed, b"");
    // Seats 0 and 1 add the values of a polynomial that is 0 at seats 2, 3 and 4, and that adds
    // one message step at zero: both then agree with those three on the wrong result.
    let step = ring.constant(|limb| -limb.reciprocal(16 * 4));
    for liar in [0, 1] {
        let factors = [2, 3, 4].map(|seat| &scheme.differences[(8 + liar - seat) % 8]);
        let start = ring.scale(ring.forward(ring.small([1])), &step);
        let mut shifted =
            factors.into_iter().fold(start, |product, factor| ring.dot([&product], [factor]));
        ring.add(&mut shifted, 1, &answers[liar].1.slots(scheme));
        answers[liar].1 = Share::round(scheme, &ring.backward(shifted));
    }
    assert_eq!(opening.combine(&answers[..5], 1), agreed(&[messages[0] + 1], &[]));
    assert_eq!(opening.combine(&answers[..7], 2), Outcome::Waiting);
    assert_eq!(opening.combine(&answers, 2), agreed(messages, &[0, 1]));
}

/// A short LWE key keeps these quick. It changes nothing in the threshold layer.
#[test]
fn named_and_derived_sets_decrypt() {
    for (threshold, members, degree) in
        [(2, 2, 256), (3, 5, 256), (7, 9, 256), (16, 32, 256), (30, 32, 256), (4, 8, 2048)]
    {
        let mut params = Params::select(threshold, members, degree).expect("a set");
        params.preproc.lwe_dimension = 4;
        let fixture = Fixture::new(params, vec![vec![11, 4, 15]]);
        fixture.assert_noise_is_bounded();
        let (messages, packed) = &fixture.packed[0];
        let answers = fixture.answers(&fixture.shares[..members], packed, b"");
        assert_eq!(
            fixture.open(0, b"").combine(&answers, (members - threshold).min(2) / 2),
            agreed(messages, &[])
        );
    }
    for (threshold, members, reason) in
        [(1, 8, "from 2 to"), (9, 8, "from 2 to"), (4, 513, "at most 512"), (256, 512, "400-bit")]
    {
        assert!(
            Params::select(threshold, members, 256).expect_err(reason).to_string().contains(reason)
        );
    }
}
