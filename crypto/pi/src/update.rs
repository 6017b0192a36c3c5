//! The secure update (section 4.5, Table 3): max(0, ·), by selection on the shared sign.
//!
//! The paper's AA to DD show the target the coin, and so the sign. Here it decrypts nothing.

use crate::fixed::Word;
use crate::party::Masked;
use crate::{Party, Result};

/// Halves of values, and of their positive parts.
pub struct Projected {
    pub values: Vec<Word>,
    pub positive: Vec<Word>,
}

impl Party<'_> {
    fn keep_positive(&mut self, values: Vec<Word>, signs: &[u8]) -> Result<Projected> {
        let negative = self.select(signs, &values)?;
        let positive = values.iter().zip(negative).map(|(value, part)| value - part).collect();
        Ok(Projected { values, positive })
    }

    /// Projects signed values of `bits`.
    pub(crate) fn project(&mut self, values: Vec<Word>, bits: usize) -> Result<Projected> {
        let signs = self.is_negative(&values, bits)?;
        self.keep_positive(values, &signs)
    }

    /// Drops the low `width` bits and projects. SAP-BD and Cmp share the low block's comparison.
    pub(crate) fn update(&mut self, masked: &Masked, width: usize) -> Result<Projected> {
        let orders = self.order_blocks(&masked.halves, &[width, masked.bits - 1])?;
        let values = self.drop_block(masked, width, &orders[0])?;
        let signs = self.sign(&masked.halves, masked.bits, orders)?;
        self.keep_positive(values, &signs)
    }
}
