//! A token whose balances, allowances, amounts and supply are encrypted.
//!
//! What cannot be afforded moves 0 instead of failing, so that only the parties can tell.

use crate::*;

const BALANCES: Slots<Address> = Slots::new("balances");
/// By owner and spender.
const ALLOWANCES: Slots<(Address, Address)> = Slots::new("allowances");
const LAST_MOVED: Slots<Address> = Slots::new("last_moved");
const SUPPLY: Slots<()> = Slots::new("supply");
/// The request of each account's latest disclosure.
const DISCLOSURES: Map<Address, u64> = Map::new("disclosures");

/// The `token` contract. Its deployer is the issuer.
pub struct Token;

impl Contract for Token {
    fn interface(&self) -> Interface {
        let (account, amount) = (Param::address, || Param::encrypted("amount"));
        Interface::new("token", [Param::bits()])
            .call("mint", [account("to"), amount()])
            .call("transfer", [account("to"), amount()])
            .call("approve", [account("spender"), amount()])
            .call("transfer_from", [account("from"), account("to"), amount()])
            .call("burn", [amount()])
            .call("disclose", [])
            .private_read("balance", [account("of")])
            .private_read("last_moved", [account("of")])
            .private_read("supply", [])
            .public_read("disclosed", [account("of")])
    }

    fn call(&self, cx: &mut Context, method: &str, args: &Args) -> Result<Option<Arg>> {
        let amount = args.encrypted("amount");
        let moved = match method {
            "mint" => mint(cx, args.address("to")?, amount?)?,
            "transfer" => transfer(cx, cx.sender(), args.address("to")?, amount?, None)?,
            "transfer_from" => {
                transfer_from(cx, args.address("from")?, args.address("to")?, amount?)?
            }
            "burn" => burn(cx, amount?)?,
            "approve" => {
                return set_allowance(cx, cx.sender(), args.address("spender")?, amount?)
                    .map(|()| None);
            }
            _ => return disclose(cx).map(|()| None),
        };
        Ok(Some(Arg::Encrypted(moved)))
    }

    fn read(&self, cx: &mut Context, method: &str, args: &Args) -> Result<Answer> {
        let (owner, value) = match (method, args.address("of")) {
            ("supply", _) => (cx.deployer(), SUPPLY.get(cx, ())?),
            ("balance", Ok(of)) => (of, BALANCES.get(cx, of)?),
            ("last_moved", Ok(of)) => (of, LAST_MOVED.get(cx, of)?),
            (_, of) => return disclosed(cx, of?),
        };
        require(
            cx.sender() == owner,
            code::NOT_ALLOWED,
            format_args!("only {owner} may read this {method}"),
        )?;
        Ok(value.map_or(Answer::Public(json!(0)), Answer::Private))
    }
}

fn set_balance(cx: &mut Context, owner: Address, balance: Encrypted) -> Result<()> {
    BALANCES.set(cx, owner, balance)?;
    cx.allow(balance, owner)
}

fn set_supply(cx: &mut Context, supply: Encrypted) -> Result<()> {
    SUPPLY.set(cx, (), supply)?;
    cx.allow(supply, cx.deployer())
}

fn set_allowance(
    cx: &mut Context,
    owner: Address,
    spender: Address,
    amount: Encrypted,
) -> Result<()> {
    ALLOWANCES.set(cx, (owner, spender), amount)?;
    cx.allow(amount, owner)?;
    cx.allow(amount, spender)
}

fn set_last_moved(cx: &mut Context, account: Address, moved: Encrypted) -> Result<()> {
    LAST_MOVED.set(cx, account, moved)?;
    cx.allow(moved, account)
}

/// No balance can overflow, because the supply cannot.
fn credit(cx: &mut Context, owner: Address, amount: Encrypted) -> Result<()> {
    let balance = BALANCES.or_zero(cx, owner)?;
    let balance = cx.add(balance, amount)?;
    set_balance(cx, owner, balance)
}

/// Takes `amount` from `owner` if it is there and `permitted`, and returns what was taken.
fn debit(
    cx: &mut Context,
    owner: Address,
    amount: Encrypted,
    permitted: Option<Encrypted>,
) -> Result<Encrypted> {
    let balance = BALANCES.or_zero(cx, owner)?;
    let affordable = cx.ge(balance, amount)?;
    let goes_ahead = permitted.map_or(Ok(affordable), |permitted| cx.and(affordable, permitted))?;
    let moved = cx.select(goes_ahead, amount, 0)?;
    let balance = cx.sub(balance, moved)?;
    set_balance(cx, owner, balance)?;
    Ok(moved)
}

fn transfer(
    cx: &mut Context,
    from: Address,
    to: Address,
    amount: Encrypted,
    permitted: Option<Encrypted>,
) -> Result<Encrypted> {
    let moved = debit(cx, from, amount, permitted)?;
    credit(cx, to, moved)?;
    set_last_moved(cx, from, moved)?;
    Ok(moved)
}

fn transfer_from(
    cx: &mut Context,
    from: Address,
    to: Address,
    amount: Encrypted,
) -> Result<Encrypted> {
    let spender = cx.sender();
    let moved = match ALLOWANCES.get(cx, (from, spender))? {
        Some(allowance) => {
            let permitted = cx.ge(allowance, amount)?;
            let moved = transfer(cx, from, to, amount, Some(permitted))?;
            let left = cx.sub(allowance, moved)?;
            set_allowance(cx, from, spender, left)?;
            moved
        }
        // A spender who was never approved must not touch the owner's slots.
        None => cx.cast(0, amount.bits())?,
    };
    set_last_moved(cx, spender, moved)?;
    Ok(moved)
}

fn mint(cx: &mut Context, to: Address, amount: Encrypted) -> Result<Encrypted> {
    require(cx.sender() == cx.deployer(), code::NOT_ALLOWED, "only the issuer may mint")?;
    let supply = SUPPLY.or_zero(cx, ())?;
    let room = cx.not(supply)?;
    let fits = cx.ge(room, amount)?;
    let minted = cx.select(fits, amount, 0)?;
    let supply = cx.add(supply, minted)?;
    set_supply(cx, supply)?;
    credit(cx, to, minted)?;
    Ok(minted)
}

fn burn(cx: &mut Context, amount: Encrypted) -> Result<Encrypted> {
    let burned = debit(cx, cx.sender(), amount, None)?;
    let supply = SUPPLY.or_zero(cx, ())?;
    let supply = cx.sub(supply, burned)?;
    set_supply(cx, supply)?;
    Ok(burned)
}

fn disclose(cx: &mut Context) -> Result<()> {
    let balance = BALANCES.or_zero(cx, cx.sender())?;
    let request = cx.reveal(&[balance])?;
    DISCLOSURES.set(cx, cx.sender(), request);
    Ok(())
}

fn disclosed(cx: &Context, of: Address) -> Result<Answer> {
    match DISCLOSURES.get(cx, of)? {
        Some(request) => Ok(Answer::Public(cx.revealed(request)?[0].into())),
        None => refuse(code::NOT_FOUND, format!("{of} has not disclosed a balance")),
    }
}
