//! The ledger as the HTTP API sees it.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use fhenode_contracts::Error;
use fhenode_contracts::runtime::tables::{NAMES, OPEN, REQUEST_COUNT};
use fhenode_contracts::runtime::{Execution, Instance, Scene};
use fhenode_server::{Node, Reply};
use fhenode_types::api::{AccountState, Answers, Deployed, Included, Status, Submission, Tasks};
use fhenode_types::state::State;
use fhenode_types::{
    Address, Args, Block, Envelope, Genesis, Hash, Interface, Receipt, Refusal, Stage, code,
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

impl Node for Ledger {
    fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    fn genesis(&self) -> &Genesis {
        &self.config.genesis
    }

    fn key_file(&self, name: &str) -> Reply<PathBuf> {
        let pinned = self.genesis().keys.get(name).map(|_| self.config.keys.join(name));
        found(pinned, format_args!("key file `{name:.80}`"))
    }

    fn blob_file(&self, hash: Hash) -> PathBuf {
        self.blobs.path(hash)
    }

    fn status(&self) -> Reply<Status> {
        self.view(|state| {
            Ok(Status {
                chain_id: self.genesis().chain_id,
                height: height(state)?,
                epoch: EPOCH.require(state, &())?,
                candidates: CANDIDATES.entries(state, &())?.into_keys().collect(),
                rotation: ROTATION.get(state, &())?,
                backlog: self.backlog.load(Ordering::Relaxed),
                requests: REQUEST_COUNT.get(state, &())?.unwrap_or(0),
                open_requests: OPEN.entries(state, &())?.into_keys().collect(),
            })
        })
    }

    fn account(&self, address: Address) -> Reply<AccountState> {
        Ok(AccountState { nonce: self.view(|state| nonce(state, address))? })
    }

    fn kinds(&self) -> Vec<Interface> {
        self.config.registry.interfaces()
    }

    fn contract(&self, name: &str) -> Reply<Deployed> {
        self.view(|state| {
            Ok(Instance::load(&self.config.registry, state, address_of(state, name)?)?.describe())
        })
    }

    /// Only a contract's own public requests, and any with a callback, can change what it answers.
    /// Waiting for others would let one long circuit hold up every read.
    fn settled(&self, contract: &str, before: u64) -> Reply<()> {
        self.view(|state| {
            let contract = address_of(state, contract)?;
            let mut earlier =
                open_requests(state)?.into_iter().take_while(|request| request.id < before);
            let obstacle = earlier.find(|request| {
                (request.callback || request.requester == contract)
                    && request.stage != Stage::TooManyFaults
            });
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
            match Execution::new(&self.config.registry, state, scene).read(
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
        self.admit(submission)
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
        Ok(self.view(|state| crate::tasks::tasks(state, self.genesis(), member))?)
    }

    fn upload_size(&self, envelope: &Envelope) -> Reply<usize> {
        self.expect_upload(envelope)
    }

    fn serve_target(&self, contract: Address, stream: std::net::TcpStream) {
        self.be_cloud(contract, stream);
    }
}
