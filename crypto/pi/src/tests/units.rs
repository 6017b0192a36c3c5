//! Paillier, Cmp, SAP-BD and the update, each against plain integers.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::fixed::{power, signed};

/// Splits `values` into random halves, runs `step` on both, and returns the target's and the cloud's.
fn shared<T: Send>(
    values: &[i64],
    step: impl Fn(&mut Party, &[Word]) -> Result<T> + Sync,
) -> (T, T) {
    let clouds: Vec<Word> = values.iter().map(|_| Word::from_limbs(rand::random())).collect();
    let targets: Vec<Word> =
        values.iter().zip(&clouds).map(|(&x, half)| signed(x) + half).collect();
    let (cloud, target) = connected(
        |link| step(&mut Party::cloud(link, &KEY.public)?, &clouds),
        |link| step(&mut Party::target(link, &KEY)?, &targets),
    );
    (target.expect("the target's half"), cloud.expect("the cloud's half"))
}

fn assert_values((target, cloud): (Vec<Word>, Vec<Word>), expected: impl Iterator<Item = i64>) {
    assert!(target.iter().zip(cloud).map(|(a, b)| a - b).eq(expected.map(signed)));
}

/// Ties, both ends of the range, every power of two, and random values.
fn samples(bits: usize) -> Vec<i64> {
    let rng = &mut StdRng::seed_from_u64(bits as u64);
    let edges =
        (0..bits - 1).flat_map(|bit| [1 << bit, (1 << bit) - 1, -(1 << bit), -1 - (1 << bit)]);
    let random = (0..500).map(|_| rng.random::<i64>() >> (64 - bits));
    edges.chain(random).chain([i64::MIN >> (64 - bits), i64::MAX >> (64 - bits)]).collect()
}

#[test]
fn paillier_adds_and_multiplies_in_slots() -> Result<()> {
    let secret = SecretKey::from_bytes(&KEY.to_bytes())?;
    let key = paillier::PublicKey::from_bytes(&secret.public.to_bytes())?;
    let plain = [3, 1 << 40, 0].map(|value| key.pack(&[signed(value)], 100));
    let vector = [
        key.encrypt(&plain[..1]),
        secret.encrypt(&plain[1..2]),
        vec![key.encrypt_textbook(&plain[2])],
    ];
    let entries = vec![5, -1, 9, 0, 0, 0, i64::MIN, i64::MAX, -1];
    let product =
        key.multiply(&Matrix { height: 3, width: 3, entries }, &vector.concat(), 120, 3)?;
    let lifted = key.add(&product[0], &key.pack(&[power(110); 3], 120));
    let expected = [
        signed(15 - (1 << 40)),
        Word::ZERO,
        signed(3) * signed(i64::MIN) + (signed(i64::MAX) << 40),
    ];
    assert_eq!(secret.decrypt(&lifted).unpack(120, 3), expected.map(|value| value + power(110)));

    assert_ne!(key.encrypt(&plain)[0].to_bytes(), vector[0][0].to_bytes());
    let size = key.ciphertext_bytes();
    let modulus = [&key.to_bytes()[..size / 2], &vec![0; size / 2]].concat();
    for bad in [vec![0; size], vec![0xff; size], vec![1; size - 1], modulus] {
        assert!(key.ciphertexts(&bad).is_err());
    }
    Ok(())
}

#[test]
fn cmp_gives_the_sign_at_every_width() {
    for bits in [2, 7, 8, 16, 20, 32, 64, 100, 191] {
        let values = samples(bits.min(64));
        let (signs, _) = shared(&values, |party, halves| {
            let signs = party.is_negative(halves, bits)?;
            party.open(&signs)
        });
        assert!(signs.into_iter().eq(values.iter().map(|&value| value < 0)), "{bits} bits");
    }
}

#[test]
fn sap_bd_truncates_exactly() {
    for width in [1, 6, 40] {
        let values = samples(64);
        let halves = shared(&values, |party, halves| party.truncate(halves, 64, width));
        assert_values(halves, values.iter().map(|value| value >> width));
    }
}

#[test]
fn the_update_keeps_the_positive_part_through_paillier_too() {
    let values = samples(50);
    let halves = shared(&values, |party, halves| {
        let ciphertexts = party.encrypt(halves, 50, party.per_ciphertext(50))?;
        let masked = party.decrypt(&ciphertexts, halves.len(), 50)?;
        Ok(party.update(&masked, 13)?.positive)
    });
    assert_values(halves, values.iter().map(|value| (value >> 13).max(0)));
}
