//! Products in the ring, and the wide Gaussian.

use super::*;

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
