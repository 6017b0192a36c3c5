//! The ledger as the HTTP API sees it.

use std::path::PathBuf;

use fhenode_contracts::Error;
use fhenode_contracts::runtime::tables::{NAMES, REQUEST_COUNT};
use fhenode_contracts::runtime::{Execution, Instance, Scene};
use fhenode_server::{Node, Paging, Reply};
use fhenode_types::api::{
    AccountState, Answers, Deployed, Graph, Included, Page, Status, Submission, Tasks,
};
use fhenode_types::state::State;
use fhenode_types::{
    Address, Args, Block, Envelope, Epoch, Genesis, Hash, Interface, Receipt, Refusal, Request,
    Stage, code,
};
use serde_json::Value;
use tokio::sync::{oneshot, watch};

use crate::tables::*;
use crate::{Ledger, committee, now};

fn found<T>(value: Option<T>, what: std::fmt::Arguments) -> Reply<T> {
    value.ok_or_else(|| Refusal::new(code::NOT_FOUND, format!("there is no {what}")))
}

fn address_of(state: &dyn State, contract: &str) -> Reply<Address> {
    contract.parse().or_else(|_| {
        found(NAMES.get(state, &contract.into())?, format_args!("contract named `{contract:.80}`"))
    })
}

impl Ledger {
    fn describe(&self, state: &dyn State, contract: Address) -> Reply<Deployed> {
        Ok(Instance::load(&self.rules.registry, state, contract)?.describe())
    }
}

impl Node for Ledger {
    fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    fn genesis(&self) -> &Genesis {
        &self.rules.genesis
    }

    fn key_file(&self, name: &str) -> Reply<PathBuf> {
        let pinned = self.genesis().keys.get(name).map(|_| self.config.keys.join(name));
        found(pinned, format_args!("key file `{name:.80}`"))
    }

    fn blob_file(&self, hash: Hash) -> PathBuf {
        self.blobs.path(hash)
    }

    fn status(&self) -> Reply<Status> {
        self.view_load(|state, load| {
            Ok(Status {
                chain_id: self.genesis().chain_id,
                height: height(state)?,
                epoch: EPOCH.require(state, &())?,
                candidates: CANDIDATES.entries(state, &())?.into_keys().collect(),
                rotation: ROTATION.get(state, &())?,
                backlog: load.backlog(),
                coprocessor: self.metrics.coprocessor(),
                requests: REQUEST_COUNT.get(state, &())?.unwrap_or(0),
                open_requests: load.requests.keys().copied().collect(),
            })
        })
    }

    fn metrics(&self) -> Reply<String> {
        Ok(self.metrics.text(&self.status()?, self.door.waiting()))
    }

    fn blocks(&self, paging: Paging) -> Reply<Page<Block>> {
        self.view(|state| {
            paging.cut(1..height(state)? + 1, |height| Ok(BLOCKS.require(state, &height)?))
        })
    }

    fn requests(&self, paging: Paging) -> Reply<Page<Request>> {
        self.view(|state| {
            let count = REQUEST_COUNT.get(state, &())?.unwrap_or(0);
            paging.cut(0..count, |id| Ok(committee::find(state, id)?))
        })
    }

    fn epochs(&self, paging: Paging) -> Reply<Page<Epoch>> {
        self.view(|state| {
            let count = EPOCH.require(state, &())?.number + 1;
            paging.cut(0..count, |number| Ok(EPOCHS.require(state, &number)?))
        })
    }

    fn contracts(&self, paging: Paging) -> Reply<Page<Deployed>> {
        self.view(|state| {
            paging.cut(0..DEPLOYED_COUNT.get(state, &())?.unwrap_or(0), |number| {
                self.describe(state, DEPLOYED.require(state, &number)?)
            })
        })
    }

    fn graph(&self, id: Hash, paging: Paging) -> Reply<Graph> {
        let receipt = self.transaction(id)?.receipt;
        self.view_load(|state, load| crate::graph::graph(state, load, &receipt, paging))
    }

    fn account(&self, address: Address) -> Reply<AccountState> {
        Ok(AccountState { nonce: self.view(|state| nonce(state, address))? })
    }

    fn kinds(&self) -> Vec<Interface> {
        self.rules.registry.interfaces()
    }

    fn contract(&self, name: &str) -> Reply<Deployed> {
        self.view(|state| self.describe(state, address_of(state, name)?))
    }

    /// Only a callback changes what a contract answers. A read that needs another request's values
    /// waits for that one by itself, so one sender's backlog does not hold up every read.
    fn settled(&self, before: u64) -> Reply<()> {
        self.view_load(|_, load| {
            let mut earlier = load.requests.values().take_while(|request| request.id < before);
            let obstacle =
                earlier.find(|request| request.callback && request.stage != Stage::TooManyFaults);
            obstacle.map_or(Ok(()), |request| Err(request.obstacle(self.genesis())))
        })
    }

    fn read(&self, contract: &str, method: &str, args: &Args) -> Reply<Value> {
        self.view(|state| {
            let scene = Scene {
                chain_id: self.genesis().chain_id,
                height: height(state)?,
                time: now(),
                ..Scene::default()
            };
            match Execution::new(&self.rules.registry, state, scene).read(
                None,
                address_of(state, contract)?,
                method,
                args,
            ) {
                Err(Error::Waiting(id)) => {
                    Err(committee::find(state, id)?.obstacle(self.genesis()))
                }
                result => Ok(result?),
            }
        })
    }

    fn submit(&self, submission: Submission) -> Reply<oneshot::Receiver<Reply<Receipt>>> {
        self.admit(submission).inspect_err(|_| self.metrics.count("rejected"))
    }

    fn transaction(&self, id: Hash) -> Reply<Included> {
        self.view(|state| {
            let receipt = found(RECEIPTS.get(state, &id)?, format_args!("transaction {id}"))?;
            Ok(Included { envelope: ENVELOPES.require(state, &id)?, receipt })
        })
    }

    fn block(&self, height: u64) -> Reply<Block> {
        found(self.view(|state| BLOCKS.get(state, &height))?, format_args!("block {height}"))
    }

    fn request(&self, id: u64) -> Reply<Answers> {
        self.view(|state| {
            let request = committee::find(state, id)?;
            Ok(Answers { shares: committee::shares(state, &request)?, request })
        })
    }

    fn tasks(&self, member: Address) -> Reply<Tasks> {
        Ok(self.view_load(|state, load| crate::tasks::tasks(state, load, self.genesis(), member))?)
    }

    fn upload_size(&self, envelope: &Envelope) -> Reply<usize> {
        self.expect_upload(envelope)
    }

    fn serve_target(&self, contract: Address, stream: std::net::TcpStream) {
        self.be_cloud(contract, stream);
    }
}
