//! The committee's system module: a request's way from its Preproc output to its result.

use fhenode_contracts::runtime::Execution;
use fhenode_contracts::runtime::tables::REQUESTS;
use fhenode_contracts::{Result, refuse, require};
use fhenode_tulva::{Opening, Outcome, Packed, Share};
use fhenode_types::state::{Fault, State};
use fhenode_types::{
    Address, Bytes, Hash, Request, Stage, code, decode_messages, message_count, sealing, seat_among,
};
use serde_json::Value;

use crate::execute::Executor;
use crate::tables::{EPOCH, SHARES, VERDICTS};

/// Seconds for which a private request takes shares.
pub const PRIVATE_LIFETIME: u64 = 60 * 60;

pub fn find(state: &dyn State, id: u64) -> Result<Request> {
    REQUESTS
        .get(state, &id)?
        .map_or_else(|| refuse(code::NOT_FOUND, format!("there is no request {id}")), Ok)
}

pub fn shares(state: &dyn State, request: &Request) -> std::result::Result<Vec<Bytes>, Fault> {
    request.answered.iter().map(|&seat| SHARES.require(state, &(request.id, seat))).collect()
}

pub fn seat_of(state: &dyn State, member: Address) -> Result<usize> {
    let epoch = EPOCH.require(state, &())?;
    seat_among(&epoch.seats, member).map_or_else(
        || refuse(code::NOT_ALLOWED, format!("{member} is not a member in epoch {}", epoch.number)),
        Ok,
    )
}

pub fn post_preproc(run: &mut Execution, id: u64, epoch: u64, blob: Option<Hash>) -> Result<()> {
    let request = find(&run.state, id)?;
    let due = request.stage == Stage::Computing && epoch == EPOCH.require(&run.state, &())?.number;
    require(
        due && blob.is_some(),
        code::CLOSED,
        format_args!("request {id} needs no Preproc output for epoch {epoch}"),
    )?;
    let expires = request.reader_key.is_some().then_some(run.scene.time + PRIVATE_LIFETIME);
    let ticket = Some(run.scene.transaction);
    run.save_request(Request {
        stage: Stage::Collecting,
        epoch,
        ticket,
        preproc: blob,
        expires,
        ..request
    });
    Ok(())
}

pub fn close(run: &mut Execution, id: u64, sender: Address) -> Result<()> {
    let request = find(&run.state, id)?;
    require(
        request.reader_key.is_some(),
        code::NOT_ALLOWED,
        "a public request cannot be withdrawn",
    )?;
    let expired = request.expires.is_some_and(|expires| run.scene.time >= expires);
    require(
        expired || sender == request.requester,
        code::NOT_ALLOWED,
        "only its reader may close a request before it expires",
    )?;
    // The last share often closes it just before its reader does.
    if request.stage == Stage::Closed {
        return Ok(());
    }
    Ok(run.settle_request(request)?)
}

pub fn calling_back(run: &Execution, id: u64) -> Result<Request> {
    let request = find(&run.state, id)?;
    require(
        request.stage == Stage::CallingBack,
        code::CLOSED,
        format_args!("request {id} has no callback to run"),
    )?;
    Ok(request)
}

pub fn abandon_callback(run: &mut Execution, id: u64) -> Result<Value> {
    run.end_callback(calling_back(run, id)?);
    Ok(Value::Null)
}

impl Executor<'_> {
    pub(crate) fn post_share(
        &self,
        run: &mut Execution,
        member: Address,
        id: u64,
        epoch: u64,
        share: &Bytes,
    ) -> Result<()> {
        let (genesis, seat, mut request) =
            (&self.rules.genesis, seat_of(&run.state, member)?, find(&run.state, id)?);
        require(
            !request.answered.contains(&seat),
            code::DUPLICATE,
            format_args!("seat {seat} has already answered request {id}"),
        )?;
        require(
            request.stage != Stage::Computing,
            code::NOT_READY,
            format_args!("request {id} takes no shares yet"),
        )?;
        let open = request.stage == Stage::Collecting && request.epoch == epoch;
        require(
            open,
            code::CLOSED,
            format_args!("request {id} takes no more shares of epoch {epoch}"),
        )?;
        let private = request.reader_key.is_some();
        let size = genesis.params.share_bytes() + if private { sealing::OVERHEAD } else { 0 };
        require(
            share.0.len() == size,
            code::MALFORMED,
            format_args!("a share for request {id} has {size} bytes"),
        )?;
        SHARES.set(&mut run.state, &(id, seat), share);
        request.answered.push(seat);

        // The ledger cannot see sealed shares agree, so only the last seat ends a private request.
        let everyone = request.answered.len() == genesis.seats.len();
        if private && everyone {
            return Ok(run.settle_request(request)?);
        }
        if !private && request.answered.len() >= genesis.quorum() {
            let shares =
                request.answered.iter().copied().zip(shares(&run.state, &request)?).collect();
            let (context, messages) =
                (request.context(genesis.chain_id), message_count(&request.handles));
            match self.combine(run, request.preproc, &context, messages, shares)? {
                Outcome::Agreed { messages, flagged } => {
                    let values = decode_messages(&request.handles, &messages);
                    return Ok(run.settle_request(Request { values, flagged, ..request })?);
                }
                Outcome::Waiting if !everyone => {}
                _ => request.stage = Stage::TooManyFaults,
            }
        }
        run.save_request(request);
        Ok(())
    }

    /// Combines seats' shares of the packed ciphertext in `blob`.
    pub(crate) fn combine(
        &self,
        run: &mut Execution,
        blob: Option<Hash>,
        context: &[u8],
        messages: usize,
        shares: Vec<(usize, Bytes)>,
    ) -> std::result::Result<Outcome, Fault> {
        let committee = self.rules.committee.as_ref();
        let (scheme, key) =
            committee.ok_or_else(|| Fault("this network has no committee".into()))?;
        let blob = blob.unwrap_or_default();
        let damaged = |cause| Fault(format!("blob {blob} or its shares: {cause}"));

        let parse = |(seat, share): (usize, Bytes)| {
            Share::from_bytes(scheme, share.0).map(|share| (seat, share))
        };
        let shares = shares
            .into_iter()
            .map(parse)
            .collect::<std::result::Result<Vec<_>, _>>()
            .map_err(damaged)?;
        let outcome = match (self.blobs.get(blob)?, self.stored) {
            (None, Some(stored)) => {
                self.taken_on_trust.update(|count| count + 1);
                VERDICTS.require(stored, &run.scene.transaction)?
            }
            (bytes, _) => {
                let packed =
                    Packed::from_bytes(scheme, bytes.unwrap_or_default()).map_err(damaged)?;
                Opening::new(scheme, key, &packed, context, messages)
                    .combine(&shares, self.rules.genesis.faults)
            }
        };
        VERDICTS.set(&mut run.state, &run.scene.transaction, &outcome);
        Ok(outcome)
    }
}
