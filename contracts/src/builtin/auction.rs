//! A sealed-bid, first-price auction that reveals only the winner and the price.

use crate::*;

const MAX_BIDDERS: u32 = 256;
const WEEK: u64 = 7 * 24 * 60 * 60;
/// A deadline from here up is a Unix time, since no auction runs for 31 years.
const EARLIEST_UNIX_TIME: u64 = 1_000_000_000;
/// Escrows paid out in one block.
const PAYOUTS: u32 = 16;

const DEADLINE: Map<(), u64> = Map::new("deadline");
const COUNT: Map<(), u32> = Map::new("count");
const BIDDERS: Map<u32, Address> = Map::new("bidders");
const HAS_BID: Map<Address, ()> = Map::new("has_bid");
const BIDS: Slots<u32> = Slots::new("bids");
/// Set on closing: the request for the winner and the price, if anyone bid.
const OUTCOME: Map<(), Option<u64>> = Map::new("outcome");
const PAID_OUT: Map<(), u32> = Map::new("paid_out");

/// The `auction` contract. Its deployer is the seller.
pub struct Auction;

impl Contract for Auction {
    fn interface(&self) -> Interface {
        let deadline = Param::integer("deadline", 0..=1 << 40);
        Interface::new(
            "auction",
            [Param::bits(), Param::address("token").optional(), deadline.optional()],
        )
        .call("bid", [Param::encrypted("amount")])
        .call("close", [])
        .public_read("result", [])
    }

    fn deploy(&self, cx: &mut Context) -> Result<()> {
        let settings = cx.settings();
        if let Ok(token) = settings.address("token") {
            let (kind, theirs) = cx.describe(token)?;
            require(
                kind == "token",
                code::MALFORMED,
                format_args!("{token} is of the kind {kind}, not token"),
            )?;
            let (ours, theirs) = (settings.integer("bits")?, theirs.integer("bits")?);
            require(
                ours == theirs,
                code::MALFORMED,
                format_args!("the auction has {ours} bits, but its token has {theirs}"),
            )?;
        }
        // An escrow always has a deadline, so that a vanished seller cannot lock it for ever.
        if let Some(deadline) =
            settings.integer("deadline").ok().or(settings.has("token").then_some(WEEK))
        {
            DEADLINE.set(
                cx,
                (),
                if deadline < EARLIEST_UNIX_TIME { cx.time() + deadline } else { deadline },
            );
        }
        Ok(())
    }

    fn call(&self, cx: &mut Context, method: &str, args: &Args) -> Result<Option<Arg>> {
        require(OUTCOME.get(cx, ())?.is_none(), code::CLOSED, "the auction is closed")?;
        let overdue = DEADLINE.get(cx, ())?.is_some_and(|deadline| cx.time() >= deadline);
        if method == "bid" {
            require(!overdue, code::CLOSED, "the auction's deadline has passed")?;
            return Ok(Some(Arg::Integer(bid(cx, args.encrypted("amount")?)?.into())));
        }
        require(
            overdue || cx.sender() == cx.deployer(),
            code::NOT_ALLOWED,
            "only the seller may close before the deadline",
        )?;
        close(cx).map(|()| None)
    }

    fn read(&self, cx: &mut Context, _method: &str, _args: &Args) -> Result<Answer> {
        Ok(Answer::Public(match OUTCOME.get(cx, ())? {
            None => return refuse(code::NOT_READY, "the auction is not closed yet"),
            Some(None) => json!({"winner": null, "bidder": null, "price": 0}),
            Some(Some(request)) => {
                let values = cx.revealed(request)?;
                json!({"winner": values[0], "bidder": BIDDERS.at(cx, values[0].0.to())?, "price": values[1]})
            }
        }))
    }

    /// Pays the winner's escrow to the seller, and returns the others.
    fn callback(&self, cx: &mut Context, request: u64) -> Result<Callback> {
        let (token, winner) =
            (cx.settings().address("token")?, cx.revealed(request)?[0].0.to::<u32>());
        let (count, start) = (COUNT.at(cx, ())?, PAID_OUT.get(cx, ())?.unwrap_or(0));
        let end = count.min(start + PAYOUTS);
        for index in start..end {
            let to = if index == winner { cx.deployer() } else { BIDDERS.at(cx, index)? };
            let escrow = BIDS.take(cx, index)?;
            cx.call(
                token,
                "transfer",
                &[("to", Arg::Address(to)), ("amount", Arg::Encrypted(escrow))],
            )?;
        }
        PAID_OUT.set(cx, (), end);
        Ok(if end == count { Callback::Done } else { Callback::More })
    }
}

fn bid(cx: &mut Context, mut amount: Encrypted) -> Result<u32> {
    let (bidder, index) = (cx.sender(), COUNT.get(cx, ())?.unwrap_or(0));
    require(HAS_BID.get(cx, bidder)?.is_none(), code::DUPLICATE, "an account bids once")?;
    require(
        index < MAX_BIDDERS,
        code::TOO_LARGE,
        format_args!("an auction takes at most {MAX_BIDDERS} bids"),
    )?;
    if let Ok(token) = cx.settings().address("token") {
        let args = [
            ("from", Arg::Address(bidder)),
            ("to", Arg::Address(cx.this())),
            ("amount", Arg::Encrypted(amount)),
        ];
        let Some(Arg::Encrypted(moved)) = cx.call(token, "transfer_from", &args)? else {
            return refuse(code::MALFORMED, "the token did not say what it moved");
        };
        amount = moved;
    }
    BIDS.set(cx, index, amount)?;
    BIDDERS.set(cx, index, bidder);
    HAS_BID.set(cx, bidder, ());
    COUNT.set(cx, (), index + 1);
    Ok(index)
}

fn close(cx: &mut Context) -> Result<()> {
    let Some(count) = COUNT.get(cx, ())? else {
        OUTCOME.set(cx, (), None);
        return Ok(());
    };
    let escrowed = cx.settings().has("token");
    let load = |index| if escrowed { BIDS.at(cx, index) } else { BIDS.take(cx, index) };
    let bids = (0..count).map(load).collect::<Result<Vec<_>>>()?;
    let result = [cx.arg_max(&bids)?, cx.greatest(&bids)?];
    // A payout is one transfer: four bootstraps for each two bits.
    let payouts = u64::from(count) * 4 * u64::from(cx.bits()?.div_ceil(2));
    let request = if escrowed { cx.reveal_then(&result, payouts)? } else { cx.reveal(&result)? };
    OUTCOME.set(cx, (), Some(request));
    Ok(())
}
