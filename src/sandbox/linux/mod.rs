//! Confinement on Linux, with no root and no namespaces: Landlock for files, seccomp for the rest.

mod attributes;
mod bpf;
mod files;
mod filter;
mod judged;
mod kernel;
mod lifeline;
mod members;
mod own_process;
mod prepared;
mod seccomp;
mod state;
mod supervisor;
mod syscall;
mod unsupervised;
mod usage;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use tokio::process::{Child, Command};

use super::excess::Excess;
use super::inheritance::keeper_of;
use super::policy::{InPlaceOfProgram, Inherited, Phase, SandboxPolicy};
use super::protection::{MissingFeature, PROTECTIONS};
use crate::threads::Threads;
use kernel::Kernel;
use lifeline::Lifeline;
use prepared::PreparedSandbox;
pub(crate) use state::{machine_state, process_state};
use supervisor::Supervisor;
use usage::UsageWatch;
pub(crate) use usage::space_taken;

/// Each group has two threads, whose stacks count against any limit on the host's data.
static THREADS: Threads = Threads::new("protoagent-sandbox", 256 << 10);

/// What the host keeps for as long as a process group lives.
pub(crate) struct GroupGuard {
    _lifeline: Arc<Lifeline>,
    _supervisor: Option<Supervisor>,
    _proc_files: Vec<OwnedFd>,
    usage_watch: Option<UsageWatch>,
}

impl GroupGuard {
    pub(crate) fn enter(&self, phase: Phase) {
        if let Some(watch) = &self.usage_watch {
            watch.enter(phase);
        }
    }

    /// The limit for which the group was killed, if it was.
    pub(crate) fn excess(&self) -> Option<Excess> {
        self.usage_watch.as_ref()?.excess()
    }
}

pub(super) fn missing_features() -> Vec<MissingFeature> {
    match Kernel::get() {
        Ok(kernel) => kernel.missing_features(),
        Err(_) => vec![MissingFeature {
            reason: "the kernel couldn't be asked what it has",
            loses: &PROTECTIONS,
        }],
    }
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
    // Such a child is a copy of the host, whose memory would count against it.
    let starts_watched = in_place.is_none();
    let mut sandbox = None;
    let mut listener_socket = None;
    if let Some(policy) = &policy {
        let kernel = Kernel::get()?;
        let mut childs_socket = None;
        if kernel.has_notification {
            let (ours, theirs) = UnixStream::pair()?;
            listener_socket = Some(ours);
            childs_socket = Some(theirs);
        }
        sandbox = Some(PreparedSandbox::new(policy, kernel, childs_socket)?);
    }
    let lifeline = Arc::new(Lifeline::new()?);
    let attach_lifeline = lifeline.attacher();
    // SAFETY: the descriptor is borrowed until the child has been started.
    let keep_descriptor = unsafe { keeper_of(inherit) };
    let set_up_child = move || {
        rustix::process::setsid()?;
        attach_lifeline()?;
        if let Some(sandbox) = &mut sandbox {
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
    let child = command.spawn()?;
    // Closes our copies of what was prepared for the child.
    drop(command);

    let mut proc_files = Vec::new();
    if let (Some(_), Some(leader)) = (&policy, child.id()) {
        proc_files = own_process::hold_proc_files(leader);
    }
    let mut supervisor = None;
    let mut usage_watch = None;
    if let (Some(policy), Some(group)) = (&policy, child.id()) {
        if let Some(socket) = listener_socket {
            let listener = seccomp::NotificationListener::receive_from(&socket)?;
            supervisor = Some(Supervisor::start(listener, group, policy)?);
        }
        let forks = supervisor.as_ref().map(Supervisor::forks);
        let lifeline = Arc::downgrade(&lifeline);
        let watch = UsageWatch::start(group, policy, forks, lifeline, starts_watched)?;
        usage_watch = Some(watch);
    }
    let guard = GroupGuard {
        _lifeline: lifeline,
        _supervisor: supervisor,
        _proc_files: proc_files,
        usage_watch,
    };
    Ok((child, guard))
}
