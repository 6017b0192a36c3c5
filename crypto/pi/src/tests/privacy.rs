//! The target's transcripts do not depend on the multipliers.

use super::*;
use crate::fixed::{MASK_MARGIN, block, power};

/// How often each of 16 outcomes came up, for several features of a transcript.
type Histograms = [[f64; 16]; 5];

/// Eight bounds x ≤ 1, each of whose multipliers is `pull` − 1, or else zero.
fn transcript(protocol: Protocol, pull: f64) -> Result<(Vec<usize>, Histograms)> {
    let identity: Vec<Vec<f64>> =
        (0..8).map(|i| (0..8).map(|j| f64::from(i == j)).collect()).collect();
    let instance =
        Instance { q: identity.clone(), a: identity, c: vec![-pull; 8], b: vec![1.0; 8] };
    // The gradient method opens no bit, so the runs have one length.
    let x = instance.solve(protocol, Method::Gradient, 250)?.expect("an x");
    assert_eq!(x, [pull.min(1.0); 8]);

    let (Transcript { masked, signs }, mut counts) = (TRANSCRIPT.take(), Histograms::default());
    for (at, &(half, bits)) in masked.iter().enumerate() {
        // A mask used twice would show in the difference from the same entry an iteration before.
        let change = half - masked[at.saturating_sub(8)].0;
        let (top, own_top) = (bits + MASK_MARGIN - 4, bits - 4);
        for (count, (word, start)) in counts.iter_mut().zip([
            (half - power(bits), top),
            (half, own_top),
            (half, 0),
            (change, own_top),
        ]) {
            count[block(word, start, 4).to::<usize>()] += 1.0;
        }
    }
    for four in signs.chunks_exact(4) {
        counts[4][four.iter().fold(0, |high, sign| high * 2 + usize::from(sign.0))] += 1.0;
    }
    Ok((masked.iter().map(|item| item.1).chain(signs.iter().map(|item| item.1)).collect(), counts))
}

#[test]
fn the_target_sees_uniform_values_whether_multipliers_are_zero_positive_or_huge() -> Result<()> {
    for protocol in [Protocol::Pi, Protocol::Masked] {
        let mut shapes = Vec::new();
        for pull in [0.0, 1.0, 1.5, 2e9] {
            let (shape, histograms) = transcript(protocol, pull)?;
            for (feature, counts) in histograms.iter().enumerate() {
                let mean = counts.iter().sum::<f64>() / 16.0;
                let chi_square: f64 =
                    counts.iter().map(|count| (count - mean).powi(2) / mean).sum();
                // With 15 degrees of freedom, chance passes 75 less than once in 10^9.
                assert!(
                    mean > 30.0 && chi_square < 75.0,
                    "{protocol:?}, {pull}, {feature}: {counts:?}"
                );
            }
            shapes.push(shape);
        }
        assert!(shapes.iter().all(|shape| *shape == shapes[0]));
    }
    Ok(())
}
