//! JSON-RPC to the host chain, and what makes anvil answer as Hardhat's node does.

use std::time::Duration;

use alloy_primitives::{B256, Bytes, Log, U64};
use alloy_sol_types::SolCall;
use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::{ACL, CHAIN_ID, EXECUTOR};

/// For anvil to mine a transaction that it has accepted. One with a nonce gap never is.
const MINING: Duration = Duration::from_secs(5);

/// An Ethereum development chain.
pub struct Host {
    http: reqwest::Client,
    url: reqwest::Url,
    is_anvil: bool,
    /// Sends go on one at a time, in their order of arrival.
    sending: Mutex<()>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Entry {
    #[serde(flatten)]
    pub log: Log,
    pub transaction_hash: B256,
    pub block_number: U64,
}

impl Host {
    /// Connects, and checks that the chain is one that the Hardhat plugin takes for local.
    pub async fn connect(url: &str) -> Result<Self> {
        let parsed = reqwest::Url::parse(url).ok().filter(|url| url.scheme() == "http");
        let url =
            parsed.with_context(|| format!("`{url}` is not a URL like http://127.0.0.1:8546"))?;
        // Node closes idle connections after 5 s, which must not race with a request.
        let http = reqwest::Client::builder()
            .no_proxy()
            .pool_idle_timeout(Duration::from_secs(2))
            .build()?;
        let mut host = Self { http, url, is_anvil: false, sending: Mutex::default() };
        let chain = tokio::time::timeout(
            Duration::from_secs(10),
            host.ask::<U64>("eth_chainId", json!([])),
        )
        .await;
        let chain: u64 =
            chain.with_context(|| format!("the host at {} is silent", host.url))??.to();
        ensure!(
            chain == CHAIN_ID,
            "the host has chain id {chain}, and the Hardhat plugin needs {CHAIN_ID}"
        );
        host.is_anvil = host.ask::<Value>("anvil_nodeInfo", json!([])).await.is_ok();
        Ok(host)
    }

    /// Where it is.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// The host's whole reply.
    pub(crate) async fn forward(&self, request: &Value) -> Result<Value> {
        let reply =
            async { self.http.post(self.url.clone()).json(request).send().await?.json().await };
        reply.await.map_err(|cause| {
            anyhow!("no answer from the host at {}: {}", self.url, anyhow!(cause).root_cause())
        })
    }

    async fn ask<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T> {
        let mut reply = self
            .forward(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
            .await?;
        ensure!(
            reply.is_object() && reply["error"].is_null(),
            "the host refused {method}: {}",
            reply["error"]["message"]
        );
        serde_json::from_value(reply["result"].take())
            .with_context(|| format!("the host's answer to {method}"))
    }

    pub(crate) async fn head(&self) -> Result<u64> {
        Ok(self.ask::<U64>("eth_blockNumber", json!([])).await?.to())
    }

    /// The first block of the host's own, which on a fork is not the first of its chain.
    pub(crate) async fn first_block(&self) -> Result<u64> {
        let metadata: Value = self.ask("hardhat_metadata", json!([])).await?;
        Ok(metadata["forkedNetwork"]["forkBlockNumber"].as_u64().map_or(0, |block| block + 1))
    }

    pub(crate) async fn logs(&self, from: u64, to: u64) -> Result<Vec<Entry>> {
        if from > to {
            return Ok(Vec::new());
        }
        self.ask("eth_getLogs", json!([{"address": [EXECUTOR, ACL], "fromBlock": U64::from(from), "toBlock": U64::from(to)}])).await
    }

    /// Asks the access list a question.
    pub(crate) async fn allows<C: SolCall<Return = bool>>(&self, question: C) -> Result<bool> {
        let call = json!([{"to": ACL, "data": Bytes::from(question.abi_encode())}, "latest"]);
        C::abi_decode_returns(&self.ask::<Bytes>("eth_call", call).await?)
            .context("the host has no FHEVM access list")
    }

    /// Forwards a transaction. As with Hardhat's node, the reply follows its block and holds its revert.
    pub(crate) async fn send(&self, request: &Value) -> Result<Value> {
        let _turn = self.sending.lock().await;
        let reply = self.forward(request).await?;
        let hash = &reply["result"];
        if !self.is_anvil
            || hash.is_null()
            || !self.ask::<bool>("anvil_getAutomine", json!([])).await?
        {
            return Ok(reply);
        }
        let mined = async {
            loop {
                match self.ask::<Value>("eth_getTransactionReceipt", json!([hash])).await? {
                    Value::Null => tokio::time::sleep(Duration::from_millis(2)).await,
                    receipt => return anyhow::Ok(receipt["status"] == "0x0"),
                }
            }
        };
        if !tokio::time::timeout(MINING, mined).await.unwrap_or(Ok(false))? {
            return Ok(reply);
        }
        let trace: Value =
            self.ask("debug_traceTransaction", json!([hash, {"tracer": "callTracer"}])).await?;
        let cause = trace["revertReason"].as_str().or(trace["error"].as_str()).unwrap_or_default();
        let message =
            format!("Error: VM Exception while processing transaction: reverted: {cause}");
        let data = json!({"message": message, "txHash": hash, "data": trace["output"].as_str().unwrap_or("0x")});
        Ok(
            json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32603, "message": message, "data": data}}),
        )
    }
}
