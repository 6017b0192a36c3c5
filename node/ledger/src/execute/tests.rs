//! What depends on a request's stage or on the block's time, with neither keys nor a clock.

use fhenode_contracts::*;
use fhenode_types::state::{Writes, apply};
use fhenode_types::{Bytes, Genesis, Integer, Request, Stage, U256};

use super::{Action, Block, Executor, Outcome, Overlay, Payload, REQUESTS, Receipt, record};
use crate::{PRIVATE_LIFETIME, Rules, tables};

const VALIDATOR: Address = Address([1; 32]);
const READER: Address = Address([2; 32]);

/// `draw` reveals a value, `drawn` reads it privately, and `secret` gives a new private one.
struct Lottery;

impl Contract for Lottery {
    fn interface(&self) -> Interface {
        Interface::new("lottery", [])
            .call("draw", [])
            .private_read("drawn", [])
            .private_read("secret", [])
    }

    fn call(&self, cx: &mut Context, _: &str, _: &Args) -> Result<Option<Arg>> {
        let value = cx.random(4)?;
        cx.reveal(&[value]).map(|_| None)
    }

    fn read(&self, cx: &mut Context, method: &str, _: &Args) -> Result<Answer> {
        if method == "drawn" {
            return Ok(Answer::Public(cx.revealed(0)?[0].into()));
        }
        let value = cx.random(4)?;
        cx.allow(value, cx.sender()).map(|()| Answer::Private(value))
    }
}

struct Chain {
    rules: Rules,
    state: Writes,
    block: Block,
    lottery: Address,
}

impl Chain {
    fn new() -> Self {
        let genesis = Genesis {
            format: fhenode_types::FORMAT,
            chain_id: Hash::default(),
            validator: VALIDATOR,
            worker: VALIDATOR,
            administrator: VALIDATOR,
            cloud_key: Bytes::default(),
            candidates: Vec::new(),
            seats: Vec::new(),
            epoch_blocks: None,
            solidity: false,
            faults: 0,
            params: fhenode_tulva::Params::select(4, 8, 256).expect("the default set"),
            keys: Default::default(),
        };
        let (registry, verifier) =
            (Registry::default().with(Lottery), Box::new(|_: &_, _: &_, _: &_| Ok(())));
        let mut chain = Self {
            rules: Rules { genesis: genesis.clone(), registry, committee: None, verifier },
            state: Writes::new(),
            block: Block::default(),
            lottery: Address::default(),
        };
        chain.write(|state| tables::found(state, &genesis));
        let deploy =
            Action::Deploy { kind: "lottery".into(), name: None, args: Default::default() };
        let address = chain.send(READER, deploy).expect("a contract").value.0;
        Self { lottery: serde_json::from_value(address).expect("an address"), ..chain }
    }

    fn write(&mut self, change: impl FnOnce(&mut Overlay)) {
        let mut state = Overlay::new(&self.state);
        change(&mut state);
        let writes = state.writes;
        apply(&mut self.state, writes);
    }

    /// The receipt, or the rejection.
    fn send(&mut self, sender: Address, action: Action) -> std::result::Result<Receipt, Refusal> {
        self.block.height += 1;
        let (id, blobs) =
            (Hash::tagged("", &self.block.height), fhenode_store::Blobs::new("".into()));
        let payload =
            Payload { chain_id: Hash::default(), sender, nonce: 0, blob: Some(id), action };
        match Executor::new(&self.rules, &blobs).execute(&self.state, &self.block, id, &payload)? {
            Outcome::Rejected(refusal) => Err(refusal),
            Outcome::Included(mut done) => {
                self.write(|state| record(state, &payload, &done.0, &mut done.1));
                Ok(done.0)
            }
        }
    }

    fn read(&mut self, method: &str) -> std::result::Result<Receipt, Refusal> {
        let (contract, method, args) = (self.lottery, method.into(), Default::default());
        self.send(READER, Action::Read { contract, method, args, reader_key: Bytes::default() })
    }

    fn request(&self) -> Request {
        REQUESTS.require(&self.state, &0).expect("a request")
    }
}

#[test]
fn a_private_read_is_rejected_until_the_values_that_it_needs_are_revealed() -> Result<()> {
    let mut chain = Chain::new();
    let (contract, method, args) = (chain.lottery, "draw".into(), Default::default());
    chain.send(READER, Action::Call { contract, method, args })?;
    let values = vec![Integer(U256::from(9))];
    for (stage, expected) in [
        (Stage::Computing, Err(code::COMPUTING.into())),
        (Stage::Collecting, Err(code::AWAITING_SHARES.into())),
        (Stage::TooManyFaults, Err(code::TOO_MANY_FAULTS.into())),
        (Stage::Revealed, Ok(json!(9))),
    ] {
        let request = Request { stage, values: values.clone(), ..chain.request() };
        chain.write(|state| REQUESTS.set(state, &0, &request));
        let outcome = chain.read("drawn").map(|receipt| receipt.value.0);
        assert_eq!(outcome.map_err(|refusal| refusal.code), expected);
    }
    Ok(())
}

#[test]
fn others_may_close_a_private_request_only_once_it_has_expired() -> Result<()> {
    let mut chain = Chain::new();
    assert_eq!(chain.read("secret")?.requests, [0]);
    chain.send(VALIDATOR, Action::Preproc { request: 0, epoch: 0, reader_key: None })?;
    for (time, stage) in
        [(PRIVATE_LIFETIME - 1, Stage::Collecting), (PRIVATE_LIFETIME, Stage::Closed)]
    {
        chain.block.time = time;
        let receipt = chain.send(VALIDATOR, Action::Close { request: 0 })?;
        assert_eq!(
            (receipt.error.is_none(), chain.request().stage),
            (stage == Stage::Closed, stage)
        );
    }
    assert!(tables::USES.entries(&chain.state, &())?.is_empty(), "its value is let go");
    Ok(())
}
