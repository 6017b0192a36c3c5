//! The commands for choosing and changing the committee.

use anyhow::{Result, ensure};
use fhenode_devnet::Shape;
use fhenode_types::Action;
use serde_json::json;

use crate::Session;
use crate::arguments::CommitteeAction;
use crate::everyday::connect;
use crate::flags::Remote;

pub fn params(session: &Session, shape: Shape) -> Result<()> {
    let (params, members, faults) = shape.resolve()?;
    let (memory, disk) = params.preproc_key_bytes();
    let text = format!(
        "set          {}\ncommittee    {} of {members}, tolerating {faults} liars\nrequest      up to {} bits\n\
         share        {} bytes\nPreproc key  {:.1} GB in memory, {:.1} GB on disk",
        params.name,
        params.threshold,
        4 * params.degree,
        params.share_bytes(),
        memory as f64 / 1e9,
        disk as f64 / 1e9,
    );
    session.out.result(json!(params), text);
    Ok(())
}

pub async fn committee(
    session: &Session,
    node: &Remote,
    sender: &str,
    action: CommitteeAction,
) -> Result<()> {
    let change = match action {
        CommitteeAction::Candidate { number } => {
            let keys = session.folder.member(number);
            ensure!(!keys.0.exists(), "{} already exists", keys.0.display());
            let address = keys.create_account()?;
            session.out.result(json!({"address": address}), address);
            return Ok(());
        }
        CommitteeAction::Admit { candidate } => Some(Action::Admit { candidate }),
        CommitteeAction::Remove { candidate } => Some(Action::Remove { candidate }),
        CommitteeAction::Rotate => None,
    };
    let (sender, client) = (session.folder.wallet().get(sender)?, connect(session, node).await?);
    if let Some(action) = change {
        let receipt = client.send(&sender, action, None).await?;
        session.out.result(
            json!(receipt),
            format!("done in block {}; it counts from the next rotation", receipt.height),
        );
    } else {
        let epoch = client.rotate(&sender).await?;
        session.out.result(json!(epoch), format!("epoch {} is active", epoch.number));
    }
    Ok(())
}
