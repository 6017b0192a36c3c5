//! The ledger's part in a private dispatch: who has submitted, the checkpoint, and [x*].
//!
//! The deployer is the target. The node's cloud service does the computing, and reports here.

use fhenode_pi::Posting;
use fhenode_types::dispatch::{KIND, Run, Status};

use crate::*;

/// As many addresses as fit in a payload.
const MAX_AGENTS: usize = 900;
const CIPHERTEXTS: Type = Type::Blob { max: 12 << 20 };

const PROBLEM: Blobs<()> = Blobs::new("problem");
const SUBMISSIONS: Blobs<Address> = Blobs::new("submissions");
const CHECKPOINT: Blobs<()> = Blobs::new("checkpoint");
const SOLUTION: Blobs<()> = Blobs::new("solution");
const SUBMITTED: Map<(), usize> = Map::new("submitted");
const ITERATIONS: Map<(), u64> = Map::new("iterations");
const STATUS: Map<(), Status> = Map::new("status");
const CAUSE: Map<(), String> = Map::new("cause");

/// The `dispatch` contract.
pub struct Dispatch;

impl Contract for Dispatch {
    fn interface(&self) -> Interface {
        let problem = Param::new("problem", Type::Blob { max: Posting::MAX_BYTES });
        let iterations = || Param::integer("iterations", 0..=u64::MAX);
        Interface::new(KIND, [problem, Param::new("agents", Type::Addresses { max: MAX_AGENTS })])
            .call("submit", [Param::new("entries", CIPHERTEXTS)])
            .call("cancel", [])
            .call("checkpoint", [iterations(), Param::new("state", CIPHERTEXTS)])
            .call(
                "finish",
                [
                    iterations(),
                    Param::integer("tested", 0..=1),
                    Param::new("x", CIPHERTEXTS).optional(),
                ],
            )
            .call("fail", [Param::new("cause", Type::Text { max: 4096 })])
            .public_read("status", [])
    }

    fn deploy(&self, cx: &mut Context) -> Result<()> {
        STATUS.set(cx, (), Status::Collecting);
        PROBLEM.set(cx, (), cx.settings().blob("problem")?)
    }

    fn call(&self, cx: &mut Context, method: &str, args: &Args) -> Result<Option<Arg>> {
        require(!STATUS.at(cx, ())?.is_final(), code::CLOSED, "the run has ended")?;
        match method {
            "submit" => submit(cx, args.blob("entries")?),
            "cancel" => {
                require(
                    cx.sender() == cx.deployer(),
                    code::NOT_ALLOWED,
                    "only the target may cancel",
                )?;
                end(cx, Status::Cancelled)
            }
            _ => report(cx, method, args),
        }
        .map(|()| None)
    }

    fn read(&self, cx: &mut Context, _method: &str, _args: &Args) -> Result<Answer> {
        let mut run = Run {
            status: STATUS.at(cx, ())?,
            iterations: ITERATIONS.get(cx, ())?.unwrap_or(0),
            checkpoint: CHECKPOINT.get(cx, ())?,
            solution: SOLUTION.get(cx, ())?,
            cause: CAUSE.get(cx, ())?,
            ..Run::default()
        };
        for &agent in cx.settings().addresses("agents")?.iter().filter(|_| !run.status.is_final()) {
            match SUBMISSIONS.get(cx, agent)? {
                Some(blob) => run.submissions.push(blob),
                None => run.missing.push(agent),
            }
        }
        Ok(Answer::Public(json!(run)))
    }
}

fn submit(cx: &mut Context, entries: Hash) -> Result<()> {
    let (agent, agents) = (cx.sender(), cx.settings().addresses("agents")?);
    require(agents.contains(&agent), code::NOT_ALLOWED, "only an agent may submit")?;
    require(
        SUBMISSIONS.get(cx, agent)?.is_none(),
        code::DUPLICATE,
        "this agent has already submitted",
    )?;
    let submitted = SUBMITTED.get(cx, ())?.unwrap_or(0) + 1;
    SUBMITTED.set(cx, (), submitted);
    if submitted == agents.len() {
        STATUS.set(cx, (), Status::Running);
    }
    SUBMISSIONS.set(cx, agent, entries)
}

fn report(cx: &mut Context, method: &str, args: &Args) -> Result<()> {
    require(cx.sender() == cx.validator(), code::NOT_ALLOWED, "only the cloud may report")?;
    if method == "fail" {
        CAUSE.set(cx, (), args.text("cause")?.into());
        return end(cx, Status::Failed);
    }
    ITERATIONS.set(cx, (), args.integer("iterations")?);
    if method == "checkpoint" {
        return CHECKPOINT.set(cx, (), args.blob("state")?);
    }
    if !args.has("x") {
        return end(cx, Status::NotConverged);
    }
    SOLUTION.set(cx, (), args.blob("x")?)?;
    end(cx, if args.integer("tested")? == 1 { Status::Solved } else { Status::Unchecked })
}

/// Lets go of every blob but the solution.
fn end(cx: &mut Context, status: Status) -> Result<()> {
    STATUS.set(cx, (), status);
    for &agent in cx.settings().addresses("agents")? {
        SUBMISSIONS.clear(cx, agent)?;
    }
    CHECKPOINT.clear(cx, ())?;
    PROBLEM.clear(cx, ())
}
