//! The commands and their flags.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand};

use fhenode_devnet::ADMINISTRATOR;
use fhenode_devnet::process::{SUPERVISED, SWEEP};
use fhenode_types::Address;

use crate::flags::{Founding, Remote, Serving, Size, seconds};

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
