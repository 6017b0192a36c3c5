use fhenode_contracts::*;

use crate::{account, code_of};

const KEPT: Slots<()> = Slots::new("kept");

/// Does what a careless contract might.
struct Careless;

impl Contract for Careless {
    fn interface(&self) -> Interface {
        let calls = ["keep", "panic", "swallow", "reenter", "overspend", "roll"].into_iter();
        let interface =
            Interface::new("careless", []).private_read("kept", []).public_read("leak", []);
        calls.fold(interface, |interface, name| {
            interface.call(name, [Param::address("other").optional()])
        })
    }

    fn call(&self, cx: &mut Context, method: &str, args: &Args) -> Result<Option<Arg>> {
        let value = if method == "roll" {
            cx.random_below(6, 8)?
        } else {
            cx.cast(method.len() as u128, 8)?
        };
        KEPT.set(cx, (), value)?;
        cx.allow(value, cx.sender())?;
        match method {
            "panic" => panic!("on purpose"),
            "swallow" => Ok(cx.call(args.address("other")?, "panic", &[]).unwrap_or(None)),
            "reenter" => cx.call(cx.this(), "keep", &[]),
            "overspend" => (0..20).try_fold(cx.random(256)?, |x, _| cx.mul(x, x)).map(|_| None),
            _ => Ok(None),
        }
    }

    fn read(&self, cx: &mut Context, _method: &str, _args: &Args) -> Result<Answer> {
        KEPT.at(cx, ()).map(Answer::Private)
    }
}

fn deploy() -> std::result::Result<(Sandbox, Address, Address), Refusal> {
    let mut chain = Sandbox::new(Registry::default().with(Careless));
    let (one, other) = (
        chain.deploy(account(0), "careless", json!({}))?,
        chain.deploy(account(0), "careless", json!({}))?,
    );
    Ok((chain, one, other))
}

#[test]
fn a_failure_anywhere_reverts_everything_and_reads_need_a_grant() -> std::result::Result<(), Refusal>
{
    let (mut chain, one, other) = deploy()?;
    chain.call(account(0), one, "keep", json!({}))?;
    for (method, expected) in [
        ("panic", "panicked"),
        ("swallow", "panicked"),
        ("reenter", code::NOT_ALLOWED),
        ("overspend", code::TOO_LARGE),
    ] {
        assert_eq!(code_of(chain.call(account(0), one, method, json!({"other": other}))), expected);
    }
    assert_eq!(chain.read(account(0), one, "kept", json!({}))?, 4);
    assert_eq!(code_of(chain.read(account(0), other, "kept", json!({}))), code::NOT_FOUND);
    assert_eq!(code_of(chain.read(account(1), one, "kept", json!({}))), code::NOT_ALLOWED);
    assert_eq!(code_of(chain.read(account(0), one, "leak", json!({}))), code::NOT_ALLOWED);
    Ok(())
}

#[test]
fn a_bounded_random_value_takes_every_value_below_its_bound() -> std::result::Result<(), Refusal> {
    let (mut chain, one, _) = deploy()?;
    let mut counts = [0; 6];
    for _ in 0..120 {
        chain.call(account(0), one, "roll", json!({}))?;
        counts[chain.read(account(0), one, "kept", json!({}))?.as_u64().expect("a number")
            as usize] += 1;
    }
    assert!(counts.iter().all(|count| (8..36).contains(count)), "{counts:?}");
    assert_eq!(chain.live_handles()?.len(), 1);
    Ok(())
}
