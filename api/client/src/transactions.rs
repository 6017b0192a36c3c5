//! Signing and sending.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use fhenode_types::api::{Deployed, ENVELOPE_HEADER, Submission};
use fhenode_types::{
    Access, Account, Action, Address, Args, Bytes, Hash, Payload, Receipt, Refusal, code,
    input_binding,
};

use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::{Client, Result, compute};

/// How often a transaction is signed again when another process takes its nonce.
const NONCE_RACES: usize = 16;
/// A larger blob is uploaded as it is, not in base64.
const INLINE_BYTES: usize = 256 << 10;

/// One client's sends from one account go in turn, so that they do not race for its nonce.
#[derive(Default)]
pub struct Turns(Mutex<HashMap<Address, Arc<Mutex<()>>>>);

impl Turns {
    async fn take(&self, account: Address) -> OwnedMutexGuard<()> {
        let mut turns = self.0.lock().await;
        turns.retain(|_, turn| Arc::strong_count(turn) > 1);
        let turn = turns.entry(account).or_default().clone();
        drop(turns);
        turn.lock_owned().await
    }
}

/// The receipt, or the reason for which its transaction was reverted.
pub fn checked(receipt: Receipt) -> Result<Receipt> {
    receipt.error.clone().map_or(Ok(receipt), Err)
}

impl Client {
    /// Signs `action` with this nonce.
    pub fn sign(
        &self,
        account: &Account,
        nonce: u64,
        action: Action,
        blob: Option<Vec<u8>>,
    ) -> Submission {
        let (chain_id, sender) = (self.genesis.chain_id, account.address());
        let payload =
            Payload { chain_id, sender, nonce, blob: blob.as_deref().map(Hash::of), action };
        Submission { envelope: account.sign(&payload), blob: blob.map(Bytes) }
    }

    /// Sends a signed transaction once, and returns its receipt even if it was reverted.
    pub async fn submit(&self, submission: &Submission) -> Result<Receipt> {
        let outcome = match &submission.blob {
            Some(blob) if blob.0.len() > INLINE_BYTES => {
                let header = Bytes(serde_json::json!(submission.envelope).to_string().into_bytes());
                self.http
                    .upload(&["uploads"], (ENVELOPE_HEADER, header.into()), blob.0.clone())
                    .await
            }
            _ => self.http.post(&["transactions"], &[], submission).await,
        };
        outcome.map_err(|refusal| match refusal.code == code::UNREACHABLE {
            true => refusal.about(format_args!(
                "transaction {} may or may not be included",
                submission.envelope.id()
            )),
            false => refusal,
        })
    }

    /// Sends `action` with the account's next nonce, and waits while the node is busy.
    ///
    /// A reverted transaction is an error here.
    pub async fn send(
        &self,
        account: &Account,
        action: Action,
        blob: Option<Vec<u8>>,
    ) -> Result<Receipt> {
        let mut races = 0;
        loop {
            // For one attempt, as another send may be what makes room for this one.
            let turn = self.turns.take(account.address()).await;
            let submission = self.sign(
                account,
                self.nonce(account.address()).await?,
                action.clone(),
                blob.clone(),
            );
            let outcome = self.submit(&submission).await;
            drop(turn);
            match outcome {
                Err(refusal) if refusal.code == code::BAD_NONCE && races < NONCE_RACES => {
                    races += 1
                }
                Err(refusal) if refusal.code == code::BUSY => {
                    (self.progress)(&refusal.message);
                    tokio::time::sleep(Duration::from_secs(2)).await;
                }
                result => return checked(result?),
            }
        }
    }

    /// Deploys a contract, under a name that is unique on the chain if one is given.
    pub async fn deploy(
        &self,
        account: &Account,
        kind: &str,
        name: Option<&str>,
        args: Args,
    ) -> Result<Deployed> {
        self.create(
            account,
            Action::Deploy { kind: kind.into(), name: name.map(Into::into), args },
            None,
        )
        .await
    }

    pub(crate) async fn create(
        &self,
        account: &Account,
        deploy: Action,
        blob: Option<Vec<u8>>,
    ) -> Result<Deployed> {
        self.contract(self.send(account, deploy, blob).await?.value.0.as_str().unwrap_or_default())
            .await
    }

    /// Encrypts and proves the encrypted arguments, and returns the call with its blob.
    pub async fn prepare(
        &self,
        account: &Account,
        contract: &Deployed,
        method: &str,
        mut args: Args,
    ) -> Result<(Action, Option<Vec<u8>>)> {
        let inputs = contract.interface.method(method, &[Access::Call])?.take_inputs(&mut args)?;
        let mut blob = None;
        if !inputs.is_empty() {
            (self.progress)("encrypting and proving the inputs");
            let key = self.input_key().await?;
            let binding = input_binding(self.genesis.chain_id, account.address(), contract.address);
            let list = compute(move || key.encrypt(&inputs, &binding)).await;
            blob = Some(list.map_err(|cause| Refusal::new(code::BAD_INPUT, cause))?);
        }
        Ok((Action::Call { contract: contract.address, method: method.into(), args }, blob))
    }

    /// Calls a method. Give an encrypted argument as a plain integer, or as `{"handle": …}`.
    pub async fn call(
        &self,
        account: &Account,
        contract: &Deployed,
        method: &str,
        args: Args,
    ) -> Result<Receipt> {
        let (action, blob) = self.prepare(account, contract, method, args).await?;
        self.send(account, action, blob).await
    }
}
