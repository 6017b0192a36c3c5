//! The member processes of a development network.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use fhenode_types::Stage;

use crate::Network;
use crate::process::Process;

/// Up to this many candidates have a process each. More share [`SHARED_PROCESSES`].
const OWN_PROCESSES: usize = 16;
const SHARED_PROCESSES: usize = 8;

/// What a candidate is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Its process is not running.
    Offline,
    /// It follows the protocol.
    Honest,
    /// It posts wrong shares and dealings.
    Corrupt,
}

/// Each candidate's role, and the processes by group and role.
#[derive(Default)]
pub(crate) struct Members {
    roles: BTreeMap<usize, Role>,
    pub processes: BTreeMap<(usize, Role), Process>,
}

impl Network {
    /// The running members' process ids.
    pub fn member_pids(&self) -> Vec<u32> {
        self.members.processes.values().filter_map(|member| member.child.id()).collect()
    }

    /// Kills the candidates with these folder numbers, and starts them afresh in `role`.
    pub async fn cast(&mut self, numbers: &[usize], role: Role) -> Result<()> {
        let shared = self.client.genesis().candidates.len() > OWN_PROCESSES;
        let group_of = |number: usize| if shared { number % SHARED_PROCESSES } else { number };
        self.members.roles.extend(numbers.iter().map(|&number| (number, role)));
        let groups: BTreeSet<usize> = numbers.iter().copied().map(group_of).collect();
        for (group, role) in
            groups.into_iter().flat_map(|group| [(group, Role::Honest), (group, Role::Corrupt)])
        {
            if let Some(mut process) = self.members.processes.remove(&(group, role)) {
                process.child.kill().await?;
            }
            let cast = self
                .members
                .roles
                .iter()
                .filter(|&(&number, &own)| (group_of(number), own) == (group, role));
            let served: Vec<String> = cast.map(|(number, _)| number.to_string()).collect();
            if !served.is_empty() {
                let name = format!("member-{group}");
                let mut command = self.launch.command("member", &name)?;
                command
                    .args(served)
                    .args(["--node", &self.launch.url()])
                    .args((role == Role::Corrupt).then_some("--corrupt"));
                self.members
                    .processes
                    .insert((group, role), self.launch.start_and_follow(command, &name).await?.0);
            }
        }
        Ok(())
    }

    /// As [`Self::cast`], for whoever holds these seats in the current epoch.
    pub async fn cast_seats(&mut self, seats: &[usize], role: Role) -> Result<()> {
        let (holders, candidates) =
            (self.client.status().await?.epoch.seats, &self.client.genesis().candidates);
        let number = |&seat: &usize| {
            let holder = holders.get(seat).with_context(|| {
                format!("there is no seat {seat}; they run from 0 to {}", holders.len() - 1)
            })?;
            candidates
                .iter()
                .position(|candidate| candidate == holder)
                .with_context(|| format!("seat {seat} is not run by this network"))
        };
        let numbers = seats.iter().map(number).collect::<Result<Vec<_>>>()?;
        self.cast(&numbers, role).await
    }

    /// Waits until these seats have answered every open request, those still computing too.
    pub async fn await_answers(&mut self, seats: &[usize]) -> Result<()> {
        for id in self.client.status().await?.open_requests {
            let mut request = self.client.request(id, None, 0).await?.request;
            while matches!(request.stage, Stage::Computing | Stage::Collecting)
                && !seats.iter().all(|seat| request.answered.contains(seat))
            {
                (self.launch.progress)(&request.obstacle(self.client.genesis()).message);
                for ((group, _), member) in &mut self.members.processes {
                    ensure!(
                        member.child.try_wait()?.is_none(),
                        "the process of member {group} has ended"
                    );
                }
                request = self.client.request(id, Some(request.updated), 2).await?.request;
            }
        }
        Ok(())
    }

    /// Begins a new epoch in the administrator's name, and waits until it is active.
    pub async fn rotate(&self) -> Result<()> {
        self.client.rotate(&self.launch.folder.wallet().get(crate::ADMINISTRATOR)?).await?;
        Ok(())
    }
}
