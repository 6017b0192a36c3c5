//! The dispatch cloud: runs protocol π with a contract's target, and reports to the contract.
//!
//! Masks and halves live only in the thread that serves the connection. What reaches the chain is
//! sealed to the cloud's own key, except [x*].

use std::collections::HashMap;
use std::io::Write;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use fhenode_pi::{Error, Event, Method, Outcome, Posting, Start, run_cloud};
use fhenode_server::Node;
use fhenode_types::api::Deployed;
use fhenode_types::channel::Channel;
use fhenode_types::dispatch::{KIND, Run, Status, sealing_context};
use fhenode_types::state::Fault;
use fhenode_types::{Action, Address, Args, Bytes, Hash, encode, sealing};
use serde_json::{Value, json};

use crate::{Ledger, lock};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(3);
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);
/// Longer than the target's part of the largest iteration.
const TARGET_PATIENCE: Duration = Duration::from_secs(10 * 60);
const MAX_RUNS: usize = 8;
const MAX_RUNS_AN_ACCOUNT: usize = 2;

/// For each contract that is being served, its target and that one's connection.
type Served = HashMap<Address, (Address, Weak<TcpStream>)>;

#[derive(Default)]
pub struct Runs(Mutex<Served>);

impl Runs {
    /// Takes a place until `stream` is dropped. A target that returns displaces its old connection.
    fn enter(&self, contract: &Deployed, stream: &Arc<TcpStream>) -> bool {
        let mut served = lock(&self.0);
        if let Some(old) = served.remove(&contract.address).and_then(|run| run.1.upgrade()) {
            let _ = old.shutdown(Shutdown::Both);
        }
        served.retain(|_, run| run.1.strong_count() > 0);
        let own = served.values().filter(|run| run.0 == contract.deployer).count();
        let room = served.len() < MAX_RUNS && own < MAX_RUNS_AN_ACCOUNT;
        served
            .extend(room.then(|| (contract.address, (contract.deployer, Arc::downgrade(stream)))));
        room
    }
}

/// One contract, as the cloud sees it.
struct Cloud<'a> {
    ledger: &'a Ledger,
    contract: Deployed,
}

impl Ledger {
    pub(crate) fn be_cloud(&self, contract: Address, stream: TcpStream) {
        let serve = || {
            Cloud { ledger: self, contract: self.contract(&contract.to_string())? }.serve(stream)
        };
        if let Err(error) = serve() {
            tracing::info!(%contract, cause = format!("{error:#}"), "a dispatch target left");
            if let Ok(fault) = error.downcast::<Fault>() {
                self.stop(fault);
            }
        }
    }
}

impl Cloud<'_> {
    fn run(&self) -> Result<Run> {
        let run = self.ledger.read(&self.contract.address.to_string(), "status", &Args::new())?;
        match serde_json::from_value(run)? {
            run @ Run { status: Status::Running, .. } => Ok(run),
            _ => bail!("the run is not under way"),
        }
    }

    fn blob(&self, hash: Hash) -> Result<Vec<u8>> {
        self.ledger.blobs.get(hash)?.context("the run has moved on")
    }

    fn context(&self, sender: Address) -> Vec<u8> {
        sealing_context(self.ledger.genesis().chain_id, self.contract.address, sender)
    }

    fn unseal(&self, hash: Hash, sender: Address) -> Result<Option<Vec<u8>>> {
        let opened = self.ledger.config.cloud_key.open(&self.blob(hash)?, &self.context(sender));
        Ok(opened.map(|bytes| bytes.to_vec()))
    }

    /// Calls the contract. A `blob` comes with the name of its argument.
    fn report(&self, method: &str, args: Value, blob: Option<(&str, Vec<u8>)>) -> Result<()> {
        let (mut args, hash): (Args, _) =
            (serde_json::from_value(args)?, blob.as_ref().map(|blob| Hash::of(&blob.1)));
        args.extend(blob.as_ref().map(|(name, _)| (name.to_string(), json!(hash))));
        let call = Action::Call { contract: self.contract.address, method: method.into(), args };
        Ok(self.ledger.send_as_validator(call, hash, blob.map(|blob| Bytes(blob.1)))?)
    }

    fn start(&self, agents: &[Address]) -> Result<Start> {
        let (run, validator) = (self.run()?, self.ledger.genesis().validator);
        if let Some(hash) = run.checkpoint {
            let bytes = self.unseal(hash, validator)?.context("the checkpoint does not open")?;
            return Ok(Start::Checkpoint(borsh::from_slice(&bytes)?));
        }
        let open = |(agent, hash): (usize, Hash)| {
            let cause =
                "the submission is not sealed to the cloud for this contract and sender".into();
            Ok(self.unseal(hash, agents[agent])?.ok_or(Error::Agent { agent, cause })?)
        };
        Ok(Start::Submissions(
            run.submissions.into_iter().enumerate().map(open).collect::<Result<_>>()?,
        ))
    }

    fn observe(&self, event: Event) -> Result<()> {
        let Event::Checkpoint(checkpoint) = event else { return Ok(()) };
        // A cancelled run ends here.
        self.run()?;
        let genesis = self.ledger.genesis();
        let sealed = sealing::seal(
            &genesis.cloud_key,
            &encode(&checkpoint),
            &self.context(genesis.validator),
        )?;
        self.report(
            "checkpoint",
            json!({"iterations": checkpoint.iteration}),
            Some(("state", sealed)),
        )
    }

    fn solve(&self, channel: &mut Channel<&TcpStream>, agents: &[Address]) -> Result<()> {
        let start = self.start(agents)?;
        let posting =
            self.blob(serde_json::from_value(self.contract.settings.0["problem"].clone())?)?;
        let (posting, mut failure) = (Posting::from_bytes(&posting)?, None);
        let outcome = run_cloud(channel, &posting, start, CHECKPOINT_INTERVAL, &mut |event| {
            failure = self.observe(event).err();
            failure.as_ref().map_or(Ok(()), |_| Err(std::io::Error::other("stopped").into()))
        });
        let Outcome { iterations, solution } = failure.map_or(outcome.map_err(Into::into), Err)?;
        let tested = u8::from(posting.terms.method != Method::Gradient);
        let x = solution.map(|solution| ("x", encode(&solution)));
        self.report("finish", json!({"iterations": iterations, "tested": tested}), x)
    }

    fn serve(&self, stream: TcpStream) -> Result<()> {
        let (ledger, contract, stream) = (self.ledger, &self.contract, Arc::new(stream));
        anyhow::ensure!(contract.interface.kind == KIND, "it is not a dispatch contract");
        stream.set_read_timeout(Some(HANDSHAKE_PATIENCE))?;
        let key = &ledger.config.cloud_key;
        let mut channel =
            Channel::accept(&*stream, ledger.genesis(), contract.address, contract.deployer, key)?;
        stream.set_read_timeout(Some(TARGET_PATIENCE))?;
        stream.set_write_timeout(Some(TARGET_PATIENCE))?;
        let room = ledger.runs.enter(contract, &stream);
        channel.write_all(&[room.into()])?;
        channel.flush()?;
        anyhow::ensure!(room, "too many runs are under way");

        let agents: Vec<Address> = serde_json::from_value(contract.settings.0["agents"].clone())?;
        let Err(error) = self.solve(&mut channel, &agents) else { return Ok(()) };
        let cause = match error.downcast_ref() {
            Some(Error::Invalid(cause)) => cause.clone(),
            Some(Error::Agent { agent, cause }) => {
                format!("agent {}: {cause}", agents.get(*agent).context("there is no such agent")?)
            }
            _ => return Err(error),
        };
        self.report("fail", json!({"cause": format!("{cause:.1000}")}), None)
    }
}
