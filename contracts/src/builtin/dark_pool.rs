//! A dark pool that reveals only its fills (Algorithm 3 of the Tulva paper).
//!
//! A round touches every slot, so that nobody learns which one matched or is empty.

use crate::*;

const MAX_SLOTS: u64 = 64;

/// A slot's price, under one more bit that is set while it is empty. An empty slot is then dearer
/// than any limit, and every price stays usable.
const KEYS: Slots<u64> = Slots::new("keys");
const VOLUMES: Slots<u64> = Slots::new("volumes");
/// Queued asks, by order number.
const QUEUED_KEYS: Slots<u64> = Slots::new("queued_keys");
const QUEUED_VOLUMES: Slots<u64> = Slots::new("queued_volumes");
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
            .public_read("fills", [])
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
            let fills =
                (0..ROUNDS.get(cx, ())?.unwrap_or(0)).map(fill).collect::<Result<Vec<_>>>()?;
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
    let in_book = order < cx.settings().integer("slots")?;
    let (keys, volumes) = if in_book { (KEYS, VOLUMES) } else { (QUEUED_KEYS, QUEUED_VOLUMES) };
    let key = cx.cast(price, price.bits() + 1)?;
    keys.set(cx, order, key)?;
    volumes.set(cx, order, volume)?;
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

fn match_cheapest(
    cx: &mut Context,
    slots: u64,
    limit: Encrypted,
    quantity: Encrypted,
) -> Result<Encrypted> {
    let keys = (0..slots).map(|slot| KEYS.at(cx, slot)).collect::<Result<Vec<_>>>()?;
    let (cheapest, price) = (cx.arg_min(&keys)?, cx.least(&keys)?);
    let crosses = cx.le(price, limit)?;
    let (mut matches, mut on_offer) = (Vec::new(), cx.cast(0, quantity.bits())?);
    for slot in 0..slots {
        let is_cheapest = cx.eq(cheapest, u128::from(slot))?;
        let matched = cx.and(is_cheapest, crosses)?;
        on_offer = cx.select(matched, VOLUMES.at(cx, slot)?, on_offer)?;
        matches.push(matched);
    }
    let sold_out = cx.ge(quantity, on_offer)?;
    // This wraps only for an ask that sells out, whose volume nothing reads again.
    let left = cx.sub(on_offer, quantity)?;
    for (slot, (key, matched)) in (0..).zip(keys.into_iter().zip(matches)) {
        let volume = cx.select(matched, left, VOLUMES.at(cx, slot)?)?;
        VOLUMES.set(cx, slot, volume)?;
        let leaves = cx.and(matched, sold_out)?;
        let flag = cx.select(leaves, U256::ONE << limit.bits(), 0)?;
        let key = cx.or(key, flag)?;
        KEYS.set(cx, slot, key)?;
    }
    cx.select(sold_out, on_offer, quantity)
}

/// Moves the queued `order` into the first empty slot, or drops it if there is none.
fn refill(cx: &mut Context, slots: u64, order: u64) -> Result<()> {
    let (new_key, new_volume) = (QUEUED_KEYS.take(cx, order)?, QUEUED_VOLUMES.take(cx, order)?);
    let mut placed = cx.cast(0, 1)?;
    for slot in 0..slots {
        let flag = cx.shr(KEYS.at(cx, slot)?, u128::from(new_volume.bits()))?;
        let empty = cx.cast(flag, 1)?;
        let here = cx.select(placed, 0, empty)?;
        placed = cx.or(placed, empty)?;
        for (field, new) in [(KEYS, new_key), (VOLUMES, new_volume)] {
            let value = cx.select(here, new, field.at(cx, slot)?)?;
            field.set(cx, slot, value)?;
        }
    }
    PLACED.set(cx, order, placed)?;
    cx.allow(placed, MAKERS.at(cx, order)?)
}
