//! Seeded damage to valid bytes.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

/// What a length, a count or a JSON value is most likely to be mishandled as.
const EXTREMES: [&[u8]; 12] = [
    &[0; 8],
    &[0xff; 8],
    &[0xff, 0xff, 0xff, 0x7f],
    &[0, 0, 0, 0x10],
    b"18446744073709551615",
    b"0",
    b"-1",
    b"1e999",
    b"NaN",
    b"null",
    b"[]",
    "\u{e9}".as_bytes(),
];

/// `bytes` with one to three changes. Half fall near the ends, where the headers are.
pub fn mutate(rng: &mut StdRng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.random_range(1..=3) {
        let near = rng.random_range(0..=bytes.len().min(300));
        let anywhere = rng.random_range(0..=bytes.len());
        let at = *[near, bytes.len() - near, anywhere, anywhere].choose(rng).expect("a place");
        let extreme = EXTREMES.choose(rng).expect("a value");
        let until = |length: usize| at..bytes.len().min(at + length);
        let (range, new) = match rng.random_range(0..6) {
            0 => (until(1), vec![rng.random()]),
            1 => (
                until(1),
                bytes[until(1)].iter().map(|byte| byte ^ 1 << rng.random_range(0..8)).collect(),
            ),
            2 => (until(extreme.len()), extreme.to_vec()),
            3 => (until(1 << rng.random_range(0..20)), Vec::new()),
            4 => (until(0), bytes[until(40)].repeat(rng.random_range(1..200))),
            // The next number in a text.
            _ => {
                let start =
                    at + bytes[at..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
                let digits = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                (start..start + digits, extreme.to_vec())
            }
        };
        bytes.splice(range, new);
    }
    bytes
}
