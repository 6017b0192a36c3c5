//! The demo: every built-in program, with what each party could see of it.

use anyhow::{Result, ensure};
use fhenode_types::{Action, Payload, Stage};

use crate::Network;
use crate::scenario::{Act, Report, Runner, Scenario, Step};

/// The MATPOWER case that the demo dispatches.
pub const GRID: &str = include_str!("demo.m");

/// One step of the demo.
pub struct Scene<'a> {
    /// The program that it belongs to.
    pub title: &'a str,
    /// Its index within that.
    pub index: usize,
    /// What was done.
    pub step: &'a Step,
    /// What came of it.
    pub report: &'a Report,
    /// What the chain shows everyone about it.
    pub public: Option<String>,
}

/// What the chain shows of a step, taken from the chain itself.
async fn public_view(
    network: &Network,
    step: &Step,
    report: &Report,
    requests_before: u64,
) -> Result<Option<String>> {
    let client = &network.client;
    if let Some(receipt) = &report.receipt {
        let Payload { action, blob, .. } = client
            .transaction(receipt.transaction)
            .await?
            .envelope
            .open(client.genesis().chain_id)?;
        let (Action::Call { args, .. }, Some(blob)) = (action, blob) else { return Ok(None) };
        let hidden: Vec<&str> = args
            .iter()
            .filter(|(_, value)| *value == "input")
            .map(|(name, _)| name.as_str())
            .collect();
        return Ok(Some(format!("{} only as proven ciphertext {blob:.8}", hidden.join(" and "))));
    }
    let made = client.status().await?.requests;
    if !matches!(step.act, Act::Read { .. }) || report.outcome.is_err() || made == 0 {
        return Ok(None);
    }
    let request = client.request(made - 1, None, 0).await?.request;
    Ok(Some(match request.stage {
        Stage::Closed if made > requests_before => {
            format!("shares from seats {:?}, sealed to the reader", request.answered)
        }
        _ => {
            format!("the result, combined on chain from the shares of seats {:?}", request.answered)
        }
    }))
}

/// Runs the demo on `network`, and fails if any result is not the expected one.
pub async fn run(network: &mut Network, mut show: impl FnMut(Scene)) -> Result<()> {
    let programs: Vec<Scenario> = serde_json::from_str(include_str!("demo.json"))?;
    let mut runner = Runner::new(network.client.clone());
    for Scenario { title, steps, .. } in &programs {
        for (index, step) in steps.iter().enumerate() {
            let requests_before = network.client.status().await?.requests;
            let report = runner.step(step, Some(network)).await?;
            let public = public_view(network, step, &report, requests_before).await?;
            show(Scene { title, index, step, report: &report, public });
            ensure!(report.missed.is_none(), "the demo did not go as expected");
        }
    }
    Ok(())
}
