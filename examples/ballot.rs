//! A secret ballot: a contract of your own, with the whole command line around it.
//!
//! `cargo run --release --example ballot -- run examples/ballot.json`

use fhenode::*;

const MAX_OPTIONS: u64 = 16;

const TALLIES: Slots<u64> = Slots::new("tallies");
const HAS_VOTED: Map<Address, ()> = Map::new("has_voted");
/// The request that reveals the tallies, once the ballot is closed.
const COUNT: Map<(), u64> = Map::new("count");

struct Ballot;

impl Contract for Ballot {
    fn interface(&self) -> Interface {
        let voters = Param::new("voters", Type::Addresses { max: 255 });
        Interface::new("ballot", [Param::integer("options", 2..=MAX_OPTIONS), voters])
            .call("vote", [Param::new("choice", Type::Encrypted { bits: Some(4) })])
            .call("close", [])
            .public_read("tallies", [])
    }

    fn deploy(&self, cx: &mut Context) -> Result<()> {
        let zero = cx.cast(0, 8)?;
        (0..cx.settings().integer("options")?).try_for_each(|option| TALLIES.set(cx, option, zero))
    }

    fn call(&self, cx: &mut Context, method: &str, args: &Args) -> Result<Option<Arg>> {
        require(COUNT.get(cx, ())?.is_none(), code::CLOSED, "the ballot is closed")?;
        match method {
            "vote" => vote(cx, args.encrypted("choice")?)?,
            _ => close(cx)?,
        }
        Ok(None)
    }

    fn read(&self, cx: &mut Context, _method: &str, _args: &Args) -> Result<Answer> {
        match COUNT.get(cx, ())? {
            Some(request) => Ok(Answer::Public(json!(cx.revealed(request)?))),
            None => refuse(code::NOT_READY, "the ballot is still open"),
        }
    }
}

/// Every tally changes, so nobody sees which one grew. A choice past the last option is blank.
fn vote(cx: &mut Context, choice: Encrypted) -> Result<()> {
    let voter = cx.sender();
    require(cx.settings().addresses("voters")?.contains(&voter), code::NOT_ALLOWED, "not a voter")?;
    require(HAS_VOTED.get(cx, voter)?.is_none(), code::DUPLICATE, "a voter votes once")?;
    HAS_VOTED.set(cx, voter, ());
    for option in 0..cx.settings().integer("options")? {
        let chosen = cx.eq(choice, u128::from(option))?;
        let tally = cx.add(TALLIES.at(cx, option)?, chosen)?;
        TALLIES.set(cx, option, tally)?;
    }
    Ok(())
}

fn close(cx: &mut Context) -> Result<()> {
    require(cx.sender() == cx.deployer(), code::NOT_ALLOWED, "only the chair may close")?;
    let options = 0..cx.settings().integer("options")?;
    let tallies = options.map(|option| TALLIES.take(cx, option)).collect::<Result<Vec<_>>>()?;
    let request = cx.reveal(&tallies)?;
    COUNT.set(cx, (), request);
    Ok(())
}

fn main() -> std::process::ExitCode {
    main_with(Registry::builtin().with(Ballot))
}
