//! The command line. Progress goes to standard error, and results to standard output.

mod arguments;
mod committee;
mod dispatch;
mod everyday;
mod evm;
mod flags;
mod output;
mod processes;
mod scenarios;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use arguments::{Cli, Command};
use clap::{CommandFactory, Parser};
use fhenode_contracts::Registry;
use fhenode_devnet::{DataDir, Launch, process};
use output::Output;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

/// What every command is given.
struct Session {
    folder: DataDir,
    out: Output,
    registry: Registry,
}

impl Session {
    /// A network in `folder`, whose processes run this binary.
    fn launch(&self, folder: PathBuf) -> Result<Launch> {
        Ok(Launch {
            progress: self.out.progress(),
            ..Launch::new(std::env::current_exe()?, folder)
        })
    }
}

/// A failure that the command's own output has already shown.
#[derive(Debug, thiserror::Error)]
#[error("some steps failed")]
struct Reported;

/// Runs the whole command line, with the contracts of `registry`.
pub fn main_with(registry: Registry) -> ExitCode {
    let Cli { command, data_dir, json, supervised } = Cli::parse();
    if let Command::Sweep { folder } = &command {
        process::sweep(folder);
        return ExitCode::SUCCESS;
    }
    if supervised {
        std::thread::spawn(|| {
            process::await_parent();
            std::process::exit(0);
        });
    }
    start_logging(json, command.serves());

    let session =
        Session { folder: DataDir(data_dir), out: Output::new(json, supervised), registry };
    let run = || {
        let runtime = tokio::runtime::Runtime::new()?;
        let result = runtime.block_on(until_signal(&session, command));
        // Key generation may be in the middle of minutes of work.
        runtime.shutdown_background();
        result
    };
    run().unwrap_or_else(|error| {
        if !error.is::<Reported>() {
            session.out.failure(&error);
        }
        ExitCode::FAILURE
    })
}

fn start_logging(json: bool, serves: bool) {
    let default = if serves { "warn,fhenode=info" } else { "warn" };
    let filter = EnvFilter::try_from_env("FHENODE_LOG").unwrap_or_else(|_| default.into());
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(false);
    if json { logs.json().init() } else { logs.init() }
}

/// A signal drops the command, which ends its children and removes its throwaway files.
async fn until_signal(session: &Session, command: Command) -> Result<ExitCode> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let serves = command.serves();
    let status = tokio::select! {
        result = perform(session, command) => return result.map(|()| ExitCode::SUCCESS),
        _ = interrupt.recv() => 130,
        _ = terminate.recv() => 143,
    };
    session.out.clear();
    Ok(if serves { ExitCode::SUCCESS } else { status.into() })
}

async fn perform(session: &Session, command: Command) -> Result<()> {
    match command {
        Command::Demo { founding } => scenarios::demo(session, founding).await,
        Command::Run { files, node, founding } => {
            scenarios::run(session, &files, node, founding).await
        }
        Command::Dev { founding, serving } => processes::dev(session, founding, serving).await,
        Command::Genesis { founding, dispatch_only, solidity } => {
            processes::genesis(session, founding, dispatch_only, solidity).await
        }
        Command::Dispatch { role } => dispatch::perform(session, role).await,
        Command::Node { serving } => processes::node(session, serving).await,
        Command::Member { numbers, node, corrupt } => {
            processes::member(session, &numbers, &node, corrupt).await
        }
        Command::Deploy { kind, sender, name, args, node } => {
            everyday::deploy(session, &node, &sender, &kind, name, &args).await
        }
        Command::Call { target, sender, args, node } => {
            everyday::call(session, &node, &sender, &target, &args).await
        }
        Command::Read { target, sender, args, timeout, node } => {
            everyday::read(session, &node, sender, &target, &args, timeout).await
        }
        Command::Account { action } => everyday::account(session, action),
        Command::Status { node } => everyday::status(session, &node).await,
        Command::Committee { action, sender, node } => {
            committee::committee(session, &node, &sender, action).await
        }
        Command::Params { size } => committee::params(session, size.shape()),
        Command::Worker { nats, threads, no_preproc, node } => {
            processes::worker(session, &node, &nats, !no_preproc, threads).await
        }
        Command::Evm { host, port, founding } => evm::serve(session, host, port, founding).await,
        Command::Verify => processes::verify(session).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "fhenode", &mut script);
            output::print(String::from_utf8_lossy(&script));
            Ok(())
        }
        Command::Sweep { .. } => Ok(()),
    }
}
