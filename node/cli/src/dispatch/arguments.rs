//! The roles, and their flags.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use fhenode_pi::{Method, Protocol, Terms};

use crate::flags::{Remote, seconds};

const DEFAULT_CAP: u64 = 32_768;

#[derive(Subcommand)]
pub enum Role {
    /// Play every role: the agents, a target process, and a throwaway node as the cloud
    #[command(
        after_help = "Example:\n  fhenode dispatch solve examples/grid.m --protocol pi-masked"
    )]
    Solve {
        /// A JSON problem or a MATPOWER case
        file: PathBuf,
        /// Use this node instead of a throwaway one
        #[arg(long, value_name = "URL")]
        node: Option<String>,
        #[command(flatten)]
        choices: Choices,
    },
    /// Post a problem under a name, or resume the one of that name, and serve it until it ends
    #[command(
        after_help = "Example:\n  fhenode dispatch target plants examples/plants.json --as issuer"
    )]
    Target {
        /// The contract's name
        name: String,
        /// The problem to post, of which c and b are not used. Leave it out to resume
        file: Option<PathBuf>,
        /// The account that signs
        #[arg(long = "as", value_name = "ACCOUNT")]
        sender: String,
        /// The address of an owner that the file names and that is not one of your accounts
        #[arg(long = "agent", value_name = "OWNER=ADDRESS")]
        agents: Vec<String>,
        /// Give up if agents are still missing after this long [default: never]
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        timeout: Option<Duration>,
        #[command(flatten)]
        choices: Choices,
        #[command(flatten)]
        node: Remote,
    },
    /// Encrypt and submit the entries that an account owns, and leave
    #[command(
        after_help = "Example:\n  fhenode dispatch agent plants examples/plants.json --as alice"
    )]
    Agent {
        /// The contract, by name or address
        name: String,
        /// A file with this agent's entries. Those of others may be null
        file: PathBuf,
        /// The account that signs
        #[arg(long = "as", value_name = "ACCOUNT")]
        sender: String,
        #[command(flatten)]
        node: Remote,
    },
}

#[derive(Args)]
pub struct Choices {
    /// Keep the state in Paillier ciphertexts, as the paper does, or under masks, which is far faster
    #[arg(long, default_value = "pi", value_parser = ["pi", "pi-masked"])]
    protocol: String,
    /// The gradient method is the paper's. It needs --iterations, and does not test its result
    #[arg(long, default_value = "douglas-rachford", value_parser = ["douglas-rachford", "gradient"])]
    method: String,
    /// The gradient method's iterations, or the most for Douglas-Rachford [default: 32768]
    #[arg(
        long,
        visible_alias = "max-iterations",
        value_name = "K",
        required_if_eq("method", "gradient")
    )]
    iterations: Option<u64>,
    /// The size of the Paillier key
    #[arg(long, default_value = "3072", value_name = "BITS")]
    #[arg(value_parser = PossibleValuesParser::new(["2048", "3072", "4096"]).try_map(|bits| bits.parse::<u32>()))]
    pub key_bits: u32,
}

impl Choices {
    pub fn terms(&self) -> Terms {
        Terms {
            protocol: if self.protocol == "pi" { Protocol::Pi } else { Protocol::Masked },
            method: if self.method == "gradient" {
                Method::Gradient
            } else {
                Method::DouglasRachford
            },
            iterations: self.iterations.unwrap_or(DEFAULT_CAP),
        }
    }

    pub fn flags(&self) -> [String; 4] {
        [
            format!("--protocol={}", self.protocol),
            format!("--method={}", self.method),
            format!("--iterations={}", self.terms().iterations),
            format!("--key-bits={}", self.key_bits),
        ]
    }
}
