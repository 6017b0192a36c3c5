use std::collections::HashMap;

use fhenode_contracts::json;

use crate::*;

proptest! {
    #![proptest_config(config())]

    #[test]
    fn it_follows_the_model_and_conserves_the_supply(
        bits in width(),
        calls in prop::collection::vec((0..6, 0..3usize, 0..3usize, 0..3usize, amount()), 0..30),
    ) {
        let mut chain = chain();
        let token = chain.deploy(account(0), "token", json!({"bits": bits}))?;
        let (mut balances, mut last_moved) = ([0u128; 3], [0u128; 3]);
        let mut allowances: HashMap<(usize, usize), u128> = HashMap::new();
        for (kind, sender, from, to, amount) in calls {
            let amount = amount & largest(bits);
            let within = |limit: u128| if amount <= limit { amount } else { 0 };
            let mut call = |sender, method, mut args: Value| {
                args["amount"] = number(amount);
                chain.call(account(sender), token, method, args)
            };
            match kind {
                0 | 1 => {
                    call(0, "mint", json!({"to": account(to)}))?;
                    balances[to] += within(largest(bits) - balances.iter().sum::<u128>());
                }
                2 => {
                    call(sender, "transfer", json!({"to": account(to)}))?;
                    last_moved[sender] = within(balances[sender]);
                    balances[sender] -= last_moved[sender];
                    balances[to] += last_moved[sender];
                }
                3 => {
                    call(from, "approve", json!({"spender": account(sender)}))?;
                    allowances.insert((from, sender), amount);
                }
                4 => {
                    call(sender, "transfer_from", json!({"from": account(from), "to": account(to)}))?;
                    last_moved[sender] = 0;
                    if let Some(allowance) = allowances.get_mut(&(from, sender)) {
                        let moved = within(balances[from].min(*allowance));
                        (last_moved[sender], last_moved[from]) = (moved, moved);
                        *allowance -= moved;
                        balances[from] -= moved;
                        balances[to] += moved;
                    }
                }
                _ => {
                    call(sender, "burn", json!({}))?;
                    balances[sender] -= within(balances[sender]);
                }
            }
        }
        prop_assert_eq!(chain.read(account(0), token, "supply", json!({}))?, number(balances.iter().sum()));
        for owner in 0..3 {
            chain.call(account(owner), token, "disclose", json!({}))?;
            let mut read = |method| chain.read(account(owner), token, method, json!({"of": account(owner)}));
            prop_assert_eq!(read("balance")?, number(balances[owner]));
            prop_assert_eq!(read("disclosed")?, number(balances[owner]));
            prop_assert_eq!(read("last_moved")?, number(last_moved[owner]));
        }
        assert_nothing_can_be_revealed(&mut chain, [account(9)].into_iter());
    }
}

#[test]
fn only_the_right_party_mints_reads_and_passes_handles() -> Result<(), Refusal> {
    let mut chain = chain();
    let token = chain.deploy(account(0), "token", json!({"bits": 64}))?;
    let pay = |amount| json!({"to": account(1), "amount": amount});
    assert_eq!(code_of(chain.call(account(1), token, "mint", pay(json!(5)))), code::NOT_ALLOWED);
    chain.call(account(0), token, "mint", pay(json!(5)))?;
    for method in ["balance", "last_moved"] {
        assert_eq!(
            code_of(chain.read(account(0), token, method, json!({"of": account(1)}))),
            code::NOT_ALLOWED
        );
    }
    assert_eq!(code_of(chain.read(account(1), token, "supply", json!({}))), code::NOT_ALLOWED);
    assert_eq!(
        code_of(chain.read(account(1), token, "disclosed", json!({"of": account(1)}))),
        code::NOT_FOUND
    );

    let moved = chain.call(account(1), token, "transfer", pay(json!(2)))?;
    assert_eq!((chain.price, chain.compute()?.circuit.rotations.len()), (160, 128));
    let refusal =
        chain.call(account(2), token, "transfer", pay(moved.clone())).expect_err("no grant");
    let handle = moved["handle"].as_str().expect("a handle");
    assert_eq!(refusal.message, format!("{} has no grant to pass handle {handle}", account(2)));
    chain.call(account(1), token, "burn", json!({"amount": moved}))?;
    assert_eq!(chain.read(account(0), token, "supply", json!({}))?, 3);
    Ok(())
}
