//! The commands and their flags.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use fhenode_devnet::node::Settings;
use fhenode_devnet::process::{SUPERVISED, SWEEP};
use fhenode_devnet::{ADMINISTRATOR, DataDir, Shape};
use fhenode_types::Address;

const DEFAULT_PORT: u16 = 7545;

/// A confidential-contract chain with real cryptography.
#[derive(Parser)]
#[command(name = "fhenode", version, after_help = "Start with:\n  fhenode demo")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The folder of the network and of your accounts
    #[arg(
        long,
        global = true,
        env = "FHENODE_DATA_DIR",
        default_value = ".fhenode",
        value_name = "DIR"
    )]
    pub data_dir: PathBuf,
    /// Print results as JSON, one value a line
    #[arg(long, global = true)]
    pub json: bool,
    /// End when standard input closes, and report progress as JSON
    #[arg(long = SUPERVISED, global = true, hide = true)]
    pub supervised: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run every built-in program on a throwaway network, and show what each party could see
    #[command(after_help = "Example:\n  fhenode demo")]
    Demo {
        #[command(flatten)]
        founding: Founding,
    },
    /// Start a development network: genesis on first use, then a node and its members
    #[command(after_help = "Example:\n  fhenode dev --port 7545")]
    Dev {
        #[command(flatten)]
        founding: Founding,
        #[command(flatten)]
        serving: Serving,
    },
    /// Run scenario files on a throwaway network, or on a running node
    #[command(after_help = "Example:\n  fhenode run examples/token.json")]
    Run {
        /// The scenario files
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Use this node instead of a throwaway network
        #[arg(long, value_name = "URL", conflicts_with = "keys")]
        node: Option<String>,
        #[command(flatten)]
        founding: Founding,
    },
    /// Deploy a contract
    #[command(after_help = "Example:\n  fhenode deploy token --as issuer --name usd bits=64")]
    Deploy {
        /// The kind of contract, such as token
        kind: String,
        /// The account that signs
        #[arg(long = "as", value_name = "ACCOUNT")]
        sender: String,
        /// A name for the contract, unique on the chain
        #[arg(long)]
        name: Option<String>,
        /// Its arguments. Write a list as a,b,c
        #[arg(value_name = "NAME=VALUE")]
        args: Vec<String>,
        #[command(flatten)]
        node: Remote,
    },
    /// Call a contract, encrypting and proving its encrypted arguments
    #[command(after_help = "Example:\n  fhenode call usd.transfer --as alice to=bob amount=30")]
    Call {
        /// The contract, by name or address, and its method
        #[arg(value_name = "CONTRACT.METHOD")]
        target: String,
        /// The account that signs
        #[arg(long = "as", value_name = "ACCOUNT")]
        sender: String,
        /// The method's arguments
        #[arg(value_name = "NAME=VALUE")]
        args: Vec<String>,
        #[command(flatten)]
        node: Remote,
    },
    /// Read from a contract, through the committee where the value is encrypted
    #[command(after_help = "Example:\n  fhenode read usd.balance --as bob of=bob")]
    Read {
        /// The contract, by name or address, and its method
        #[arg(value_name = "CONTRACT.METHOD")]
        target: String,
        /// The account that signs a private read
        #[arg(long = "as", value_name = "ACCOUNT")]
        sender: Option<String>,
        /// The method's arguments
        #[arg(value_name = "NAME=VALUE")]
        args: Vec<String>,
        /// Give up after this long with no new share
        #[arg(long, default_value = "30", value_name = "SECONDS", value_parser = seconds)]
        timeout: Duration,
        #[command(flatten)]
        node: Remote,
    },
    /// Make and list accounts
    #[command(after_help = "Example:\n  fhenode account new alice")]
    Account {
        #[command(subcommand)]
        action: AccountAction,
    },
    /// Show the chain, its committee and what it is waiting for
    #[command(after_help = "Example:\n  fhenode status --node http://127.0.0.1:7545")]
    Status {
        #[command(flatten)]
        node: Remote,
    },
    /// Rotate the committee, and admit or remove its candidates
    #[command(after_help = "Example:\n  fhenode committee rotate")]
    Committee {
        #[command(subcommand)]
        action: CommitteeAction,
        /// The account that signs
        #[arg(long = "as", global = true, default_value = ADMINISTRATOR, value_name = "ACCOUNT")]
        sender: String,
        #[command(flatten)]
        node: Remote,
    },
    /// Solve a dispatch or another quadratic program on private costs and limits
    #[command(
        after_help = "Example:\n  fhenode dispatch solve examples/grid.m --protocol pi-masked"
    )]
    Dispatch {
        #[command(subcommand)]
        role: crate::dispatch::Role,
    },
    /// Run Solidity FHEVM contracts and their Hardhat tests on real encryption
    #[command(
        after_help = "Example, in a Hardhat project:\n  fhenode evm\n  npx hardhat test --network localhost"
    )]
    Evm {
        /// The Ethereum development chain [default: start Hardhat's node or anvil]
        #[arg(long, value_name = "URL")]
        host: Option<String>,
        /// The loopback port to listen on; 0 picks one
        #[arg(long, default_value_t = 8545)]
        port: u16,
        #[command(flatten)]
        founding: Founding,
    },
    /// Show the parameter set for a committee, and what it takes
    #[command(after_help = "Example:\n  fhenode params --threshold 5 --members 12")]
    Params {
        #[command(flatten)]
        size: Size,
    },
    /// Generate a network's keys and shares, and exit
    #[command(after_help = "Example:\n  fhenode genesis --data-dir net --threshold 4 --members 8")]
    Genesis {
        #[command(flatten)]
        founding: Founding,
        /// Make no FHE keys and no committee. The node then runs only dispatch, and starts at once
        #[arg(long, conflicts_with_all = ["keys", "threshold", "members", "faults", "ring", "epoch_blocks"])]
        dispatch_only: bool,
        /// Found the Solidity bridge's network
        #[arg(long, hide = true)]
        solidity: bool,
    },
    /// Run the validator, the coprocessor and the API
    #[command(after_help = "Example:\n  fhenode node --data-dir net --port 7545")]
    Node {
        #[command(flatten)]
        serving: Serving,
    },
    /// Run a committee member
    #[command(
        after_help = "Example:\n  fhenode member 3 --data-dir net --node http://127.0.0.1:7545"
    )]
    Member {
        /// Which of the folders under members/ to serve
        #[arg(required = true, value_name = "NUMBER")]
        numbers: Vec<usize>,
        #[command(flatten)]
        node: Remote,
        /// Post wrong shares and dealings, to rehearse a network with liars
        #[arg(long)]
        corrupt: bool,
    },
    /// Compute for a node that was started with --nats
    #[command(
        after_help = "Example:\n  fhenode worker --data-dir net --nats nats://127.0.0.1:4222"
    )]
    Worker {
        /// The NATS server, with JetStream on
        #[arg(long, env = "FHENODE_NATS", hide_env_values = true, value_name = "URL")]
        nats: String,
        /// Threads for each job; 0 gives one a core
        #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u16).range(..=1024))]
        threads: u16,
        /// Leave reveals to other workers, and so need a tenth of the memory
        #[arg(long)]
        no_preproc: bool,
        #[command(flatten)]
        node: Remote,
    },
    /// Replay a stopped node's folder, and check every signature and commitment
    #[command(after_help = "Example:\n  fhenode verify --data-dir net")]
    Verify,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(fhenode completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    #[command(name = SWEEP, hide = true)]
    Sweep { folder: PathBuf },
}

impl Command {
    /// Whether it runs until it is told to stop.
    pub fn serves(&self) -> bool {
        matches!(
            self,
            Self::Dev { .. }
                | Self::Evm { .. }
                | Self::Node { .. }
                | Self::Member { .. }
                | Self::Worker { .. }
        )
    }
}

#[derive(Subcommand)]
pub enum AccountAction {
    /// Make an account, unless there is one of that name, and print its address
    #[command(after_help = "Example:\n  fhenode account new alice")]
    New {
        /// Letters, digits, - and _
        name: String,
    },
    /// List the accounts
    #[command(after_help = "Example:\n  fhenode account list")]
    List,
}

#[derive(Subcommand)]
pub enum CommitteeAction {
    /// Begin a new epoch, and wait until it is active
    #[command(after_help = "Example:\n  fhenode committee rotate")]
    Rotate,
    /// Make a signing key in members/NUMBER, and print the address to admit
    #[command(after_help = "Example:\n  fhenode committee candidate 12")]
    Candidate {
        /// The new folder's number
        number: usize,
    },
    /// Let an address stand for later epochs
    #[command(after_help = "Example:\n  fhenode committee admit $(fhenode committee candidate 12)")]
    Admit {
        /// The candidate's address
        candidate: Address,
    },
    /// Bar an address from later epochs
    #[command(after_help = "Example:\n  fhenode committee remove $ADDRESS")]
    Remove {
        /// The candidate's address
        candidate: Address,
    },
}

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
