//! The groups of flags that several commands share.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use fhenode_devnet::node::Settings;
use fhenode_devnet::{DataDir, Shape};

const DEFAULT_PORT: u16 = 7545;

#[derive(Args, Clone)]
pub struct Size {
    /// Shares needed to decrypt [default: 4]
    #[arg(long)]
    threshold: Option<usize>,
    /// Seats on the committee [default: 8]
    #[arg(long)]
    members: Option<usize>,
    /// Lying members to tolerate [default: 2 where they fit]
    #[arg(long)]
    faults: Option<usize>,
    /// The degree of Tulva's ring; 2048 allows requests eight times as large [default: 256]
    #[arg(long, value_name = "DEGREE")]
    ring: Option<usize>,
}

impl Size {
    pub fn shape(&self) -> Shape {
        let Self { threshold, members, faults, ring } = *self;
        Shape { threshold, members, faults, ring, ..Shape::default() }
    }
}

#[derive(Args, Clone)]
pub struct Founding {
    #[command(flatten)]
    size: Size,
    /// Begin a rotation this many blocks into each epoch [default: only when the administrator calls]
    #[arg(long, value_name = "BLOCKS")]
    epoch_blocks: Option<u64>,
    /// Reuse the dealing in this folder, or make it there. It holds every share, so use it for throwaway networks only
    #[arg(long, value_name = "DIR")]
    pub keys: Option<PathBuf>,
}

impl Founding {
    pub fn shape(&self) -> Shape {
        Shape { epoch_blocks: self.epoch_blocks, ..self.size.shape() }
    }
}

#[derive(Args)]
pub struct Serving {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: IpAddr,
    /// The port to listen on; 0 picks one
    #[arg(long, default_value_t = DEFAULT_PORT)]
    port: u16,
    /// The least time between blocks; with 0, one is cut as soon as a transaction waits
    #[arg(long, default_value = "0", value_name = "SECONDS", value_parser = seconds)]
    block_time: Duration,
    /// Leave the computing to the workers on this NATS server
    #[arg(long, env = "FHENODE_NATS", hide_env_values = true, value_name = "URL")]
    nats: Option<String>,
}

impl Serving {
    pub fn settings(self) -> Settings {
        Settings {
            address: (self.host, self.port).into(),
            block_time: self.block_time,
            nats: self.nats,
        }
    }
}

#[derive(Args)]
pub struct Remote {
    /// The node's URL [default: that of the node last started in the data folder]
    #[arg(long, global = true, env = "FHENODE_NODE", value_name = "URL")]
    node: Option<String>,
}

impl Remote {
    pub fn url(&self, folder: &DataDir) -> String {
        let recorded = || std::fs::read_to_string(folder.url_file()).ok();
        self.node.clone().or_else(recorded).unwrap_or(format!("http://127.0.0.1:{DEFAULT_PORT}"))
    }
}

pub fn seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}
