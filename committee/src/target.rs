//! The dispatch target: the only process that holds a problem's Paillier key.

use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fhenode_client::dispatch::{Settings, bad_input};
use fhenode_client::{Client, Result, compute};
use fhenode_pi::paillier::SecretKey;
use fhenode_pi::{Posting, Problem, Solution, Terms, run_target};
use fhenode_types::api::Deployed;
use fhenode_types::channel::Channel;
use fhenode_types::dispatch::{Run, Status};
use fhenode_types::{Account, Address, Hash, Refusal, code, encode};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tokio_util::io::SyncIoBridge;
use zeroize::Zeroizing;

use crate::Keystore;
use crate::progress::reporter;

const RETRY_DELAY: Duration = Duration::from_millis(250);

/// What came of a run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Dispatched {
    /// How it ended.
    pub status: Status,
    /// x*.
    pub x: Option<Vec<f64>>,
    /// The iterations that it took.
    pub iterations: u64,
    /// How long it took.
    pub seconds: f64,
    /// The bytes that were exchanged.
    pub bytes: u64,
}

/// A target's account, and its folder of keys.
pub struct Target {
    /// Its genesis should be pinned, as that names the cloud's key.
    pub client: Client,
    /// Who deploys.
    pub account: Account,
    /// One key for each problem.
    pub keys: Keystore,
}

fn key_file(problem: Hash) -> String {
    format!("{problem}.paillier")
}

impl Target {
    /// Makes and stores a key, and deploys the problem. `owners` are indices into `agents`.
    pub async fn post(
        &self,
        name: Option<&str>,
        (problem, terms, key_bits): (Problem, Terms, u32),
        agents: &[Address],
        owners: Vec<u16>,
    ) -> Result<Deployed> {
        (self.client.progress)("generating the Paillier key");
        let secret = compute(move || SecretKey::generate(key_bits)).await;
        let posting =
            encode(&Posting::new(problem, terms, owners, &secret.public).map_err(bad_input)?);
        self.keys.write(&key_file(Hash::of(&posting)), &*secret.to_bytes())?;
        self.client.post_problem(&self.account, name, agents, posting).await
    }

    /// Runs the protocol until it ends or the connection does, and returns the bytes exchanged.
    async fn converse(&self, contract: &Deployed, secret: Arc<SecretKey>) -> Result<u64> {
        let posting = self.client.tender(contract).await?.posting;
        let stream = SyncIoBridge::new(self.client.reach_cloud(contract.address).await?);
        let (client, account, address) =
            (self.client.clone(), self.account.clone(), contract.address);
        let converse = move || {
            let (mut channel, mut room) =
                (Channel::connect(stream, client.genesis(), address, &account)?, [0]);
            channel.read_exact(&mut room)?;
            if room == [0] {
                return Err(std::io::Error::other("the cloud is serving too many runs"));
            }
            // The chain says how it ended. The cloud hangs up once it has written that.
            if run_target(
                &mut channel,
                &posting,
                &secret,
                &mut reporter(posting.terms, client.progress),
            )
            .is_ok()
            {
                let _ = channel.read(&mut room);
            }
            Ok(channel.traffic)
        };
        compute(converse).await.map_err(|cause| Refusal::new(code::UNREACHABLE, cause))
    }

    /// Serves one of its own contracts until the run ends, and outlasts the node's absences.
    /// It gives up if agents are still missing after `patience`, which leaves the run open.
    pub async fn serve(&self, contract: &Deployed, patience: Duration) -> Result<Dispatched> {
        let problem = Settings::of(contract)?.problem;
        if contract.deployer != self.account.address() {
            return Err(Refusal::new(code::NOT_ALLOWED, "another account deployed this contract"));
        }
        // The file's name shows that this target made the posting.
        let secret: Zeroizing<Vec<u8>> = Zeroizing::new(self.keys.read(&key_file(problem))?);
        let secret = Arc::new(SecretKey::from_bytes(&secret).map_err(bad_input)?);
        let (client, started, mut bytes) = (&self.client, Instant::now(), 0);
        let mut step = async || {
            let (height, run) =
                (client.status().await?.height, client.run_of(contract.address).await?);
            match run.status {
                Status::Running => bytes += self.converse(contract, secret.clone()).await?,
                Status::Collecting => {
                    let (count, some) = (run.missing.len(), run.missing.iter().take(3).join(", "));
                    let line = format!("{count} of the agents have not submitted, such as {some}");
                    if started.elapsed() > patience {
                        return Err(Refusal::new(code::NOT_READY, line));
                    }
                    (client.progress)(&line);
                    client.status_after(height, 1).await?;
                }
                _ => return Ok(Some(run)),
            }
            Ok(None)
        };
        let Run { status, iterations, solution, cause, .. } = loop {
            match step().await {
                Ok(Some(run)) => break run,
                Ok(None) => {}
                Err(refusal)
                    if refusal.code == code::UNREACHABLE || refusal.code == code::CLOSED =>
                {
                    (client.progress)(&format!("trying again: {refusal}"));
                    tokio::time::sleep(RETRY_DELAY).await;
                }
                Err(refusal) => return Err(refusal),
            }
        };
        cause.map_or(Ok(()), |cause| Err(bad_input(cause)))?;
        let mut x = None;
        if let Some(hash) = solution {
            let solution: Solution =
                borsh::from_slice(&client.blob(hash).await?).map_err(bad_input)?;
            x = Some(solution.decrypt(&secret).map_err(bad_input)?);
        }
        Ok(Dispatched { status, x, iterations, seconds: started.elapsed().as_secs_f64(), bytes })
    }
}
