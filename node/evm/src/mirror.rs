//! The one contract of the bridge's network. It keeps encrypted values under their host handles.

use std::collections::HashMap;

use borsh::{BorshDeserialize, BorshSerialize};
use fhenode_circuit::{Operand, Operation, digit_count};
use fhenode_contracts::*;
use fhenode_types::work::{Plan, Work};
use fhenode_types::{Bytes, Handle, encode};

use crate::WIDTHS;

pub const KIND: &str = "mirror";
pub const INPUTS_A_CALL: usize = 8;
const NAMES_A_PAGE: u64 = 1000;
const MAX_TEXT: usize = 64 << 10;

const VALUES: Slots<Handle> = Slots::new("values");
/// In the order in which they were kept.
const NAMES: Map<u64, Handle> = Map::new("names");
const COUNT: Map<(), u64> = Map::new("count");

/// How a host handle's value comes about.
#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Step {
    /// From other host handles and public numbers.
    Apply(Operation<Handle>),
    /// This many random bits.
    Random(u16),
}

impl Step {
    pub(crate) fn operands(&self) -> Vec<Handle> {
        match self {
            Self::Apply(operation) => operation.encrypted().copied().collect(),
            Self::Random(_) => Vec::new(),
        }
    }

    pub(crate) fn price(&self) -> u64 {
        match self {
            Self::Apply(operation) => operation.price(Handle::bits),
            Self::Random(bits) => digit_count(*bits) as u64,
        }
    }
}

/// What one call computes.
#[derive(Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Program {
    /// Operands first.
    pub steps: Vec<(Handle, Step)>,
    /// The results to store.
    pub keep: Vec<Handle>,
}

fn text(value: &(impl BorshSerialize + ?Sized)) -> Value {
    json!(Bytes(encode(value)))
}

fn decode<T: BorshDeserialize>(args: &Args, name: &str) -> Result<T> {
    let bytes = Bytes::try_from(args.text(name)?.to_owned()).ok();
    let value = bytes.and_then(|bytes| borsh::from_slice(&bytes.0).ok());
    value.map_or_else(|| refuse(code::MALFORMED, format!("`{name}` cannot be decoded")), Ok)
}

fn input_name(index: usize, bits: u16) -> String {
    format!("input-{index}-{bits}")
}

impl Program {
    /// The arguments of `run`.
    pub fn args(&self) -> fhenode_types::Args {
        [("program".into(), text(self))].into_iter().collect()
    }

    /// How many bootstraps the planner needs for it.
    pub fn bootstraps(&self) -> u64 {
        let (mut work, mut random) = (Work::default(), 0);
        for (name, step) in &self.steps {
            match step {
                Step::Apply(operation) => work.steps.push((*name, operation.clone())),
                Step::Random(_) => random += step.price(),
            }
        }
        random
            + Plan::new(&[work], self.keep.clone())
                .map_or(0, |plan| plan.circuit.rotations.len() as u64)
    }
}

/// The `mirror` contract.
pub struct Mirror;

impl Mirror {
    /// The arguments of `admit`, for up to eight inputs.
    pub fn inputs(inputs: &[(Handle, U256)]) -> fhenode_types::Args {
        let names: Vec<Handle> = inputs.iter().map(|input| input.0).collect();
        let values = inputs
            .iter()
            .enumerate()
            .map(|(index, (name, value))| (input_name(index, name.bits()), Integer(*value).into()));
        values.chain([("names".into(), text(&names))]).collect()
    }
}

/// The first value under a name stays, so that a repeated random handle keeps its value.
fn keep(cx: &mut Context, name: Handle, value: Encrypted) -> Result<()> {
    if VALUES.get(cx, name)?.is_some() {
        return Ok(());
    }
    let count = COUNT.get(cx, ())?.unwrap_or(0);
    NAMES.set(cx, count, name);
    COUNT.set(cx, (), count + 1);
    VALUES.set(cx, name, value)?;
    cx.allow(value, cx.deployer())
}

fn run(cx: &mut Context, program: Program) -> Result<()> {
    let mut values: HashMap<Handle, Encrypted> = HashMap::new();
    let find = |cx: &Context, values: &HashMap<_, _>, name| {
        values.get(&name).map_or_else(|| VALUES.at(cx, name), |&value| Ok(value))
    };
    for (name, step) in program.steps {
        let value = match (VALUES.get(cx, name)?, step) {
            (Some(kept), _) => kept,
            (None, Step::Random(bits)) => {
                cx.random(bits).and_then(|value| cx.cast(value, name.bits()))?
            }
            (None, Step::Apply(Operation { kind, bits, operands })) => {
                let term = |operand| match operand {
                    Operand::Encrypted(name) => find(cx, &values, name).map(Term::from),
                    Operand::Public(number) => Ok(Term::from(number)),
                };
                let terms = operands.into_iter().map(term).collect::<Result<Vec<_>>>()?;
                cx.apply(kind, bits, &terms)?
            }
        };
        values.insert(name, value);
    }
    program.keep.into_iter().try_for_each(|name| keep(cx, name, find(cx, &values, name)?))
}

impl Contract for Mirror {
    fn interface(&self) -> Interface {
        let text = |name| Param::new(name, Type::Text { max: MAX_TEXT });
        // An argument has one width, so each place has an optional one of every width.
        let place = |index| {
            WIDTHS.map(|bits| {
                Param::new(&input_name(index, bits), Type::Encrypted { bits: Some(bits) })
                    .optional()
            })
        };
        Interface::new(KIND, [])
            .call(
                "admit",
                (0..INPUTS_A_CALL).flat_map(place).chain([text("names")]).collect::<Vec<_>>(),
            )
            .call("run", [text("program")])
            .public_read("kept", [Param::integer("from", 0..=1 << 40)])
    }

    fn call(&self, cx: &mut Context, method: &str, args: &Args) -> Result<Option<Arg>> {
        require(
            cx.sender() == cx.deployer(),
            code::NOT_ALLOWED,
            "only the bridge may call its mirror",
        )?;
        if method == "run" {
            return run(cx, decode(args, "program")?).map(|()| None);
        }
        for (index, name) in decode::<Vec<Handle>>(args, "names")?.into_iter().enumerate() {
            keep(cx, name, args.encrypted(&input_name(index, name.bits()))?)?;
        }
        Ok(None)
    }

    /// A page of names, each with the handle that this network knows its value by.
    fn read(&self, cx: &mut Context, _: &str, args: &Args) -> Result<Answer> {
        let (from, count) = (args.integer("from")?, COUNT.get(cx, ())?.unwrap_or(0));
        let pair = |number| {
            NAMES.at(cx, number).and_then(|name| Ok([name, VALUES.at(cx, name)?.handle()]))
        };
        Ok(Answer::Public(json!(
            (from..count.min(from + NAMES_A_PAGE)).map(pair).collect::<Result<Vec<_>>>()?
        )))
    }
}
