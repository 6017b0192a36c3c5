use fhenode_contracts::json;

use crate::*;

fn run(bits: u16, rounds: &[Vec<u128>]) -> Result<(), Refusal> {
    let mut chain = chain();
    let reporters: Vec<Address> =
        (0..rounds.iter().map(Vec::len).fold(1, usize::max)).map(account).collect();
    let feed =
        chain.deploy(account(999), "oracle", json!({"bits": bits, "reporters": reporters}))?;
    assert_eq!(code_of(chain.read(account(0), feed, "median", json!({}))), code::NOT_READY);
    assert_eq!(
        code_of(chain.call(account(999), feed, "submit", json!({"price": 1}))),
        code::NOT_ALLOWED
    );
    for round in rounds {
        let mut prices: Vec<u128> = round.iter().map(|price| price & largest(bits)).collect();
        for (&reporter, &price) in reporters.iter().zip(&prices) {
            chain.call(reporter, feed, "submit", json!({"price": number(price)}))?;
            assert_eq!(
                code_of(chain.call(reporter, feed, "submit", json!({"price": 1}))),
                code::DUPLICATE
            );
        }
        assert_nothing_can_be_revealed(&mut chain, [999, 0].map(account).into_iter());
        assert_eq!(code_of(chain.call(account(0), feed, "close", json!({}))), code::NOT_ALLOWED);
        let closing = chain.call(account(999), feed, "close", json!({}));
        prices.sort();
        match prices.get(prices.len() / 2) {
            Some(&median) => assert_eq!(
                closing.and(chain.read(account(0), feed, "median", json!({})))?,
                number(median)
            ),
            None => assert_eq!(code_of(closing), code::NOT_READY),
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn each_round_gives_its_median(bits in width(), rounds in prop::collection::vec(prop::collection::vec(amount(), 0..12), 1..4)) {
        run(bits, &rounds)?;
    }
}

#[test]
fn an_oracle_at_its_limits_closes() -> Result<(), Refusal> {
    run(128, &[(1..=256u128).map(|index| index.wrapping_mul(u128::MAX / 97)).collect()])
}
