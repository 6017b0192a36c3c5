//! One side of a run, and the steps on halves that the paper's units are built from.

use rand::RngExt;

use crate::fixed::{self, Word, spread};
use crate::paillier::{PublicKey, SecretKey};
use crate::transfer::{Receiver, Sender};
use crate::{Link, Result};

/// The index of a table has this many bits, so that its two-bit entries fill one pad.
pub const INDEX_BITS: usize = 6;
/// For each bit of an index, the entries whose index has it set.
pub const HAVING_BIT: [u64; INDEX_BITS] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

/// Halves whose difference is the value over the integers, not only modulo 2^256. The cloud's is
/// a fresh mask, and the target's is all that it ever sees of a secret.
pub struct Masked {
    pub halves: Vec<Word>,
    /// The width of the signed values.
    pub bits: usize,
}

/// The cloud or the target.
pub struct Party<'a> {
    pub(crate) link: &'a mut dyn Link,
    pub(crate) key: &'a PublicKey,
    /// Only the target has it.
    pub(crate) secret: Option<&'a SecretKey>,
    sender: Sender,
    receiver: Receiver,
}

fn words(pads: &[u128]) -> impl Iterator<Item = Word> {
    bytemuck::cast_slice(pads).iter().map(|&limbs| Word::from_limbs(limbs))
}

impl<'a> Party<'a> {
    /// The cloud's side, with fresh base transfers.
    pub fn cloud(link: &'a mut dyn Link, key: &'a PublicKey) -> Result<Self> {
        let (sender, receiver) = (Sender::new(link)?, Receiver::new(link)?);
        Ok(Self { link, key, secret: None, sender, receiver })
    }

    /// The target's side, with fresh base transfers.
    pub fn target(link: &'a mut dyn Link, secret: &'a SecretKey) -> Result<Self> {
        let (receiver, sender) = (Receiver::new(link)?, Sender::new(link)?);
        Ok(Self { link, key: &secret.public, secret: Some(secret), sender, receiver })
    }

    pub(crate) fn is_target(&self) -> bool {
        self.secret.is_some()
    }

    /// This side's half of a public value.
    pub(crate) fn constant(&self, value: Word) -> Word {
        if self.is_target() { value } else { Word::ZERO }
    }

    fn put_words(&mut self, words: impl Iterator<Item = Word>) -> Result<()> {
        Ok(self.link.put(&words.map(Word::into_limbs).collect::<Vec<_>>())?)
    }

    fn get_words(&mut self, count: usize) -> Result<impl Iterator<Item = Word> + use<>> {
        Ok(self.link.get(count)?.into_iter().map(Word::from_limbs))
    }

    /// Puts signed values of `bits` under fresh masks.
    pub(crate) fn mask(&mut self, halves: &[Word], bits: usize) -> Result<Masked> {
        let halves = if self.is_target() {
            self.get_words(halves.len())?.zip(halves).map(|(shift, half)| shift + half).collect()
        } else {
            let masks: Vec<Word> = halves.iter().map(|_| fixed::mask(bits)).collect();
            self.put_words(masks.iter().zip(halves).map(|(mask, half)| mask - half))?;
            masks
        };
        #[cfg(test)]
        crate::tests::record_masked(&halves, bits);
        Ok(Masked { halves, bits })
    }

    /// Makes shared bits known to both sides.
    pub fn open(&mut self, halves: &[u8]) -> Result<Vec<bool>> {
        self.link.put(halves)?;
        let theirs = self.link.get::<u8>(halves.len())?;
        Ok(halves.iter().zip(theirs).map(|(own, other)| (own ^ other) & 1 == 1).collect())
    }

    /// Shares an entry of each of the cloud's tables. Its own `inputs` pick the tables, and the
    /// target's pick the entries. A table is the 64 low bits of its entries, then the 64 high ones.
    pub(crate) fn look_up(
        &mut self,
        inputs: &[u8],
        table: impl Fn(u8) -> [u64; 2],
    ) -> Result<Vec<u8>> {
        let join = |[low, high]: [u64; 2]| u128::from(low) | u128::from(high) << 64;
        if self.is_target() {
            let bits = |index: &u8| std::array::from_fn::<_, INDEX_BITS, _>(|at| index >> at & 1);
            let choices: Vec<_> = inputs.iter().map(bits).collect();
            let pads = self.receiver.choose(self.link, choices.as_flattened(), 1)?;
            let tables = self.link.get::<u128>(inputs.len())?;
            let entry = |((table, pads), index): ((u128, &[u128]), &u8)| {
                let entry = pads.iter().fold(table, |table, pad| table ^ pad) >> index;
                (entry & 1 | entry >> 63 & 2) as u8
            };
            return Ok(tables
                .into_iter()
                .zip(pads.chunks(INDEX_BITS))
                .zip(inputs)
                .map(entry)
                .collect());
        }
        let [clear, set] = self.sender.offer(self.link, inputs.len() * INDEX_BITS, 1)?;
        let mut halves = vec![0u8; inputs.len()];
        rand::rng().fill(&mut halves[..]);
        halves.iter_mut().for_each(|half| *half &= 3);
        // Every other entry is under at least one pad bit that the target did not choose.
        let hide = |at: usize| {
            let half =
                join([halves[at] & 1, halves[at] >> 1].map(|bit| u64::from(bit).wrapping_neg()));
            (0..INDEX_BITS).fold(join(table(inputs[at])) ^ half, |table, bit| {
                let (having, pad) = (join([HAVING_BIT[bit]; 2]), at * INDEX_BITS + bit);
                table ^ (clear[pad] & !having) ^ (set[pad] & having)
            })
        };
        self.link.put(&(0..inputs.len()).map(hide).collect::<Vec<_>>())?;
        Ok(halves)
    }

    /// Each value where its shared bit is 1, and else 0.
    pub(crate) fn select(&mut self, bits: &[u8], halves: &[Word]) -> Result<Vec<Word>> {
        let (kept, received);
        if self.is_target() {
            received = self.select_theirs(bits)?;
            kept = self.select_own(bits, halves)?;
        } else {
            kept = self.select_own(bits, halves)?;
            received = self.select_theirs(bits)?;
        }
        self.link.flush()?;
        Ok(kept.into_iter().zip(received).map(|(kept, received)| kept - received).collect())
    }

    /// With the other side's `select_theirs`, two summands of each bit times this side's half.
    fn select_own(&mut self, bits: &[u8], halves: &[Word]) -> Result<Vec<Word>> {
        let [clear, set] = self.sender.offer(self.link, bits.len(), 2)?;
        let own = || bits.iter().zip(halves).map(|(&bit, &half)| half & spread(bit));
        let gaps = own().zip(halves).map(|(own, half)| half - own - own);
        self.put_words(gaps.zip(words(&clear).zip(words(&set))).map(|(gap, (a, b))| gap + a - b))?;
        Ok(own().zip(words(&clear)).map(|(own, pad)| own - pad).collect())
    }

    fn select_theirs(&mut self, bits: &[u8]) -> Result<Vec<Word>> {
        let pads = self.receiver.choose(self.link, bits, 2)?;
        let gaps = self.get_words(bits.len())?.zip(bits).map(|(gap, &bit)| gap & spread(bit));
        Ok(gaps.zip(words(&pads)).map(|(gap, pad)| gap + pad).collect())
    }
}
