//! Taking a scenario's steps.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Context, Result};
use fhenode_client::{Client, addresses_in};
use fhenode_types::api::Deployed;
use fhenode_types::{Account, Address, Args, Param, Receipt, Refusal, code};
use serde_json::{Value, json};

use super::{Act, Order, Step, expect};
use crate::{Network, Role};

/// What came of a step.
pub struct Report {
    /// How long it took.
    pub seconds: f64,
    /// Its value, or why it was refused.
    pub outcome: Result<Value, Refusal>,
    /// A call's receipt.
    pub receipt: Option<Receipt>,
    /// What was expected instead, if the step failed.
    pub missed: Option<String>,
}

/// The names of one run. Its accounts are new and its contracts unnamed on the chain, so runs on
/// one network never meet.
pub struct Runner {
    client: Client,
    accounts: HashMap<String, Account>,
    contracts: HashMap<String, Deployed>,
}

impl Runner {
    /// A run through `client`.
    pub fn new(client: Client) -> Self {
        Self { client, accounts: HashMap::new(), contracts: HashMap::new() }
    }

    /// The account `name`, which comes into being when first named.
    ///
    /// A new name that differs from an old one only in case or punctuation is taken for a slip.
    fn account(&mut self, name: &str) -> Result<Account, Refusal> {
        let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        if let Some(twin) =
            self.accounts.keys().find(|other| *other != name && letters(other) == letters(name))
        {
            let message = format!(
                "`{name}` and `{twin}` would be different accounts; spell them alike, or further apart"
            );
            return Err(Refusal::new(code::MALFORMED, message));
        }
        Ok(self.accounts.entry(name.into()).or_insert_with(Account::generate).clone())
    }

    fn known(&self, name: &str) -> Option<Address> {
        let contract = self.contracts.get(name).map(|contract| contract.address);
        contract.or(self.accounts.get(name).map(Account::address)).or(name.parse().ok())
    }

    /// This run's contract, or else the chain's.
    async fn contract(&self, name: &str) -> Result<Deployed, Refusal> {
        match self.contracts.get(name) {
            Some(contract) => Ok(contract.clone()),
            None => self.client.contract(name).await,
        }
    }

    async fn resolve(&mut self, params: &[Param], args: &Args) -> Result<Args, Refusal> {
        let mut args = args.clone();
        for name in addresses_in(params, &mut args) {
            let address = match self.known(name) {
                Some(address) => address,
                None => match self.contract(name).await {
                    Ok(contract) => contract.address,
                    Err(_) => self.account(name)?.address(),
                },
            };
            *name = address.to_string();
        }
        Ok(args)
    }

    async fn target(
        &mut self,
        contract: &str,
        method: &str,
        args: &Args,
    ) -> Result<(Deployed, Args), Refusal> {
        let contract = self.contract(contract).await?;
        let args = self.resolve(contract.interface.params(method), args).await?;
        Ok((contract, args))
    }

    async fn transact(
        &mut self,
        act: &Act,
        receipt: &mut Option<Receipt>,
    ) -> Result<Value, Refusal> {
        match act {
            Act::Deploy { name, .. } if self.contracts.contains_key(name) => {
                Err(Refusal::new(code::DUPLICATE, format!("a contract is already named `{name}`")))
            }
            Act::Deploy { sender, kind, name, args } => {
                let args = self.resolve(&self.client.settings_of(kind).await?, args).await?;
                let sender = self.account(sender)?;
                let contract = self.client.deploy(&sender, kind, None, args).await?;
                Ok(json!(self.contracts.entry(name.clone()).or_insert(contract).address))
            }
            Act::Call { sender, contract, method, args } => {
                let (sender, (contract, args)) =
                    (self.account(sender)?, self.target(contract, method, args).await?);
                Ok(receipt
                    .insert(self.client.call(&sender, &contract, method, args).await?)
                    .value
                    .0
                    .clone())
            }
            Act::Read { sender, contract, method, args } => {
                let sender = sender.as_ref().map(|sender| self.account(sender)).transpose()?;
                let (contract, args) = self.target(contract, method, args).await?;
                self.client.read(sender.as_ref(), &contract, method, args).await
            }
            Act::Committee { .. } | Act::Rotate | Act::Crash => Ok(Value::Null),
        }
    }

    /// Takes one step. Committee and node steps need the `network` that this process started.
    pub async fn step(&mut self, step: &Step, network: Option<&mut Network>) -> Result<Report> {
        let started = Instant::now();
        let network = network.context("committee and node steps need a network of the run's own");
        match &step.act {
            Act::Committee { order: Order::Stop, seats } => {
                network?.cast_seats(seats, Role::Offline).await?
            }
            Act::Committee { order: Order::Corrupt, seats } => {
                network?.cast_seats(seats, Role::Corrupt).await?
            }
            Act::Committee { order: Order::Start, seats } => {
                let network = network?;
                network.cast_seats(seats, Role::Honest).await?;
                network.await_answers(seats).await?;
            }
            Act::Rotate => network?.rotate().await?,
            Act::Crash => network?.crash_node().await?,
            _ => {}
        }
        let mut receipt = None;
        let outcome = self.transact(&step.act, &mut receipt).await;
        let missed = match (&outcome, &step.expect, &step.expect_error) {
            (Err(refusal), _, Some(code)) if refusal.code == *code => None,
            (_, _, Some(code)) => Some(format!("the error {code}")),
            (Ok(value), Some(expected), _)
                if expect::matches(expected, value, &|name| self.known(name)) =>
            {
                None
            }
            (_, Some(expected), _) => Some(expected.to_string()),
            (outcome, None, None) => outcome.is_err().then(|| "success".into()),
        };
        Ok(Report { seconds: started.elapsed().as_secs_f64(), outcome, receipt, missed })
    }
}
