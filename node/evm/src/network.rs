//! The bridge's own fhenode network, as a store of named values that computes and decrypts.

use std::collections::HashMap;

use anyhow::{Context, Result};
use fhenode_client::Client;
use fhenode_types::api::Deployed;
use fhenode_types::{Account, Args, Handle, Hash, U256, code, message_count};
use tokio::sync::Mutex;

use crate::mirror::{INPUTS_A_CALL, KIND};
use crate::{Definitions, Mirror, Program};

pub struct Network {
    client: Client,
    account: Account,
    mirror: Deployed,
    /// The mirror's names, each with its handle on this network. Its value may still be pending.
    kept: Mutex<HashMap<Handle, Handle>>,
}

impl Network {
    pub async fn open(client: Client, account: Account) -> Result<Self> {
        anyhow::ensure!(client.genesis().solidity, "the bridge needs a network of its own");
        let mirror = match client.contract(KIND).await {
            Err(refusal) if refusal.code == code::NOT_FOUND => {
                client.deploy(&account, KIND, Some(KIND), Args::new()).await?
            }
            found => found?,
        };
        let network = Self { client, account, mirror, kept: Mutex::default() };
        network.refresh(&mut *network.kept.lock().await).await?;
        Ok(network)
    }

    async fn refresh(&self, kept: &mut HashMap<Handle, Handle>) -> Result<()> {
        loop {
            let from = [("from".into(), kept.len().into())].into_iter().collect();
            let page: Vec<(Handle, Handle)> =
                serde_json::from_value(self.client.read(None, &self.mirror, "kept", from).await?)?;
            if page.is_empty() {
                return Ok(());
            }
            kept.extend(page);
        }
    }

    /// Encrypts, proves and stores inputs, as any client's are.
    pub async fn admit(&self, inputs: &[(Handle, U256)]) -> Result<()> {
        for some in inputs.chunks(INPUTS_A_CALL) {
            self.client.call(&self.account, &self.mirror, "admit", Mirror::inputs(some)).await?;
        }
        self.refresh(&mut *self.kept.lock().await).await
    }

    /// The programs that `targets` still need.
    pub async fn plan(
        &self,
        definitions: &Definitions,
        targets: &[Handle],
    ) -> Result<Vec<Program>> {
        let kept = self.kept.lock().await;
        definitions.programs(targets, &|name| kept.contains_key(name))
    }

    /// Hands `programs` to the coprocessor, and returns their transactions.
    pub async fn submit(&self, programs: &[Program]) -> Result<Vec<Hash>> {
        let mut transactions = Vec::new();
        for program in programs {
            transactions.push(
                self.client
                    .call(&self.account, &self.mirror, "run", program.args())
                    .await?
                    .transaction,
            );
        }
        self.refresh(&mut *self.kept.lock().await).await?;
        Ok(transactions)
    }

    pub async fn await_computed(&self, transaction: Hash) -> Result<()> {
        while self.client.graph(transaction, 60).await?.pending {}
        Ok(())
    }

    /// Has the committee decrypt kept values, with its shares sealed to the bridge.
    pub async fn decrypt(&self, names: &[Handle]) -> Result<Vec<U256>> {
        let (mut requests, kept) = (Vec::<Vec<Handle>>::new(), self.kept.lock().await);
        for name in names {
            let handle = *kept.get(name).context("a value was not kept")?;
            match requests.last_mut() {
                Some(last)
                    if message_count(last) + message_count(&[handle])
                        <= self.client.genesis().params.degree =>
                {
                    last.push(handle)
                }
                _ => requests.push(vec![handle]),
            }
        }
        drop(kept);
        let mut values = Vec::new();
        for handles in requests {
            values.extend(
                self.client.reveal(&self.account, handles).await?.into_iter().map(|value| value.0),
            );
        }
        Ok(values)
    }
}
