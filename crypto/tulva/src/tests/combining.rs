//! Which sets of decryption shares give a result.

use super::*;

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
