//! The agents' entries: encrypting them, and checking each one's range before it is used.

use rayon::prelude::*;

use crate::convert::bytes_of;
use crate::fixed::{self, INPUT_BITS, INPUT_BOUND, Word, power, slot_bits};
use crate::paillier::{Ciphertext, PublicKey};
use crate::{Error, Event, Party, Posting, Result};

/// Inputs cross in batches of this many, so that both sides work at once.
const BATCH: usize = 32;

/// One private number of a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// An entry of c.
    Cost(usize),
    /// An entry of b.
    Limit(usize),
}

impl std::fmt::Display for Entry {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Cost(index) => write!(f, "c[{index}]"),
            Self::Limit(index) => write!(f, "b[{index}]"),
        }
    }
}

impl Posting {
    fn entry(&self, index: usize) -> Entry {
        index.checked_sub(self.problem.variables()).map_or(Entry::Cost(index), Entry::Limit)
    }

    /// Where the entries of `agent` stand among all, c's first.
    fn owned(&self, agent: usize) -> impl Iterator<Item = usize> {
        (0..self.owners.len()).filter(move |&index| usize::from(self.owners[index]) == agent)
    }

    fn encode(&self, index: usize, value: Option<f64>) -> Result<Word> {
        let entry = self.entry(index);
        let value = value.ok_or_else(|| Error::Invalid(format!("{entry} is missing")))?;
        let scale = match entry {
            Entry::Cost(_) => self.scales.cost,
            Entry::Limit(row) => self.scales.rows[row],
        };
        fixed::encode(value * scale).ok_or_else(|| {
            let bound = INPUT_BOUND / scale;
            Error::Invalid(format!(
                "{entry} is {value:e}, past this problem's bound of ±{bound:.3e}"
            ))
        })
    }

    /// An agent's submission: each entry that it owns, in a ciphertext of its own.
    pub fn encrypt_entries(
        &self,
        key: &PublicKey,
        agent: usize,
        value: impl Fn(Entry) -> Option<f64>,
    ) -> Result<Vec<u8>> {
        let plaintext = |index| Ok(key.pack(&[self.encode(index, value(self.entry(index)))?], 0));
        Ok(bytes_of(&key.encrypt(&self.owned(agent).map(plaintext).collect::<Result<Vec<_>>>()?)))
    }

    /// Every entry's ciphertext, from each agent's submission.
    pub(crate) fn gather(
        &self,
        key: &PublicKey,
        submissions: &[Vec<u8>],
    ) -> Result<Vec<Ciphertext>> {
        let mut entries = vec![None; self.owners.len()];
        for (agent, submission) in submissions.iter().enumerate() {
            let blame = |cause: String| Error::Agent { agent, cause };
            let (count, size) = (self.owned(agent).count(), key.ciphertext_bytes());
            if submission.len() != count * size {
                return Err(blame(format!("the submission does not hold {count} ciphertexts")));
            }
            for (index, bytes) in self.owned(agent).zip(submission.chunks(size)) {
                let parsed = key.ciphertexts(bytes);
                entries[index] =
                    parsed.map_err(|cause| blame(format!("{}: {cause}", self.entry(index))))?.pop();
            }
        }
        let entries: Option<_> = entries.into_iter().collect();
        entries.ok_or_else(|| Error::Invalid("an entry belongs to none of the agents".into()))
    }
}

impl Party<'_> {
    /// Halves of c and b. An entry out of range would spoil its neighbours' slots and outgrow its
    /// masks, so it ends the run. For an honest agent, the bits that are opened are constant.
    pub(crate) fn admit(
        &mut self,
        posting: &Posting,
        entries: &[Ciphertext],
        observe: &mut dyn FnMut(Event) -> Result<()>,
    ) -> Result<Vec<Word>> {
        let (count, slot, mut halves) = (posting.owners.len(), slot_bits(INPUT_BITS), Vec::new());
        while halves.len() < count {
            observe(Event::Checking { done: halves.len(), of: count })?;
            let batch = BATCH.min(count - halves.len());
            if let Some(secret) = self.secret {
                let sums = self.get_ciphertexts(batch)?;
                halves.par_extend(
                    sums.par_iter().map(|sum| secret.decrypt_word(sum).min(power(slot))),
                );
            } else {
                let masks: Vec<Word> = (0..batch).map(|_| fixed::mask(INPUT_BITS)).collect();
                self.put_masked(&entries[halves.len()..], &self.pack(&masks, INPUT_BITS, 1))?;
                halves.extend(masks);
            }
        }
        #[cfg(test)]
        crate::tests::record_masked(&halves, INPUT_BITS);
        let (top, zero) = (self.constant(power(INPUT_BITS)), self.constant(power(INPUT_BITS - 1)));
        let bounds: Vec<Word> = halves.iter().flat_map(|&half| [half, half - top]).collect();
        let signs = self.is_negative(&bounds, slot + 2)?;
        if let Some(index) = self.open(&signs)?.chunks(2).position(|signs| signs != [false, true]) {
            let cause = format!("{} is past the bounds", posting.entry(index));
            return Err(Error::Agent { agent: posting.owners[index].into(), cause });
        }
        Ok(halves.into_iter().map(|half| half - zero).collect())
    }
}
