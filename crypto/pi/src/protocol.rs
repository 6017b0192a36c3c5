//! The main protocol (section 4.5, Table 3), from the agents' ciphertexts to [x*].

use std::time::{Duration, Instant};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::convert::bytes_of;
use crate::fixed::{
    self, COEFFICIENT_FRACTION, FRACTION, INPUT_BITS, MAX_BITS, Word, power, slot_bits,
};
use crate::paillier::{Ciphertext, SecretKey};
use crate::party::Masked;
use crate::solver::{Recurrence, STEP_FRACTION};
use crate::update::Projected;
use crate::{Link, Method, Party, Posting, Protocol, Result, require};

/// The stop test, and the chance of a checkpoint, come every this many iterations.
const TEST_EVERY: u64 = 16;
/// A run stops once a step's 1-norm is at most 2 to minus this.
const TOLERANCE_BITS: usize = 17;

/// c, b and v in Paillier ciphertexts. The target could read them, so they must be kept from it.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Checkpoint {
    /// The iterations that are done.
    pub iteration: u64,
    bits: usize,
    ciphertexts: Vec<u8>,
}

/// What the cloud begins from.
pub enum Start {
    /// Each agent's submission.
    Submissions(Vec<Vec<u8>>),
    /// Where an earlier run got to.
    Checkpoint(Checkpoint),
}

/// What a side is told as the run goes. An error in reply ends the run.
pub enum Event {
    /// Inputs are having their ranges checked.
    #[allow(missing_docs)]
    Checking { done: usize, of: usize },
    /// This many iterations are done.
    Iterated(u64),
    /// The cloud has a checkpoint to keep.
    Checkpoint(Checkpoint),
}

/// [x*].
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Solution {
    count: usize,
    bits: usize,
    ciphertexts: Vec<u8>,
}

impl Solution {
    /// x*.
    pub fn decrypt(&self, secret: &SecretKey) -> Result<Vec<f64>> {
        let sound = (INPUT_BITS..=MAX_BITS).contains(&self.bits);
        require(sound, "the solution is damaged")?;
        let (slot, ciphertexts) =
            (slot_bits(self.bits), secret.public.ciphertexts(&self.ciphertexts)?);
        let words = ciphertexts
            .iter()
            .flat_map(|x| secret.decrypt(x).unpack(slot, secret.public.slots(slot)));
        let x: Vec<f64> =
            words.take(self.count).map(|word| fixed::decode(word, self.bits)).collect();
        require(x.len() == self.count, "the solution is damaged").map(|()| x)
    }
}

/// How a run ended.
pub struct Outcome {
    /// The iterations that it took.
    pub iterations: u64,
    /// There is none if Douglas–Rachford reached its cap.
    pub solution: Option<Solution>,
}

struct Run<'a> {
    party: Party<'a>,
    posting: &'a Posting,
    recurrence: Recurrence,
    observe: &'a mut dyn FnMut(Event) -> Result<()>,
    /// The cloud's least time between checkpoints.
    interval: Duration,
}

/// The constant part of every step, in the form that the protocol keeps its state in.
enum Constant {
    Halves(Vec<Word>),
    Encrypted(Vec<Ciphertext>),
}

fn add(mut sums: Vec<Word>, others: &[Word]) -> Vec<Word> {
    sums.iter_mut().zip(others).for_each(|(sum, other)| *sum += other);
    sums
}

impl Run<'_> {
    fn encrypt_full(&mut self, halves: &[Word], bits: usize) -> Result<Vec<Ciphertext>> {
        self.party.encrypt(halves, bits, self.party.per_ciphertext(bits))
    }

    /// The linear part of an iteration. Only here do the two protocols differ.
    fn step(&mut self, state: &Projected, constant: &Constant) -> Result<Masked> {
        let ((through, own), bits) = (self.recurrence.operands(state), self.recurrence.step_bits());
        let constant = match constant {
            Constant::Halves(constant) => {
                let product = self.recurrence.back.apply(&self.recurrence.forward.apply(&through));
                return self.party.mask(&add(add(product, &own), constant), bits);
            }
            Constant::Encrypted(constant) => constant,
        };
        let through = self.party.encrypt(&through, self.recurrence.state_bits, 1)?;
        let mut sums = self.encrypt_full(&own, bits)?;
        if !self.party.is_target() {
            let (key, slot) = (self.party.key, slot_bits(bits));
            let x = key.multiply(&self.recurrence.forward, &through, slot, 1)?;
            let product = key.multiply(&self.recurrence.back, &x, slot, key.slots(slot))?;
            for ((sum, product), constant) in sums.iter_mut().zip(&product).zip(constant) {
                *sum = sum.plus(product).plus(constant);
            }
        }
        self.party.decrypt(&sums, own.len(), bits)
    }

    /// Opens one bit: whether the step from `before` to `after` was within the tolerance.
    fn has_converged(&mut self, before: &[Word], after: &[Word]) -> Result<bool> {
        let steps = after.iter().zip(before).map(|(after, before)| after - before).collect();
        let Projected { values, positive } =
            self.party.project(steps, self.recurrence.state_bits)?;
        let norm: Word = values.iter().zip(positive).map(|(step, part)| part + part - step).sum();
        let spare = self.party.constant(power(FRACTION - TOLERANCE_BITS)) - norm;
        let sign = self.party.is_negative(&[spare], self.recurrence.step_bits())?;
        Ok(!self.party.open(&sign)?[0])
    }

    fn checkpoint(&mut self, iteration: u64, inputs: &[Word], state: &[Word]) -> Result<()> {
        let bits = self.recurrence.state_bits;
        let ciphertexts = bytes_of(&self.encrypt_full(&[inputs, state].concat(), bits)?);
        if self.party.is_target() {
            return Ok(());
        }
        (self.observe)(Event::Checkpoint(Checkpoint { iteration, bits, ciphertexts }))
    }

    /// Halves of c, b and v, and the iterations that are done. `start` is the cloud's.
    fn begin(&mut self, start: Option<Start>) -> Result<(Vec<Word>, u64)> {
        let (key, count, m) =
            (self.party.key, self.posting.owners.len(), self.posting.problem.limits());
        let (ciphertexts, [iteration, bits]) = match &start {
            Some(Start::Submissions(all)) => (self.posting.gather(key, all)?, [0, 0]),
            Some(Start::Checkpoint(at)) => {
                (key.ciphertexts(&at.ciphertexts)?, [at.iteration, at.bits as u64])
            }
            None => (Vec::new(), self.party.link.get(1)?[0]),
        };
        if start.is_some() {
            self.party.link.put(&[iteration, bits])?;
        }
        if bits == 0 {
            let mut halves = self.party.admit(self.posting, &ciphertexts, self.observe)?;
            halves.resize(count + m, Word::ZERO);
            return Ok((halves, 0));
        }
        require(bits <= MAX_BITS as u64, "the checkpoint is damaged")?;
        Ok((self.party.decrypt(&ciphertexts, count + m, bits as usize)?.halves, iteration))
    }

    /// x, cut to 32 fraction bits: the bits below would tell of the multipliers.
    fn solution(&mut self, state: &Projected, origin: &[Word]) -> Result<Solution> {
        let x = add(self.recurrence.forward.apply(&self.recurrence.operands(state).0), origin);
        let (count, bits) = (x.len(), self.recurrence.solution_bits);
        let x = self.party.truncate(&x, bits + COEFFICIENT_FRACTION, COEFFICIENT_FRACTION)?;
        let sums = self.encrypt_full(&x, bits)?;
        self.party.link.flush()?;
        let offsets =
            self.party.pack(&vec![power(bits - 1); count], bits, self.party.per_ciphertext(bits));
        let offsets = self.party.key.encrypt(&offsets[..sums.len()]);
        let sums: Vec<_> =
            sums.iter().zip(&offsets).map(|(sum, offset)| sum.plus(offset)).collect();
        Ok(Solution { count, bits, ciphertexts: bytes_of(&sums) })
    }

    fn solve(mut self, start: Option<Start>) -> Result<Outcome> {
        let (terms, mut saved) = (self.posting.terms, Instant::now());
        let (mut inputs, mut iterations) = self.begin(start)?;
        let values = inputs.split_off(self.posting.owners.len());
        let mut state = self.party.project(values, self.recurrence.state_bits)?;
        let (c, b) = inputs.split_at(self.posting.problem.variables());
        let (origin, constant) = self.recurrence.constants(c, b);
        let constant = match terms.protocol {
            Protocol::Masked => Constant::Halves(constant),
            Protocol::Pi => {
                Constant::Encrypted(self.encrypt_full(&constant, self.recurrence.step_bits())?)
            }
        };
        let (tested, mut converged) = (terms.method == Method::DouglasRachford, false);
        while !converged && iterations < terms.iterations {
            if iterations % TEST_EVERY == 0 {
                let due = !self.party.is_target() && saved.elapsed() >= self.interval;
                if self.party.open(&[due.into()])?[0] {
                    self.checkpoint(iterations, &inputs, &state.values)?;
                    saved = Instant::now();
                }
            }
            (self.observe)(Event::Iterated(iterations))?;
            let masked = self.step(&state, &constant)?;
            let before = std::mem::replace(&mut state, self.party.update(&masked, STEP_FRACTION)?);
            iterations += 1;
            if tested && (iterations % TEST_EVERY == 0 || iterations == terms.iterations) {
                converged = self.has_converged(&before.values, &state.values)?;
            }
        }
        (self.observe)(Event::Iterated(iterations))?;
        let solution =
            (converged || !tested).then(|| self.solution(&state, &origin)).transpose()?;
        Ok(Outcome { iterations, solution })
    }
}

/// Runs the cloud's side, and offers a checkpoint about once an `interval`.
pub fn run_cloud(
    link: &mut dyn Link,
    posting: &Posting,
    start: Start,
    interval: Duration,
    observe: &mut dyn FnMut(Event) -> Result<()>,
) -> Result<Outcome> {
    let (key, recurrence) = (posting.key()?, Recurrence::new(posting)?);
    recurrence.send(link)?;
    Run { party: Party::cloud(link, &key)?, posting, recurrence, observe, interval }
        .solve(Some(start))
}

/// Runs the target's side. The solution reaches it through the cloud's outcome alone.
pub fn run_target(
    link: &mut dyn Link,
    posting: &Posting,
    secret: &SecretKey,
    observe: &mut dyn FnMut(Event) -> Result<()>,
) -> Result<()> {
    let (recurrence, interval) = (Recurrence::receive(link, posting)?, Duration::MAX);
    Run { party: Party::target(link, secret)?, posting, recurrence, observe, interval }
        .solve(None)
        .map(drop)
}
