//! Child processes that end with their parent, however it ends.
//!
//! A child's standard input is a pipe that only the parent holds, so it closes when the parent
//! dies, even by SIGKILL.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use fhenode_client::Progress;
use fhenode_types::Refusal;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

/// The flag that has a command watch its parent.
pub const SUPERVISED: &str = "supervised";
/// The hidden command that removes a folder once its parent has ended.
pub const SWEEP: &str = "sweep";

/// Blocks until the parent has ended.
pub fn await_parent() {
    let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
}

/// A supervised child. Dropping it kills it.
pub(crate) struct Process {
    pub child: Child,
    /// Held apart, since waiting for a child would otherwise close it.
    _lifeline: Option<ChildStdin>,
    output: Option<Lines<BufReader<ChildStdout>>>,
}

impl Process {
    pub fn command(program: &Path, subcommand: &str, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command.args([subcommand, &format!("--{SUPERVISED}"), "--data-dir"]).arg(folder);
        // In its own group, Ctrl-C reaches only the parent, which then ends it in good order.
        command.stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0).kill_on_drop(true);
        command
    }

    pub fn spawn(command: &mut Command) -> Result<Self> {
        let mut child = command.spawn().context("cannot start a child process")?;
        let output = child.stdout.take().map(|pipe| BufReader::new(pipe).lines());
        Ok(Self { _lifeline: child.stdin.take(), output, child })
    }

    /// Relays the child's progress, and returns its next other line, or its failure.
    pub async fn next_result(&mut self, progress: &Progress) -> Result<Option<Value>> {
        while let Some(line) = self.output.as_mut().context("no pipe")?.next_line().await? {
            let line: Value = serde_json::from_str(&line)?;
            match (line["progress"].as_str(), line["error"].as_str(), line["message"].as_str()) {
                (Some(step), ..) => progress(step),
                (_, Some(code), Some(message)) => return Err(Refusal::new(code, message).into()),
                _ => return Ok(Some(line)),
            }
        }
        Ok(None)
    }
}

/// A temporary folder that is removed even if this process is killed.
pub struct Scratch {
    folder: tempfile::TempDir,
    _sweeper: Process,
}

impl Scratch {
    /// Makes the folder, and starts `program` as its sweeper.
    pub fn new(program: &Path) -> Result<Self> {
        use std::os::unix::fs::PermissionsExt;
        let private = std::fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix("fhenode-")
            .permissions(private)
            .tempdir()
            .context("cannot make a temporary folder")?;
        let mut command = Command::new(program);
        command.args([OsStr::new(SWEEP), folder.path().as_os_str()]);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        Ok(Self { folder, _sweeper: Process::spawn(&mut command)? })
    }

    /// A path inside the folder.
    pub fn join(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

/// The sweeper's work. It removes nothing but a [`Scratch`] folder.
pub fn sweep(folder: &Path) {
    await_parent();
    let named =
        folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("fhenode-"));
    if named && folder.parent() == std::path::absolute(std::env::temp_dir()).ok().as_deref() {
        // The other children may still be writing for a moment.
        for _ in 0..5 {
            let _ = std::fs::remove_dir_all(folder);
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
    }
}
