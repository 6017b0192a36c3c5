//! A stand-in for the executor contract, joined to the mirror in a sandbox.

use std::collections::HashMap;

use alloy_primitives::{B256, Log, U256, keccak256};
use alloy_sol_types::SolEvent;
use anyhow::Result;
use fhenode_contracts::{Address, Registry, Sandbox, json};
use fhenode_evm::events::{abi, binary_topic};
use fhenode_evm::{Definitions, EXECUTOR, Mirror, name_of};
use fhenode_types::Handle;

pub struct Emitter {
    pub sandbox: Sandbox,
    pub definitions: Definitions,
    mirror: Address,
    kept: HashMap<Handle, Handle>,
    count: u64,
}

pub fn handle(number: u64, kind: u8) -> B256 {
    let mut word = keccak256(number.to_le_bytes());
    word[30..].copy_from_slice(&[kind, 0]);
    word
}

impl Default for Emitter {
    fn default() -> Self {
        let mut sandbox = Sandbox::new(Registry::default().with(Mirror));
        let mirror = sandbox.deploy(Address::default(), "mirror", json!({})).expect("a mirror");
        Self {
            sandbox,
            mirror,
            definitions: Definitions::default(),
            kept: HashMap::new(),
            count: 0,
        }
    }
}

impl Emitter {
    fn fresh(&mut self, kind: u8) -> B256 {
        self.count += 1;
        handle(self.count, kind)
    }

    /// Computes what is pending, and learns what the mirror has kept.
    pub fn settle(&mut self) {
        let page = self.sandbox.read(
            Address::default(),
            self.mirror,
            "kept",
            json!({"from": self.kept.len()}),
        );
        self.kept.extend(
            serde_json::from_value::<Vec<(Handle, Handle)>>(page.expect("a page")).expect("pairs"),
        );
    }

    pub fn input(&mut self, kind: u8, value: u128) -> B256 {
        let word = self.fresh(kind);
        let args = Mirror::inputs(&[(name_of(word).expect("a type"), U256::from(value))]);
        self.sandbox.call(Address::default(), self.mirror, "admit", args.into()).expect("an input");
        self.settle();
        word
    }

    pub fn emit<E: SolEvent>(&mut self, kind: u8, event: impl FnOnce(B256) -> E) -> B256 {
        let result = self.fresh(kind);
        self.definitions
            .record(&Log { address: EXECUTOR, data: event(result).encode_log_data() })
            .expect("an event");
        result
    }

    pub fn constant(&mut self, kind: u8, value: u128) -> B256 {
        self.emit(kind, |result| abi::TrivialEncrypt {
            caller: EXECUTOR,
            pt: U256::from(value),
            toType: kind,
            result,
        })
    }

    pub fn select(&mut self, control: B256, yes: B256, no: B256) -> B256 {
        self.emit(yes[30], |result| abi::FheIfThenElse {
            caller: EXECUTOR,
            control,
            ifTrue: yes,
            ifFalse: no,
            result,
        })
    }

    pub fn binary(&mut self, name: &str, left: B256, right: B256, scalar: bool, kind: u8) -> B256 {
        let result = self.fresh(kind);
        let data = [left, right, B256::right_padding_from(&[scalar.into()]), result].concat();
        let log = Log::new_unchecked(EXECUTOR, vec![binary_topic(name), B256::ZERO], data.into());
        self.definitions.record(&log).expect("an event");
        result
    }

    /// Sends the mirror what `targets` need, and leaves it pending.
    pub fn run(&mut self, targets: &[B256]) -> Result<()> {
        let names = targets.iter().copied().map(name_of).collect::<Result<Vec<_>>>()?;
        for program in self.definitions.programs(&names, &|name| self.kept.contains_key(name))? {
            assert!(json!(program.args()).to_string().len() < 60_000);
            self.sandbox.call(Address::default(), self.mirror, "run", program.args().into())?;
        }
        Ok(())
    }

    pub fn value(&mut self, word: B256) -> U256 {
        self.run(&[word]).expect("a known handle");
        self.settle();
        self.sandbox.peek(self.kept[&name_of(word).expect("a handle")]).expect("a value")
    }
}
