//! The base transfers: Bellare and Micali's all-but-one transfer on Ristretto.

use std::io::{Error, Result};

use aes::Aes128Enc;
use aes::cipher::KeyInit;
use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoPoint as Point};
use curve25519_dalek::scalar::Scalar;
use sha3::{Digest, Sha3_256, Sha3_512};

use crate::Link;

pub const GROUP_BITS: usize = 4;
pub const SEEDS: usize = 1 << GROUP_BITS;
pub const GROUPS: usize = 128 / GROUP_BITS;

fn seed(index: usize, shared: Point) -> Aes128Enc {
    let digest = Sha3_256::new()
        .chain_update(b"fhenode/pi/seed/1")
        .chain_update((index as u64).to_le_bytes())
        .chain_update(shared.compress().as_bytes());
    Aes128Enc::new_from_slice(&digest.finalize()[..16]).expect("sixteen bytes")
}

/// The points of a group must add up to this one, whose logarithm nobody knows.
fn anchor() -> Point {
    Point::from_uniform_bytes(&Sha3_512::digest(b"fhenode/pi/anchor/1").into())
}

fn random_scalar() -> Scalar {
    Scalar::from_bytes_mod_order_wide(&rand::random())
}

fn get_points(link: &mut dyn Link, count: usize) -> Result<Vec<Point>> {
    let points = link.get(count)?.into_iter().map(|bytes| CompressedRistretto(bytes).decompress());
    points.collect::<Option<_>>().ok_or_else(|| Error::other("a point is not on the curve"))
}

/// Every seed but one of each group. `lacking` holds that one's index, four bits a group.
pub fn all_but(link: &mut dyn Link, lacking: u128) -> Result<Vec<Aes128Enc>> {
    let missing = |group: usize| (lacking >> (group * GROUP_BITS)) as usize % SEEDS;
    let secrets: Vec<Scalar> = (0..GROUPS * SEEDS).map(|_| random_scalar()).collect();
    for (group, secrets) in secrets.chunks(SEEDS).enumerate() {
        let mut points: Vec<Point> = secrets.iter().map(Point::mul_base).collect();
        points[0] = anchor() - points[1..].iter().sum::<Point>();
        for index in 1..SEEDS {
            link.put(points[index ^ missing(group)].compress().as_bytes())?;
        }
    }
    let reply = get_points(link, 1)?[0];
    // Counted from the missing seed, whose wrong stand-in at index 0 is then in no row.
    let derive = |(at, secret): (usize, &Scalar)| seed(at ^ missing(at / SEEDS), reply * secret);
    Ok(secrets.iter().enumerate().map(derive).collect())
}

/// Every seed, without learning which ones the other side lacks.
pub fn all(link: &mut dyn Link) -> Result<Vec<Aes128Enc>> {
    let (points, secret) = (get_points(link, GROUPS * (SEEDS - 1))?, random_scalar());
    link.put(Point::mul_base(&secret).compress().as_bytes())?;
    link.flush()?;
    let whole = |rest: &[Point]| [&[anchor() - rest.iter().sum::<Point>()], rest].concat();
    let points = points.chunks(SEEDS - 1).flat_map(whole);
    Ok(points.enumerate().map(|(at, point)| seed(at, point * secret)).collect())
}
