//! Private dispatch: posting a problem, submitting to it, and following its run.

use std::sync::Arc;

use fhenode_pi::paillier::PublicKey;
use fhenode_pi::{Entry, Posting};
use fhenode_types::api::Deployed;
use fhenode_types::dispatch::{KIND, Run, UPGRADE, sealing_context};
use fhenode_types::{Account, Action, Address, Args, Hash, Refusal, code, sealing};
use serde::Deserialize;
use serde_json::json;

use crate::{Client, Result, compute};

/// What a dispatch contract was deployed with.
#[derive(Deserialize)]
pub struct Settings {
    /// The blob that holds the posting.
    pub problem: Hash,
    /// Who submits.
    pub agents: Vec<Address>,
}

impl Settings {
    /// Those of `contract`.
    pub fn of(contract: &Deployed) -> Result<Self> {
        let settings = Self::deserialize(&contract.settings.0)
            .ok()
            .filter(|_| contract.interface.kind == KIND);
        settings
            .ok_or_else(|| bad_input(format!("{} is not a dispatch contract", contract.address)))
    }
}

/// A refusal for a problem or an entry that cannot be used.
pub fn bad_input(cause: impl ToString) -> Refusal {
    Refusal::new(code::BAD_INPUT, cause)
}

/// A contract that is taking submissions. Agents in one process can share it.
#[derive(Clone)]
pub struct Tender {
    contract: Address,
    agents: Vec<Address>,
    /// The public problem. An agent should check that it is the one expected.
    pub posting: Arc<Posting>,
    key: Arc<PublicKey>,
}

impl Client {
    /// Deploys a dispatch contract for the encoded `posting`.
    pub async fn post_problem(
        &self,
        target: &Account,
        name: Option<&str>,
        agents: &[Address],
        posting: Vec<u8>,
    ) -> Result<Deployed> {
        let args = Args::from_iter([
            ("problem".into(), json!(Hash::of(&posting))),
            ("agents".into(), json!(agents)),
        ]);
        let deploy = Action::Deploy { kind: KIND.into(), name: name.map(Into::into), args };
        self.create(target, deploy, Some(posting)).await
    }

    /// How far a dispatch has come.
    pub async fn run_of(&self, contract: Address) -> Result<Run> {
        let path = ["contracts", &contract.to_string(), "reads", "status"];
        // No reveal can change the answer, so none is waited for.
        self.http.post(&path, &[("before", Some(0))], &Args::new()).await
    }

    /// Downloads a contract's public problem.
    pub async fn tender(&self, contract: &Deployed) -> Result<Tender> {
        let Settings { problem, agents } = Settings::of(contract)?;
        if self.run_of(contract.address).await?.status.is_final() {
            return Err(Refusal::new(code::CLOSED, "the run has ended"));
        }
        let posting = Posting::from_bytes(&self.blob(problem).await?).map_err(bad_input)?;
        let key = Arc::new(posting.key().map_err(bad_input)?);
        Ok(Tender { contract: contract.address, agents, posting: Arc::new(posting), key })
    }

    /// Encrypts the entries that `agent` owns, seals them to the cloud, and submits them.
    /// Returns the size of the submission.
    pub async fn submit_entries(
        &self,
        agent: &Account,
        tender: &Tender,
        value: impl Fn(Entry) -> Option<f64> + Send + 'static,
    ) -> Result<usize> {
        let (Tender { contract, agents, posting, key }, sender) = (tender.clone(), agent.address());
        let index = agents.iter().position(|&listed| listed == sender).ok_or_else(|| {
            Refusal::new(code::NOT_ALLOWED, format!("{sender} is not one of this problem's agents"))
        })?;
        let entries = compute(move || posting.encrypt_entries(&key, index, value))
            .await
            .map_err(bad_input)?;
        let context = sealing_context(self.genesis.chain_id, contract, sender);
        let sealed = sealing::seal(&self.genesis.cloud_key, &entries, &context)?;
        let (size, args) =
            (sealed.len(), Args::from_iter([("entries".into(), json!(Hash::of(&sealed)))]));
        self.send(agent, Action::Call { contract, method: "submit".into(), args }, Some(sealed))
            .await?;
        Ok(size)
    }

    /// A connection to the cloud, on which a target begins its channel.
    pub async fn reach_cloud(&self, contract: Address) -> Result<reqwest::Upgraded> {
        self.http.upgrade(&["contracts", &contract.to_string(), "channel"], UPGRADE).await
    }
}
