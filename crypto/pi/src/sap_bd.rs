//! SAP-BD (section 4.3, Algorithm 1): the carry between the blocks of a masked sum.
//!
//! It gives the exact truncation that the paper's "refresh" by an inverse of 2^q does not.

use crate::cmp::Order;
use crate::fixed::Word;
use crate::party::Masked;
use crate::{Party, Result};

impl Party<'_> {
    /// Each value over 2^`width`, rounded down. `low` is the order of the blocks that go.
    pub(crate) fn drop_block(
        &mut self,
        masked: &Masked,
        width: usize,
        low: &Order,
    ) -> Result<Vec<Word>> {
        let borrows: Vec<u8> = low.iter().map(|order| order & 1).collect();
        let borrows = self.select(&borrows, &vec![self.constant(Word::ONE); low.len()])?;
        Ok(masked
            .halves
            .iter()
            .zip(borrows)
            .map(|(&half, borrow)| (half >> width) - borrow)
            .collect())
    }

    /// Each signed value of `bits` over 2^`width`, rounded down.
    pub(crate) fn truncate(
        &mut self,
        halves: &[Word],
        bits: usize,
        width: usize,
    ) -> Result<Vec<Word>> {
        let masked = self.mask(halves, bits)?;
        let orders = self.order_blocks(&masked.halves, &[width])?;
        self.drop_block(&masked, width, &orders[0])
    }
}
