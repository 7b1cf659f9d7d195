//! Confinement on macOS, through Seatbelt.

mod descriptors;
mod profile;
mod seatbelt;
mod state;
mod watchdog;

use std::io;
use std::path::PathBuf;

use rustix::process::Resource;
use tokio::process::{Child, Command};

use super::excess::Excess;
use super::inheritance::keeper_of;
use super::limits::{file_limits, lower_limit};
use super::policy::{InPlaceOfProgram, Inherited, Phase, SandboxPolicy};
use super::protection::{ISOLATION, MissingFeature};
use profile::Profile;
use seatbelt::{CompiledProfile, Seatbelt};
pub(crate) use state::{machine_state, process_state};
use watchdog::Watchdog;

/// What the host keeps for as long as a process group lives.
pub(crate) struct GroupGuard {
    _watchdog: Option<Watchdog>,
}

impl GroupGuard {
    pub(crate) fn enter(&self, _phase: Phase) {}

    pub(crate) fn excess(&self) -> Option<Excess> {
        None
    }
}

/// Nothing counts against a limit here.
pub(crate) fn space_taken(_folders: &[PathBuf]) -> u64 {
    0
}

pub(super) fn missing_features() -> Vec<MissingFeature> {
    // `posix_spawn` can start a session, and Python's framework builds need that call to start.
    // `RLIMIT_NPROC` counts all of a user's processes, and no limit on memory is enforced.
    let mut missing = vec![MissingFeature {
        reason: "macOS can't keep a run's processes in one group, count them or bound their memory",
        loses: &["descendants", "process_count", "memory_and_file_size"],
    }];
    if let Err(reason) = Seatbelt::get() {
        let loses = &ISOLATION;
        missing.push(MissingFeature { reason, loses });
    }
    missing
}

/// Starts `command` as a process group that dies with this process, confined if it has a policy.
pub(crate) fn spawn(
    command: Command,
    policy: Option<SandboxPolicy>,
    inherit: Option<&Inherited>,
) -> io::Result<(Child, GroupGuard)> {
    spawn_with(command, policy, inherit, None)
}

/// The same, for a child that may do `in_place` instead of starting the command's program.
pub(crate) fn spawn_with(
    mut command: Command,
    policy: Option<SandboxPolicy>,
    inherit: Option<&Inherited>,
    in_place: Option<InPlaceOfProgram>,
) -> io::Result<(Child, GroupGuard)> {
    let sandbox = policy.as_ref().map(PreparedSandbox::new).transpose()?;
    // SAFETY: the descriptor is borrowed until the child has been started.
    let keep_descriptor = unsafe { keeper_of(inherit) };
    let set_up_child = move || {
        if let Some(sandbox) = &sandbox {
            sandbox.enter()?;
        }
        keep_descriptor()?;
        if let Some(in_place) = &in_place {
            in_place();
        }
        Ok(())
    };
    // SAFETY: between fork and exec this only makes system calls, on memory prepared beforehand.
    unsafe { command.pre_exec(set_up_child) };
    // Not a session of its own, which the watchdog couldn't join.
    let child = command.process_group(0).spawn()?;

    // No protection rests on the watchdog, and it can't join a group that has ended already.
    let watchdog = child.id().and_then(|group| Watchdog::join(group).ok());
    let guard = GroupGuard {
        _watchdog: watchdog,
    };
    Ok((child, guard))
}

/// All that confines a process, built before the fork.
struct PreparedSandbox {
    /// `None` only if Seatbelt is among the missing features.
    profile: Option<CompiledProfile>,
    limits: [(Resource, u64); 2],
}

impl PreparedSandbox {
    fn new(policy: &SandboxPolicy) -> io::Result<Self> {
        let mut profile = None;
        if let Ok(seatbelt) = Seatbelt::get() {
            profile = Some(seatbelt.compile(&Profile::of(policy))?);
        }
        let limits = file_limits(policy);
        Ok(Self { profile, limits })
    }

    /// Confines the calling process.
    fn enter(&self) -> io::Result<()> {
        for (resource, most) in self.limits {
            lower_limit(resource, most)?;
        }
        descriptors::close_on_exec();
        self.profile.as_ref().map_or(Ok(()), CompiledProfile::apply)
    }
}
