//! Reads and reveals, which wait for the coprocessor and the committee.

use std::time::{Duration, Instant};

use fhenode_tulva::{Opening, Outcome, Share};
use fhenode_types::api::{Answers, Deployed};
use fhenode_types::sealing::SealingKey;
use fhenode_types::{
    Access, Account, Action, Args, Handle, Integer, Refusal, Request, Stage, code, decode_messages,
    message_count,
};
use serde_json::Value;

use crate::{Client, Result, compute};

/// Seconds that one query waits at the node, which is how often progress is renewed.
const WAIT: u64 = 2;
/// Between tries of a private read that needs a public request's values.
const RETRY: Duration = Duration::from_millis(250);

/// Tells a wait that is getting somewhere from one that is stuck.
struct Watch<'a> {
    client: &'a Client,
    latest: Option<(Refusal, Instant)>,
}

impl Watch<'_> {
    /// Reports `obstacle`, and fails with it if waiting cannot help or has not helped for too long.
    fn observe(&mut self, obstacle: Refusal) -> Result<()> {
        let since = self
            .latest
            .take()
            .filter(|latest| latest.0 == obstacle)
            .map_or_else(Instant::now, |latest| latest.1);
        let stuck =
            obstacle.code == code::AWAITING_SHARES && since.elapsed() >= self.client.patience;
        if stuck || !obstacle.is_pending() {
            return Err(obstacle);
        }
        (self.client.progress)(&obstacle.message);
        self.latest = Some((obstacle, since));
        Ok(())
    }
}

impl Client {
    async fn patiently<T, F: Future<Output = Result<T>>>(
        &self,
        query: impl Fn() -> F,
    ) -> Result<T> {
        let mut watch = Watch { client: self, latest: None };
        loop {
            match query().await {
                Err(obstacle) => watch.observe(obstacle)?,
                answer => return answer,
            }
        }
    }

    /// Makes a read, after the callbacks of the requests made before it. A private one needs a `reader`.
    pub async fn read(
        &self,
        reader: Option<&Account>,
        contract: &Deployed,
        method: &str,
        args: Args,
    ) -> Result<Value> {
        let access =
            contract.interface.method(method, &[Access::PublicRead, Access::PrivateRead])?.access;
        let query = [("before", Some(self.status().await?.requests)), ("wait", Some(WAIT))];
        if access == Access::PublicRead {
            let path = ["contracts", &contract.address.to_string(), "reads", method];
            return self.patiently(|| self.http.post(&path, &query, &args)).await;
        }
        let reader = reader.ok_or_else(|| {
            Refusal::new(
                code::NOT_ALLOWED,
                format!("`{method}` is private, so an account must sign for it"),
            )
        })?;
        self.patiently(|| self.http.get::<bool>(&["settled"], &query)).await?;

        let key = SealingKey::generate();
        let action = Action::Read {
            contract: contract.address,
            method: method.into(),
            args,
            reader_key: key.public(),
        };
        let attempt = async || {
            let outcome = self.send(reader, action.clone(), None).await;
            if outcome.as_ref().is_err_and(Refusal::is_pending) {
                tokio::time::sleep(RETRY).await;
            }
            outcome
        };
        let receipt = self.patiently(attempt).await?;
        match receipt.requests.last() {
            Some(&request) => Ok(self.collect(reader, request, &key).await?[0].into()),
            None => Ok(receipt.value.0),
        }
    }

    /// Decrypts, for `reader` alone, handles that it has grants on.
    pub async fn reveal(&self, reader: &Account, handles: Vec<Handle>) -> Result<Vec<Integer>> {
        let key = SealingKey::generate();
        let receipt = self
            .send(reader, Action::Reveal { handles, reader_key: Some(key.public()) }, None)
            .await?;
        self.collect(reader, receipt.requests[0], &key).await
    }

    /// Waits for a private request's values, and then closes it whatever came of it.
    pub async fn collect(
        &self,
        reader: &Account,
        id: u64,
        key: &SealingKey,
    ) -> Result<Vec<Integer>> {
        let mut watch = Watch { client: self, latest: None };
        let mut answers = self.request(id, None, 0).await?;
        let result = loop {
            let request = &answers.request;
            let everyone = request.answered.len() == self.genesis.seats.len();
            let stage = match self.combine(&answers, key).await? {
                Outcome::Agreed { messages, flagged } => {
                    if !flagged.is_empty() {
                        (self.progress)(&format!(
                            "the shares of seats {flagged:?} disagree with the rest"
                        ));
                    }
                    break Ok(decode_messages(&request.handles, &messages));
                }
                Outcome::Waiting if !everyone => request.stage,
                _ => Stage::TooManyFaults,
            };
            if let Err(obstacle) =
                watch.observe(Request { stage, ..request.clone() }.obstacle(&self.genesis))
            {
                break Err(obstacle);
            }
            answers = self.request(id, Some(request.updated), WAIT).await?;
        };
        if answers.request.stage != Stage::Closed {
            // The last share may close it first, and failing that it expires.
            let _ = self.send(reader, Action::Close { request: id }, None).await;
        }
        result
    }

    /// Opens the shares sealed to `key`, and combines them. One that does not open counts as a lie.
    pub async fn combine(
        &self,
        Answers { request, shares }: &Answers,
        key: &SealingKey,
    ) -> Result<Outcome> {
        let Some(preproc) = request.preproc.filter(|_| shares.len() >= self.genesis.quorum())
        else {
            return Ok(Outcome::Waiting);
        };
        let (committee, packed) = (self.committee().await?, self.packed(preproc).await?);
        let context = request.context(self.genesis.chain_id);
        let open = |sealed: &[u8]| {
            let bytes = key
                .open(sealed, &context)
                .map_or_else(|| vec![0; self.genesis.params.share_bytes()], |bytes| bytes.to_vec());
            Share::from_bytes(&committee.scheme, bytes)
                .map_err(|cause| Refusal::new(code::NODE_FAULT, cause))
        };
        let shares =
            request.answered.iter().zip(shares).map(|(&seat, sealed)| Ok((seat, open(&sealed.0)?)));
        let shares = shares.collect::<Result<Vec<_>>>()?;
        let (messages, faults) = (message_count(&request.handles), self.genesis.faults);
        Ok(compute(move || {
            Opening::new(&committee.scheme, &committee.key, &packed, &context, messages)
                .combine(&shares, faults)
        })
        .await)
    }
}
