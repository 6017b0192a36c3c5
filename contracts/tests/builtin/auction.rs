use fhenode_contracts::json;

use crate::*;

const SELLER: usize = 1000;

fn outcome(bids: &[u128]) -> Value {
    let price = bids.iter().copied().max().unwrap_or(0);
    let winner = bids.iter().position(|&bid| bid == price);
    json!({"winner": winner, "bidder": winner.map(account), "price": number(price)})
}

/// Each bidder has funds, and approves and bids an amount.
fn run_with_escrow(bits: u16, bidders: &[(u128, u128)]) -> Result<(), Refusal> {
    let mut chain = chain();
    let token = chain.deploy(account(SELLER), "token", json!({"bits": bits}))?;
    let sale = chain.deploy(account(SELLER), "auction", json!({"bits": bits, "token": token}))?;
    for (index, &(funds, bid)) in bidders.iter().enumerate() {
        chain.call(
            account(SELLER),
            token,
            "mint",
            json!({"to": account(index), "amount": number(funds)}),
        )?;
        chain.call(
            account(index),
            token,
            "approve",
            json!({"spender": sale, "amount": number(bid)}),
        )?;
        chain.call(account(index), sale, "bid", json!({"amount": number(bid)}))?;
    }
    chain.call(account(SELLER), sale, "close", json!({}))?;

    let escrows: Vec<u128> =
        bidders.iter().map(|&(funds, bid)| if bid <= funds { bid } else { 0 }).collect();
    let (expected, price) = (outcome(&escrows), escrows.iter().copied().max().unwrap_or(0));
    assert_eq!(chain.read(account(0), sale, "result", json!({}))?, expected);
    let mut balance = |owner| chain.read(owner, token, "balance", json!({"of": owner}));
    assert_eq!((balance(account(SELLER))?, balance(sale)?), (number(price), number(0)));
    for (index, (funds, _)) in bidders.iter().enumerate() {
        assert_eq!(
            balance(account(index))?,
            number(funds - if expected["winner"] == index { price } else { 0 })
        );
    }
    Ok(())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_earliest_highest_bid_wins_and_no_bid_can_be_revealed(bits in width(), bids in prop::collection::vec(amount(), 0..9)) {
        let (mut chain, bids): (_, Vec<u128>) = (chain(), bids.iter().map(|bid| bid & largest(bits)).collect());
        let sale = chain.deploy(account(SELLER), "auction", json!({"bits": bits}))?;
        for (index, &bid) in bids.iter().enumerate() {
            prop_assert_eq!(chain.call(account(index), sale, "bid", json!({"amount": number(bid)}))?, index);
        }
        prop_assert_eq!(chain.live_handles()?.len(), bids.len());
        assert_nothing_can_be_revealed(&mut chain, [SELLER, 0, 1].map(account).into_iter());
        chain.call(account(SELLER), sale, "close", json!({}))?;
        prop_assert_eq!(chain.read(account(0), sale, "result", json!({}))?, outcome(&bids));
        prop_assert!(chain.live_handles()?.is_empty());
    }

    #[test]
    fn escrow_pays_the_seller_and_refunds_the_rest(bits in 7..=40u16, bidders in prop::collection::vec((0..6u128, 0..6u128), 0..20)) {
        run_with_escrow(bits, &bidders)?;
    }
}

#[test]
fn an_auction_at_its_limits_closes_and_pays_out() -> Result<(), Refusal> {
    run_with_escrow(
        128,
        &(0..256).map(|index| (1 << 119, (index * 37 % 256) << 111)).collect::<Vec<_>>(),
    )
}

#[test]
fn the_rules_of_bidding_and_closing_hold() -> Result<(), Refusal> {
    let mut chain = chain();
    let token = chain.deploy(account(SELLER), "token", json!({"bits": 8}))?;
    assert_eq!(
        code_of(chain.deploy(account(SELLER), "auction", json!({"bits": 9, "token": token}))),
        code::MALFORMED
    );
    let sale = chain.deploy(account(SELLER), "auction", json!({"bits": 8, "token": token}))?;
    let bid = |chain: &mut Sandbox, bidder| {
        chain.call(account(bidder), sale, "bid", json!({"amount": 1}))
    };
    (0..256).try_for_each(|bidder| bid(&mut chain, bidder).map(drop))?;
    assert_eq!(code_of(bid(&mut chain, 0)), code::DUPLICATE);
    assert_eq!(code_of(bid(&mut chain, 256)), code::TOO_LARGE);
    assert_eq!(code_of(chain.read(account(0), sale, "result", json!({}))), code::NOT_READY);
    chain.time += 7 * 24 * 3600 - 1;
    assert_eq!(code_of(chain.call(account(0), sale, "close", json!({}))), code::NOT_ALLOWED);
    chain.time += 1;
    assert_eq!(code_of(bid(&mut chain, 300)), code::CLOSED);
    chain.call(account(0), sale, "close", json!({}))?;
    assert_eq!(code_of(chain.call(account(SELLER), sale, "close", json!({}))), code::CLOSED);
    Ok(())
}
