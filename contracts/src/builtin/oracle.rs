//! A price oracle that reveals only the median of each round.

use crate::*;

const MAX_REPORTERS: usize = 256;

const ROUND: Map<(), u64> = Map::new("round");
const PRICES: Slots<Address> = Slots::new("prices");
/// The request for the median of the last closed round.
const MEDIAN: Map<(), u64> = Map::new("median");

/// The `oracle` contract.
pub struct Oracle;

impl Contract for Oracle {
    fn interface(&self) -> Interface {
        let reporters = Param::new("reporters", Type::Addresses { max: MAX_REPORTERS });
        Interface::new("oracle", [Param::bits(), reporters])
            .call("submit", [Param::encrypted("price")])
            .call("close", [])
            .public_read("median", [])
    }

    fn call(&self, cx: &mut Context, method: &str, args: &Args) -> Result<Option<Arg>> {
        let round = ROUND.get(cx, ())?.unwrap_or(0);
        if method == "submit" {
            submit(cx, args.encrypted("price")?)?;
        } else {
            close(cx)?;
            ROUND.set(cx, (), round + 1);
        }
        Ok(Some(Arg::Integer(round)))
    }

    fn read(&self, cx: &mut Context, _method: &str, _args: &Args) -> Result<Answer> {
        match MEDIAN.get(cx, ())? {
            Some(request) => Ok(Answer::Public(cx.revealed(request)?[0].into())),
            None => refuse(code::NOT_READY, "no round has been closed yet"),
        }
    }
}

fn submit(cx: &mut Context, price: Encrypted) -> Result<()> {
    let reporter = cx.sender();
    require(
        cx.settings().addresses("reporters")?.contains(&reporter),
        code::NOT_ALLOWED,
        "only a reporter may submit",
    )?;
    require(
        PRICES.get(cx, reporter)?.is_none(),
        code::DUPLICATE,
        "a reporter submits once a round",
    )?;
    PRICES.set(cx, reporter, price)
}

fn close(cx: &mut Context) -> Result<()> {
    require(
        cx.sender() == cx.deployer(),
        code::NOT_ALLOWED,
        "only the deployer may close a round",
    )?;
    let mut prices = Vec::new();
    for &reporter in cx.settings().addresses("reporters")? {
        if PRICES.get(cx, reporter)?.is_some() {
            prices.push(PRICES.take(cx, reporter)?);
        }
    }
    require(!prices.is_empty(), code::NOT_READY, "a round with no submission has no median")?;
    let median = cx.median(&prices)?;
    let request = cx.reveal(&[median])?;
    MEDIAN.set(cx, (), request);
    Ok(())
}
