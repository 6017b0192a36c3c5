//! Cmp (section 4.4, Table 2): a value's sign, which stays shared.
//!
//! The paper has the target decrypt r·(z − R) + r/2, which shows it the value's size. Here the two
//! sides compare z with R block by block, and merge the results three at a time.

use crate::fixed::{Word, block};
use crate::party::{HAVING_BIT, INDEX_BITS};
use crate::{Party, Result};

/// For each value, halves of two bits: whether the target's block is the less, and whether the
/// blocks are equal.
pub type Order = Vec<u8>;

const EQUAL: u8 = 2;

fn leaf(own: u8) -> [u64; 2] {
    [(1 << own) - 1, 1 << own]
}

fn merged(own: u8) -> [u64; 2] {
    let [less, equal, middle_less, middle_equal, top_less, top_equal] =
        std::array::from_fn(|bit| HAVING_BIT[bit] ^ u64::from(own >> bit & 1).wrapping_neg());
    [top_less | top_equal & (middle_less | middle_equal & less), top_equal & middle_equal & equal]
}

impl Party<'_> {
    /// Looks up every column of every tree in one exchange.
    fn look_up_all(
        &mut self,
        trees: &mut [&mut Vec<Order>],
        table: impl Fn(u8) -> [u64; 2],
    ) -> Result<()> {
        let columns: Vec<&[u8]> =
            trees.iter().flat_map(|tree| tree.iter().map(Vec::as_slice)).collect();
        let results = self.look_up(&columns.concat(), table)?;
        let mut rest = &results[..];
        for column in trees.iter_mut().flat_map(|tree| tree.iter_mut()) {
            let own;
            (own, rest) = rest.split_at(column.len());
            column.copy_from_slice(own);
        }
        Ok(())
    }

    /// Reduces each tree's orders, lowest first, to that of the whole.
    fn merge(&mut self, mut trees: Vec<Vec<Order>>) -> Result<Vec<Order>> {
        let padding = if self.is_target() { 0 } else { EQUAL };
        let index = |group: &[Order]| -> Order {
            let part =
                |place: usize, at: usize| group.get(place).map_or(padding, |order| order[at]);
            (0..group[0].len())
                .map(|at| part(0, at) | part(1, at) << 2 | part(2, at) << 4)
                .collect()
        };
        loop {
            let mut open: Vec<_> = trees.iter_mut().filter(|tree| tree.len() > 1).collect();
            if open.is_empty() {
                return Ok(trees.into_iter().flatten().collect());
            }
            open.iter_mut().for_each(|tree| **tree = tree.chunks(3).map(index).collect());
            self.look_up_all(&mut open, merged)?;
        }
    }

    /// The order of the two sides' halves within each block. The blocks end at the bits `ends`.
    pub(crate) fn order_blocks(&mut self, halves: &[Word], ends: &[usize]) -> Result<Vec<Order>> {
        let leaves = |(start, &end): (usize, &usize)| -> Vec<Order> {
            let column = |at: usize| {
                halves
                    .iter()
                    .map(|&half| block(half, at, INDEX_BITS.min(end - at)).byte(0))
                    .collect()
            };
            (start..end).step_by(INDEX_BITS).map(column).collect()
        };
        let mut trees: Vec<_> = [0].iter().chain(ends).copied().zip(ends).map(leaves).collect();
        self.look_up_all(&mut trees.iter_mut().collect::<Vec<_>>(), leaf)?;
        self.merge(trees)
    }

    /// The top bit of each difference of `bits`, from the `orders` of all the blocks below it.
    pub(crate) fn sign(
        &mut self,
        halves: &[Word],
        bits: usize,
        orders: Vec<Order>,
    ) -> Result<Vec<u8>> {
        let borrows = self.merge(vec![orders])?.remove(0);
        let sign = |(half, borrow): (&Word, u8)| u8::from(half.bit(bits - 1)) ^ borrow & 1;
        let signs: Vec<u8> = halves.iter().zip(borrows).map(sign).collect();
        #[cfg(test)]
        crate::tests::record_signs(&signs, bits);
        Ok(signs)
    }

    /// Halves of whether each signed value of `bits` is negative.
    pub fn is_negative(&mut self, halves: &[Word], bits: usize) -> Result<Vec<u8>> {
        let orders = self.order_blocks(halves, &[bits - 1])?;
        self.sign(halves, bits, orders)
    }
}
