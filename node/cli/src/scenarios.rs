//! The commands that run steps on a network and report on each.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fhenode_client::Client;
use fhenode_devnet::dispatch::{self, Input};
use fhenode_devnet::process::Scratch;
use fhenode_devnet::scenario::{Act, Report, Runner, Scenario, Step, plain};
use fhenode_devnet::{Launch, Network, Shape, demo};
use serde_json::json;

use crate::Session;
use crate::flags::Founding;
use crate::output::Output;

/// Starts throwaway networks, which share a dealing wherever their committees allow.
struct Throwaway {
    scratch: Scratch,
    keys: Option<PathBuf>,
    started: usize,
}

impl Throwaway {
    fn new(keys: Option<PathBuf>) -> Result<Self> {
        Ok(Self { scratch: Scratch::new(&std::env::current_exe()?)?, keys, started: 0 })
    }

    async fn start(&mut self, shape: Shape, session: &Session) -> Result<Network> {
        let (params, members, _) = shape.resolve()?;
        let keys = self.keys.clone().or(Some(
            self.scratch.join(&format!("keys-{}-{members}-{}", params.threshold, params.degree)),
        ));
        self.started += 1;
        let folder = self.scratch.join(&format!("network-{}", self.started));
        Launch { shape, keys, ..session.launch(folder)? }.start().await
    }
}

fn show(out: &Output, index: usize, step: &Step, report: &Report) {
    let mut line = json!({"step": index, "seconds": (report.seconds * 1e3).round() / 1e3});
    let mut text = format!(
        "{} {:>5.1}s  {}",
        if report.missed.is_none() { "  ok" } else { "FAIL" },
        report.seconds,
        step.act
    );
    match &report.outcome {
        Ok(value) => {
            line["value"] = value.clone();
            if matches!(step.act, Act::Read { .. }) || value.is_number() {
                text += &format!(" -> {}", plain(value));
            }
        }
        Err(refusal) => {
            line["error"] = json!(refusal.code);
            text += &format!(" -> {}", refusal.code);
        }
    }
    if let Some(receipt) = &report.receipt {
        text += &format!("  [{} bootstraps]", receipt.bootstraps);
    }
    out.result(line, text);
    if let Some(expected) = &report.missed {
        let got = report.outcome.as_ref().map_or_else(ToString::to_string, plain);
        out.remark(format!("             step {index} expected {expected}, but got: {got}"));
    }
}

pub async fn run(
    session: &Session,
    files: &[PathBuf],
    node: Option<String>,
    founding: Founding,
) -> Result<()> {
    let (out, mut scenarios) = (&session.out, Vec::new());
    for file in files {
        let (scenario, name) = (Scenario::read(file)?, file.display());
        ensure!(
            node.is_none() || !scenario.controls_processes(),
            "{name} has committee or node steps, which cannot run with --node"
        );
        let shape = founding.shape().or(scenario.network);
        let resolved = shape.resolve().with_context(|| format!("the network of {name}"))?;
        scenarios.push((scenario, shape, resolved));
    }

    let mut throwaway = Throwaway::new(founding.keys)?;
    let (mut network, mut failed, mut total) = (None::<Network>, 0, 0);
    for (at, (scenario, shape, resolved)) in scenarios.iter().enumerate() {
        // The next file can stay on a network that has its shape and is still whole.
        let reusable = at > 0
            && scenarios[at - 1].2 == *resolved
            && scenarios[at - 1].1.epoch_blocks == shape.epoch_blocks
            && !scenarios[at - 1].0.controls_processes();
        if let Some(spent) = network.take_if(|_| !reusable) {
            spent.stop().await?;
        }
        let mut client = match (&node, &network) {
            (Some(url), _) => Client::connect(url).await?,
            (None, Some(running)) => running.client.clone(),
            (None, None) => network.insert(throwaway.start(*shape, session).await?).client.clone(),
        };
        ensure!(
            shape.admits(client.genesis()),
            "{} asks for another committee than the node has",
            files[at].display()
        );
        client.progress = out.progress();
        out.remark(&scenario.title);
        let mut runner = Runner::new(client);
        for (index, step) in scenario.steps.iter().enumerate() {
            let report = runner
                .step(step, network.as_mut())
                .await
                .with_context(|| format!("step {index} of {}", files[at].display()))?;
            show(out, index, step, &report);
            failed += usize::from(report.missed.is_some());
        }
        total += scenario.steps.len();
    }
    out.remark(format!("{} of {total} steps went as expected", total - failed));
    if failed > 0 { Err(crate::Reported.into()) } else { Ok(()) }
}

pub async fn demo(session: &Session, founding: Founding) -> Result<()> {
    let (out, started) = (&session.out, Instant::now());
    let mut throwaway = Throwaway::new(founding.keys.clone())?;
    let mut network = throwaway.start(founding.shape(), session).await?;
    let genesis = network.client.genesis();
    out.remark(format!(
        "Started a node, {} members and their spares in {:.0} s.\nThe dealer has exited, so no process holds the FHE secret key.\n\
         Each line is what its sender sees; \"public\" is what the node and everyone else sees.",
        genesis.seats.len(),
        started.elapsed().as_secs_f64()
    ));
    demo::run(&mut network, |scene| {
        if scene.index == 0 {
            out.remark(format!("\n{}", scene.title));
        }
        show(out, scene.index, scene.step, scene.report);
        scene.public.inspect(|public| out.remark(format!("               public: {public}")));
    })
    .await?;
    out.remark("\nA dispatch: generators' costs and the loads stay private, and only the operator learns the outputs");
    let grid = Input::parse(demo::GRID)?;
    let solved = dispatch::solve(&network.launch, &network.launch.url(), &grid, &[]).await?;
    ensure!(solved.x.is_some(), "the demo did not go as expected");
    crate::dispatch::show(out, &solved, Some(&grid))?;
    out.remark("public: the grid, sealed Paillier ciphertexts, and the number of iterations");
    out.remark(format!(
        "\nDone in {:.0} s. `fhenode dev` starts a network of your own.",
        started.elapsed().as_secs_f64()
    ));
    network.stop().await
}
