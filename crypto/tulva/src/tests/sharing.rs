//! What key shares hide, and resharing them.

use super::*;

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
