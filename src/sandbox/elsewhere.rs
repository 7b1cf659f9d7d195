//! Platforms with no confinement.

#[cfg(unix)]
use std::io;
use std::path::PathBuf;

#[cfg(unix)]
use tokio::process::{Child, Command};

#[cfg(unix)]
use super::excess::Excess;
#[cfg(unix)]
use super::policy::{Inherited, Phase, SandboxPolicy};
use super::protection::{MissingFeature, PROTECTIONS};

/// What the host keeps for as long as a process group lives: here, nothing.
#[cfg(unix)]
pub(crate) struct GroupGuard;

#[cfg(unix)]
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
    vec![MissingFeature {
        reason: "confinement needs Linux or macOS",
        loses: &PROTECTIONS,
    }]
}

/// Starts `command` as a process group.
#[cfg(unix)]
pub(crate) fn spawn(
    mut command: Command,
    _policy: Option<SandboxPolicy>,
    inherit: Option<&Inherited>,
) -> io::Result<(Child, GroupGuard)> {
    // SAFETY: the descriptor is borrowed until the child has been started, and between fork and
    // exec the step only makes a system call.
    unsafe { command.pre_exec(super::inheritance::keeper_of(inherit)) };
    command.process_group(0);
    Ok((command.spawn()?, GroupGuard))
}
