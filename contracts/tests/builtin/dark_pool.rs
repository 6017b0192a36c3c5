use std::collections::VecDeque;

use fhenode_contracts::json;

use crate::*;

/// Each order is whether it is an ask, its price or limit, and its volume or quantity.
fn run(bits: u16, slots: usize, orders: &[(bool, u128, u128)]) -> Result<(), Refusal> {
    let mut chain = chain();
    let pool = chain.deploy(account(0), "dark-pool", json!({"bits": bits, "slots": slots}))?;
    let mut book: Vec<Option<(u128, u128)>> = Vec::new();
    let (mut queue, mut fills, mut placed) = (VecDeque::new(), Vec::new(), Vec::new());
    for &(is_ask, price, volume) in orders {
        let (price, volume) = (price & largest(bits), volume & largest(bits));
        if is_ask {
            chain.call(
                account(1),
                pool,
                "ask",
                json!({"price": number(price), "volume": number(volume)}),
            )?;
            placed.push(book.len() < slots);
            if book.len() < slots {
                book.push(Some((price, volume)))
            } else {
                queue.push_back((placed.len() - 1, (price, volume)))
            }
            continue;
        }
        chain.call(
            account(2),
            pool,
            "buy",
            json!({"limit": number(price), "quantity": number(volume)}),
        )?;
        let crossing = book.iter_mut().filter(|slot| slot.is_some_and(|ask| ask.0 <= price));
        let mut fill = 0;
        if let Some(slot) = crossing.min_by_key(|slot| slot.map(|ask| ask.0)) {
            fill = slot.map_or(0, |ask| ask.1.min(volume));
            *slot = slot.map(|ask| (ask.0, ask.1 - fill)).filter(|ask| ask.1 > 0);
        }
        fills.push(number(fill));
        if let (Some((order, ask)), Some(slot)) =
            (queue.pop_front(), book.iter_mut().find(|slot| slot.is_none()))
        {
            (*slot, placed[order]) = (Some(ask), true);
        }
    }
    assert_eq!(chain.read(account(9), pool, "fills", json!({}))?, json!(fills));
    assert_eq!(
        chain.read(account(9), pool, "fills", json!({"from": 1}))?,
        json!(fills[fills.len().min(1)..])
    );
    for (order, &placed) in placed.iter().enumerate() {
        assert_eq!(
            chain.read(account(1), pool, "placed", json!({"order": order}))?,
            u8::from(placed)
        );
        assert_eq!(
            code_of(chain.read(account(2), pool, "placed", json!({"order": order}))),
            code::NOT_ALLOWED
        );
    }
    assert_nothing_can_be_revealed(&mut chain, [0, 2].map(account).into_iter());
    Ok(())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn it_follows_the_model_and_no_order_can_be_revealed(
        bits in width(),
        slots in 1..=5usize,
        orders in prop::collection::vec((any::<bool>(), amount(), amount()), 0..24),
    ) {
        run(bits, slots, &orders)?;
    }
}

#[test]
fn a_pool_at_its_limits_takes_a_round() -> Result<(), Refusal> {
    let asks = (0..66).map(|index| (true, u128::MAX - index * 29 % 64, 5));
    run(128, 64, &asks.chain([(false, u128::MAX, 7); 2]).collect::<Vec<_>>())
}
