//! A dark pool that reveals only its fills (Algorithm 3 of the Tulva paper).
//!
//! A round touches every slot, so that nobody learns which one matched or is empty.

use crate::*;

const MAX_SLOTS: u64 = 64;
const FILLS_A_PAGE: u64 = 1000;

/// The book, by slot, and then the queue, by order number.
const PRICES: Slots<u64> = Slots::new("prices");
const VOLUMES: Slots<u64> = Slots::new("volumes");
/// Whether a slot's ask has left the book. Its price and volume then mean nothing.
const EMPTY: Slots<u64> = Slots::new("empty");
/// Whether an ask that has left the queue found a slot.
const PLACED: Slots<u64> = Slots::new("placed");
const MAKERS: Map<u64, Address> = Map::new("makers");
const ORDERS: Map<(), u64> = Map::new("orders");
const DEQUEUED: Map<(), u64> = Map::new("dequeued");
/// The request for each round's fill.
const FILLS: Map<u64, u64> = Map::new("fills");
const ROUNDS: Map<(), u64> = Map::new("rounds");

/// The `dark-pool` contract.
pub struct DarkPool;

impl Contract for DarkPool {
    fn interface(&self) -> Interface {
        Interface::new("dark-pool", [Param::bits(), Param::integer("slots", 1..=MAX_SLOTS)])
            .call("ask", [Param::encrypted("price"), Param::encrypted("volume")])
            .call("buy", [Param::encrypted("limit"), Param::encrypted("quantity")])
            .public_read("fills", [Param::integer("from", 0..=1 << 40).optional()])
            .private_read("placed", [Param::integer("order", 0..=1 << 40)])
    }

    fn call(&self, cx: &mut Context, method: &str, args: &Args) -> Result<Option<Arg>> {
        let number = match method {
            "ask" => ask(cx, args.encrypted("price")?, args.encrypted("volume")?)?,
            _ => buy(cx, args.encrypted("limit")?, args.encrypted("quantity")?)?,
        };
        Ok(Some(Arg::Integer(number)))
    }

    fn read(&self, cx: &mut Context, method: &str, args: &Args) -> Result<Answer> {
        if method == "fills" {
            let fill = |round| Ok(cx.revealed(FILLS.at(cx, round)?)?[0]);
            let (rounds, from) =
                (ROUNDS.get(cx, ())?.unwrap_or(0), args.integer("from").unwrap_or(0));
            // A page that nobody asked for would pass for the whole list.
            require(
                args.has("from") || rounds <= FILLS_A_PAGE,
                code::TOO_LARGE,
                format_args!("there are {rounds} fills; read {FILLS_A_PAGE} at a time with `from`"),
            )?;
            let fills =
                (from..rounds.min(from + FILLS_A_PAGE)).map(fill).collect::<Result<Vec<_>>>()?;
            return Ok(Answer::Public(json!(fills)));
        }
        let order = args.integer("order")?;
        let Some(maker) = MAKERS.get(cx, order)? else {
            return refuse(code::NOT_FOUND, format!("there is no order {order}"));
        };
        require(
            cx.sender() == maker,
            code::NOT_ALLOWED,
            "only an order's maker may read whether it was placed",
        )?;
        let from_the_start = order < cx.settings().integer("slots")?;
        Ok(PLACED
            .get(cx, order)?
            .map_or(Answer::Public(json!(u8::from(from_the_start))), Answer::Private))
    }
}

fn ask(cx: &mut Context, price: Encrypted, volume: Encrypted) -> Result<u64> {
    let order = ORDERS.get(cx, ())?.unwrap_or(0);
    PRICES.set(cx, order, price)?;
    VOLUMES.set(cx, order, volume)?;
    if order < cx.settings().integer("slots")? {
        let no = cx.cast(0, 1)?;
        EMPTY.set(cx, order, no)?;
    }
    MAKERS.set(cx, order, cx.sender());
    ORDERS.set(cx, (), order + 1);
    Ok(order)
}

fn buy(cx: &mut Context, limit: Encrypted, quantity: Encrypted) -> Result<u64> {
    let (slots, orders) = (cx.settings().integer("slots")?, ORDERS.get(cx, ())?.unwrap_or(0));
    let fill = match orders.min(slots) {
        0 => cx.cast(0, 1)?,
        used => match_cheapest(cx, used, limit, quantity)?,
    };
    let head = slots + DEQUEUED.get(cx, ())?.unwrap_or(0);
    if head < orders {
        refill(cx, slots, head)?;
        DEQUEUED.set(cx, (), head + 1 - slots);
    }
    let (round, request) = (ROUNDS.get(cx, ())?.unwrap_or(0), cx.reveal(&[fill])?);
    FILLS.set(cx, round, request);
    ROUNDS.set(cx, (), round + 1);
    Ok(round)
}

/// A slot's price under one more bit, set while it is empty. An empty slot is then dearer than any
/// limit, and every price stays usable.
fn key(cx: &mut Context, slot: u64) -> Result<Encrypted> {
    let price = PRICES.at(cx, slot)?;
    let flag = cx.select(EMPTY.at(cx, slot)?, U256::ONE << price.bits(), 0)?;
    cx.or(price, flag)
}

fn match_cheapest(
    cx: &mut Context,
    slots: u64,
    limit: Encrypted,
    quantity: Encrypted,
) -> Result<Encrypted> {
    let keys = (0..slots).map(|slot| key(cx, slot)).collect::<Result<Vec<_>>>()?;
    let (cheapest, best) = (cx.arg_min(&keys)?, cx.least(&keys)?);

    let volumes = (0..slots).map(|slot| VOLUMES.at(cx, slot)).collect::<Result<Vec<_>>>()?;
    let on_offer = cx.pick(cheapest, &volumes)?;

    let crosses = cx.le(best, limit)?;
    let wanted = cx.select(crosses, quantity, 0)?;
    let takes_all = cx.ge(wanted, on_offer)?;
    // This wraps only for an ask that sells out, whose volume nothing reads again.
    let left = cx.sub(on_offer, wanted)?;
    let was_empty = cx.shr(best, u128::from(limit.bits()))?;
    let was_empty = cx.cast(was_empty, 1)?;
    let now_empty = cx.select(crosses, takes_all, was_empty)?;
    for slot in 0..slots {
        let chosen = cx.eq(cheapest, u128::from(slot))?;
        replace_if(cx, chosen, VOLUMES, slot, left)?;
        replace_if(cx, chosen, EMPTY, slot, now_empty)?;
    }
    cx.min(on_offer, wanted)
}

fn replace_if(
    cx: &mut Context,
    condition: Encrypted,
    field: Slots<u64>,
    slot: u64,
    new: Encrypted,
) -> Result<()> {
    let value = cx.select(condition, new, field.at(cx, slot)?)?;
    field.set(cx, slot, value)
}

/// Moves the queued `order` into the first empty slot, or drops it if there is none.
fn refill(cx: &mut Context, slots: u64, order: u64) -> Result<()> {
    let (price, volume) = (PRICES.take(cx, order)?, VOLUMES.take(cx, order)?);
    let mut placed = cx.cast(0, 1)?;
    for slot in 0..slots {
        let empty = EMPTY.at(cx, slot)?;
        let (here, stays_empty) = (cx.select(placed, 0, empty)?, cx.and(placed, empty)?);
        placed = cx.or(placed, empty)?;
        replace_if(cx, here, PRICES, slot, price)?;
        replace_if(cx, here, VOLUMES, slot, volume)?;
        EMPTY.set(cx, slot, stays_empty)?;
    }
    PLACED.set(cx, order, placed)?;
    cx.allow(placed, MAKERS.at(cx, order)?)
}
