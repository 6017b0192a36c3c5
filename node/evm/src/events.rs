//! The events of the executor and of the access list, as steps and grants.

use alloy_primitives::{B256, Log, keccak256};
use alloy_sol_types::{SolEvent, SolValue};
use anyhow::Result;
use fhenode_circuit::{Kind, Operand, Operation, U256, largest};
use fhenode_types::Handle;

use crate::{ACL, EXECUTOR, Step, name_of};

#[allow(missing_docs)]
pub mod abi {
    alloy_sol_types::sol! {
        event FheNeg(address indexed caller, bytes32 ct, bytes32 result);
        event FheNot(address indexed caller, bytes32 ct, bytes32 result);
        event FheIfThenElse(address indexed caller, bytes32 control, bytes32 ifTrue, bytes32 ifFalse, bytes32 result);
        event Cast(address indexed caller, bytes32 ct, uint8 toType, bytes32 result);
        event TrivialEncrypt(address indexed caller, uint256 pt, uint8 toType, bytes32 result);
        event FheRand(address indexed caller, uint8 randType, bytes16 seed, bytes32 result);
        event FheRandBounded(address indexed caller, uint256 upperBound, uint8 randType, bytes16 seed, bytes32 result);
        event Allowed(address indexed caller, address indexed account, bytes32 handle);
        event AllowedForDecryption(address indexed caller, bytes32[] handlesList);
    }
}

/// The events that have a left operand, a right one, a scalar flag and a result.
pub const BINARY: [(&str, Kind); 20] = {
    use Kind::*;
    [
        ("Add", Add),
        ("Sub", Sub),
        ("Mul", Mul),
        ("Div", Div),
        ("Rem", Rem),
        ("BitAnd", And),
        ("BitOr", Or),
        ("BitXor", Xor),
        ("Shl", Shl),
        ("Shr", Shr),
        ("Rotl", Rotl),
        ("Rotr", Rotr),
        ("Eq", Eq),
        ("Ne", Ne),
        ("Ge", Ge),
        ("Gt", Gt),
        ("Le", Le),
        ("Lt", Lt),
        ("Min", Min),
        ("Max", Max),
    ]
};

/// The first topic of one of the [`BINARY`] events.
pub fn binary_topic(name: &str) -> B256 {
    keccak256(format!("Fhe{name}(address,bytes32,bytes32,bytes1,bytes32)"))
}

/// What an event tells the bridge.
pub(crate) enum Event {
    Defined(Handle, Step),
    Granted(Vec<Handle>),
    Nothing,
}

/// The executor does not check a public number against its type. As in production, the excess
/// is cut off, and a boolean is true for anything but zero.
fn narrow(number: U256, bits: u16) -> Operand<Handle> {
    Operand::Public(if bits == 1 { U256::from(!number.is_zero()) } else { number & largest(bits) })
}

fn apply(kind: Kind, bits: u16, operands: impl Into<Vec<Operand<Handle>>>) -> Step {
    Step::Apply(Operation { kind, bits, operands: operands.into() })
}

fn binary(kind: Kind, left: Handle, right: B256, scalar: bool) -> Result<Step> {
    let (bits, left) = (left.bits(), Operand::Encrypted(left));
    let right =
        if scalar { narrow(right.into(), bits) } else { Operand::Encrypted(name_of(right)?) };
    // A divisor that narrows to zero gives what tfhe-rs gives for an encrypted zero.
    Ok(match (kind, right == Operand::Public(U256::ZERO)) {
        (Kind::Div, true) => apply(Kind::Cast, bits, [narrow(U256::MAX, bits)]),
        (Kind::Rem, true) => apply(Kind::Cast, bits, [left]),
        _ => apply(kind, bits, [left, right]),
    })
}

fn step(log: &Log, topic: B256, bits: u16) -> Result<Option<Step>> {
    use abi::*;
    let encrypted = |word| name_of(word).map(Operand::Encrypted);
    Ok(Some(match topic {
        FheNeg::SIGNATURE_HASH => apply(Kind::Neg, bits, [encrypted(FheNeg::decode_log(log)?.ct)?]),
        FheNot::SIGNATURE_HASH => apply(Kind::Not, bits, [encrypted(FheNot::decode_log(log)?.ct)?]),
        Cast::SIGNATURE_HASH => apply(Kind::Cast, bits, [encrypted(Cast::decode_log(log)?.ct)?]),
        TrivialEncrypt::SIGNATURE_HASH => {
            apply(Kind::Cast, bits, [narrow(TrivialEncrypt::decode_log(log)?.pt, bits)])
        }
        FheIfThenElse::SIGNATURE_HASH => {
            let event = FheIfThenElse::decode_log(log)?;
            apply(
                Kind::Select,
                bits,
                [encrypted(event.control)?, encrypted(event.ifTrue)?, encrypted(event.ifFalse)?],
            )
        }
        FheRand::SIGNATURE_HASH => Step::Random(bits),
        // The executor takes only powers of two.
        FheRandBounded::SIGNATURE_HASH => {
            match FheRandBounded::decode_log(log)?.upperBound.trailing_zeros() {
                0 => apply(Kind::Cast, bits, [Operand::Public(U256::ZERO)]),
                random => Step::Random(bits.min(random as u16)),
            }
        }
        _ => {
            let Some(&(_, kind)) = BINARY.iter().find(|(name, _)| binary_topic(name) == topic)
            else {
                return Ok(None);
            };
            let (left, right, scalar) = <(B256, B256, B256)>::abi_decode(&log.data.data)?;
            binary(kind, name_of(left)?, right, scalar[0] == 1)?
        }
    }))
}

pub(crate) fn read(log: &Log) -> Result<Event> {
    let names = |words: &[B256]| {
        Event::Granted(words.iter().filter_map(|&word| name_of(word).ok()).collect())
    };
    let result = log.data.data.last_chunk::<32>().and_then(|&word| name_of(word.into()).ok());
    Ok(match (log.address, log.topics().first().copied(), result) {
        (ACL, Some(abi::Allowed::SIGNATURE_HASH), _) => {
            names(&[abi::Allowed::decode_log(log)?.handle])
        }
        (ACL, Some(abi::AllowedForDecryption::SIGNATURE_HASH), _) => {
            names(&abi::AllowedForDecryption::decode_log(log)?.handlesList)
        }
        // Every operation's event ends with its result.
        (EXECUTOR, Some(topic), Some(result)) => step(log, topic, result.bits())?
            .map_or(Event::Nothing, |step| Event::Defined(result, step)),
        _ => Event::Nothing,
    })
}
