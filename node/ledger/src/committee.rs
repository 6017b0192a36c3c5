//! The committee's system module: a request's way from its Preproc output to its result.

use fhenode_contracts::runtime::Execution;
use fhenode_contracts::runtime::tables::REQUESTS;
use fhenode_contracts::{Result, refuse, require};
use fhenode_tulva::{Opening, Outcome, Packed, Share};
use fhenode_types::state::{Fault, State};
use fhenode_types::{
    Action, Address, Bytes, Hash, Payload, Request, Stage, code, decode_messages, message_count,
    sealing,
};
use serde_json::Value;

use crate::Ledger;
use crate::tables::{EPOCH, SHARES};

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

fn seat_of(state: &dyn State, member: Address) -> Result<usize> {
    let epoch = EPOCH.require(state, &())?;
    let seat = epoch.seats.iter().position(|&holder| holder == member);
    seat.map_or_else(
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
    require(
        request.stage != Stage::Closed,
        code::CLOSED,
        format_args!("request {id} is already closed"),
    )?;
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

impl Ledger {
    /// Refuses a member's or the validator's action from anyone else.
    pub(crate) fn check_role(&self, state: &dyn State, payload: &Payload) -> Result<()> {
        match payload.action {
            Action::Share { .. } => seat_of(state, payload.sender).map(drop),
            Action::Preproc { .. } | Action::Callback { .. } => require(
                payload.sender == self.config.genesis.validator,
                code::NOT_ALLOWED,
                "only the validator sends system transactions",
            ),
            _ => Ok(()),
        }
    }

    pub(crate) fn post_share(
        &self,
        run: &mut Execution,
        member: Address,
        id: u64,
        epoch: u64,
        share: &Bytes,
    ) -> Result<()> {
        let (genesis, seat, mut request) =
            (&self.config.genesis, seat_of(&run.state, member)?, find(&run.state, id)?);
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
            match self.combine(&run.state, &request)? {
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

    fn combine(&self, state: &dyn State, request: &Request) -> std::result::Result<Outcome, Fault> {
        let (scheme, genesis) = (&self.config.scheme, &self.config.genesis);
        let damaged = |cause| Fault(format!("request {}: {cause}", request.id));
        let blob = self.blobs.get(request.preproc.unwrap_or_default())?.unwrap_or_default();
        let packed = Packed::from_bytes(scheme, blob).map_err(damaged)?;
        let parse = |(&seat, share): (&usize, Bytes)| {
            Ok((seat, Share::from_bytes(scheme, share.0).map_err(damaged)?))
        };
        let shares = request
            .answered
            .iter()
            .zip(shares(state, request)?)
            .map(parse)
            .collect::<std::result::Result<Vec<_>, Fault>>()?;
        let (context, messages) =
            (request.context(genesis.chain_id), message_count(&request.handles));
        Ok(Opening::new(scheme, &self.config.committee_key, &packed, &context, messages)
            .combine(&shares, genesis.faults))
    }
}
