//! Oblivious transfer, for semi-honest parties.
//!
//! This is IKNP in Roy's SoftSpokenOT form with groups of four bits, which sends a quarter of the
//! bytes.

use std::io::Result;

use aes::Aes128Enc;
use aes::cipher::{BlockCipherEncrypt, KeyInit};

use crate::Link;
use crate::seeds::{self, GROUP_BITS, GROUPS, SEEDS};

/// Transfers are made this many words' worth at a time, and kept until they are needed.
const WORDS: usize = 128;

/// One bit for each transfer of a batch.
type Bits = [u64; WORDS];

fn xor(into: &mut Bits, from: &Bits, keep: u64) {
    into.iter_mut().zip(from).for_each(|(word, other)| *word ^= other & keep);
}

fn permute(cipher: &Aes128Enc, blocks: &mut [u8]) {
    cipher.encrypt_blocks(aes::Block::slice_as_chunks_mut(blocks).0);
}

/// Turns 128 rows of bits into one 128-bit column for each transfer.
fn transpose_into(rows: &mut [Bits], columns: &mut Vec<u128>) {
    let mut low = u64::MAX;
    for span in [32, 16, 8, 4, 2, 1] {
        low ^= low << span;
        for pair in rows.chunks_exact_mut(2 * span) {
            let (upper, lower) = pair.split_at_mut(span);
            for (a, b) in upper.as_flattened_mut().iter_mut().zip(lower.as_flattened_mut()) {
                let swapped = ((*a >> span) ^ *b) & low;
                (*a, *b) = (*a ^ (swapped << span), *b ^ swapped);
            }
        }
    }
    // Transfers are random, so their order is free as long as `Receiver::choose` agrees.
    for (first, second) in rows[..64].iter().zip(&rows[64..]) {
        columns
            .extend(first.iter().zip(second).map(|(&a, &b)| u128::from(a) | u128::from(b) << 64));
    }
}

/// What both ends have: seeds that are stretched into batches, and a pool of finished columns.
struct Extension {
    seeds: Vec<Aes128Enc>,
    batches: u64,
    pool: Vec<u128>,
    /// Counts hashed columns, so that no tweak is used twice.
    tweak: u128,
}

impl Extension {
    fn new(seeds: Vec<Aes128Enc>) -> Self {
        Self { seeds, batches: 0, pool: Vec::new(), tweak: 0 }
    }

    fn shortfall(&self, count: usize) -> usize {
        count.saturating_sub(self.pool.len()).div_ceil(64 * WORDS)
    }

    /// For each group: the sum of the streams whose index has each bit set, and the sum of all.
    fn stretch(&mut self) -> (Vec<Bits>, Vec<Bits>) {
        self.batches += 1;
        let counters: Bits =
            std::array::from_fn(|at| if at % 2 == 0 { at as u64 } else { self.batches });
        let (mut rows, mut totals) = (vec![[0; WORDS]; 128], Vec::with_capacity(GROUPS));
        for (seeds, rows) in self.seeds.chunks(SEEDS).zip(rows.chunks_mut(GROUP_BITS)) {
            let mut streams = [counters; SEEDS];
            for (seed, stream) in seeds.iter().zip(&mut streams) {
                permute(seed, bytemuck::cast_slice_mut(stream));
            }
            for (bit, row) in rows.iter_mut().enumerate().rev() {
                let (clear, set) = streams[..2 << bit].split_at_mut(1 << bit);
                for (sum, stream) in clear.iter_mut().zip(set) {
                    xor(row, stream, u64::MAX);
                    xor(sum, stream, u64::MAX);
                }
            }
            totals.push(streams[0]);
        }
        (rows, totals)
    }

    /// `width` pads for each column, from Guo, Katz, Wang and Yu's tweakable hash.
    fn pads(&self, columns: &[u128], offset: u128, width: usize) -> Vec<u128> {
        let cipher = Aes128Enc::new(b"fhenode/pi/pad/1".into());
        let mut pads = vec![0; columns.len() * width];
        let mut inner = [0; 512];
        for (at, pads) in (0..).step_by(inner.len()).zip(pads.chunks_mut(inner.len())) {
            let (inner, columns) = (&mut inner[..pads.len()], &columns[at / width..]);
            inner.chunks_mut(width).zip(columns).for_each(|(to, column)| to.fill(column ^ offset));
            permute(&cipher, bytemuck::cast_slice_mut(inner));
            for ((pad, inner), tweak) in pads.iter_mut().zip(&*inner).zip(self.tweak + at as u128..)
            {
                *pad = inner ^ tweak;
            }
            permute(&cipher, bytemuck::cast_slice_mut(pads));
            pads.iter_mut().zip(&*inner).for_each(|(pad, inner)| *pad ^= inner);
        }
        pads
    }
}

/// The end that gets both pads of each transfer.
pub struct Sender {
    extension: Extension,
    /// For each group, the index of the seed that this end lacks (Δ).
    lacking: u128,
}

impl Sender {
    pub fn new(link: &mut dyn Link) -> Result<Self> {
        let lacking: u128 = rand::random();
        Ok(Self { extension: Extension::new(seeds::all_but(link, lacking)?), lacking })
    }

    /// Both pads of `count` transfers, each of `width` blocks, which is 1 or 2.
    pub fn offer(
        &mut self,
        link: &mut dyn Link,
        count: usize,
        width: usize,
    ) -> Result<[Vec<u128>; 2]> {
        // Stretching before reading lets both ends do it at once.
        link.flush()?;
        let batches: Vec<_> =
            (0..self.extension.shortfall(count)).map(|_| self.extension.stretch().0).collect();
        for mut rows in batches {
            let corrections = link.get::<Bits>(GROUPS - 1)?;
            for (bit, row) in rows.iter_mut().enumerate().skip(GROUP_BITS) {
                let keep = ((self.lacking >> bit) as u64 & 1).wrapping_neg();
                xor(row, &corrections[bit / GROUP_BITS - 1], keep);
            }
            transpose_into(&mut rows, &mut self.extension.pool);
        }
        let (flips, pool) = (link.get::<u8>(count.div_ceil(8))?, &mut self.extension.pool);
        let mut columns = pool.split_off(pool.len() - count);
        for (at, column) in columns.iter_mut().enumerate() {
            *column ^= self.lacking & u128::from(flips[at / 8] >> (at % 8) & 1).wrapping_neg();
        }
        let pads = [0, self.lacking].map(|offset| self.extension.pads(&columns, offset, width));
        self.extension.tweak += (count * width) as u128;
        Ok(pads)
    }
}

/// The end that gets the pad of its choice.
pub struct Receiver {
    extension: Extension,
    /// The random choice of each transfer in the pool.
    choices: Vec<u8>,
}

impl Receiver {
    pub fn new(link: &mut dyn Link) -> Result<Self> {
        Ok(Self { extension: Extension::new(seeds::all(link)?), choices: Vec::new() })
    }

    /// The pad that each of `choices`, 0 or 1, names.
    pub fn choose(
        &mut self,
        link: &mut dyn Link,
        choices: &[u8],
        width: usize,
    ) -> Result<Vec<u128>> {
        for _ in 0..self.extension.shortfall(choices.len()) {
            let (mut rows, mut totals) = self.extension.stretch();
            let random = totals[0];
            totals.iter_mut().for_each(|total| xor(total, &random, u64::MAX));
            link.put(&totals[1..])?;
            transpose_into(&mut rows, &mut self.extension.pool);
            for bit in 0..64 {
                self.choices.extend(random.iter().map(|word| (word >> bit) as u8 & 1));
            }
        }
        let rest = self.choices.len() - choices.len();
        let flips = |(wanted, held): (&[u8], &[u8])| {
            wanted.iter().zip(held).rfold(0, |byte: u8, (a, b)| byte << 1 | (a ^ b))
        };
        link.put(
            &choices.chunks(8).zip(self.choices[rest..].chunks(8)).map(flips).collect::<Vec<_>>(),
        )?;
        link.flush()?;
        let pads = self.extension.pads(&self.extension.pool[rest..], 0, width);
        self.extension.tweak += pads.len() as u128;
        self.extension.pool.truncate(rest);
        self.choices.truncate(rest);
        Ok(pads)
    }
}
