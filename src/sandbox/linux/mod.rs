//! Confinement on Linux, with no root and no namespaces: Landlock for files, seccomp for the rest.

mod attributes;
mod bpf;
mod files;
mod filter;
mod kernel;
mod lifeline;
mod members;
mod own_process;
mod prepared;
mod seccomp;
mod supervisor;
mod syscall;
mod usage;

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use rustix::io::{FdFlags, fcntl_setfd};
use tokio::process::{Child, Command};

use super::excess::Excess;
use super::policy::{Inherited, Phase, SandboxPolicy};
use super::protection::MissingFeature;
use crate::threads::Threads;
use kernel::KERNEL;
use lifeline::Lifeline;
use prepared::PreparedSandbox;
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
    KERNEL.missing_features()
}

/// Starts `command` as a process group that dies with this process, confined if it has a policy.
pub(crate) fn spawn(
    mut command: Command,
    policy: Option<SandboxPolicy>,
    inherit: Option<&Inherited>,
) -> io::Result<(Child, GroupGuard)> {
    let mut sandbox = None;
    let mut listener_socket = None;
    if let Some(policy) = &policy {
        let mut childs_socket = None;
        if KERNEL.has_notification {
            let (ours, theirs) = UnixStream::pair()?;
            listener_socket = Some(ours);
            childs_socket = Some(theirs);
        }
        sandbox = Some(PreparedSandbox::new(policy, &KERNEL, childs_socket)?);
    }
    let lifeline = Arc::new(Lifeline::new()?);
    let attach_lifeline = lifeline.attacher();
    let inherit = inherit.map(AsRawFd::as_raw_fd);
    let set_up_child = move || {
        rustix::process::setsid()?;
        attach_lifeline()?;
        if let Some(sandbox) = &sandbox {
            sandbox.enter()?;
        }
        if let Some(number) = inherit {
            // SAFETY: the caller keeps the descriptor open until `spawn` returns.
            let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
            fcntl_setfd(descriptor, FdFlags::empty())?;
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
        usage_watch = Some(UsageWatch::start(group, policy, forks, lifeline)?);
    }
    let guard = GroupGuard {
        _lifeline: lifeline,
        _supervisor: supervisor,
        _proc_files: proc_files,
        usage_watch,
    };
    Ok((child, guard))
}
