//! Preproc's noise, for the default set and for the other shapes.

use super::*;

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
