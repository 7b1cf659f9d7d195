//! Answers the system calls that a filter can't decide from their arguments alone.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use libc::pid_t;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::THREADS;
use super::attributes;
use super::judged::{STARTS_A_TASK, TARGETS_A_PROCESS};
use super::members::{group_of, members_of, threads_of};
use super::seccomp::{Notification, NotificationListener, SyscallAnswer};
use super::syscall::check;
use crate::sandbox::policy::SandboxPolicy;

/// A group may have more only if it may have more processes than this.
const MAX_THREADS: usize = 512;

/// The thread that answers for one process group. Dropping this ends the thread, after which the
/// calls that it would have answered fail.
pub(super) struct Supervisor {
    _stop: PipeWriter,
    forks: Arc<AtomicU64>,
}

impl Supervisor {
    pub(super) fn start(
        listener: NotificationListener,
        group: u32,
        policy: &SandboxPolicy,
    ) -> io::Result<Self> {
        let forks = Arc::default();
        let handler = SyscallHandler {
            group: group as pid_t,
            writable: resolved(&policy.write),
            own_folders: resolved(&policy.own_folders),
            forks: Arc::clone(&forks),
            max_processes: policy.limits.processes,
            processes: 1,
            threads: 1,
        };
        let (stopped, stop) = io::pipe()?;
        THREADS.spawn(move || handler.serve(&listener, &stopped))?;
        Ok(Self { _stop: stop, forks })
    }

    /// How many processes the group has been allowed to start.
    pub(super) fn forks(&self) -> Arc<AtomicU64> {
        Arc::clone(&self.forks)
    }
}

fn resolved(paths: &[PathBuf]) -> Vec<PathBuf> {
    let real_paths = paths.iter().filter_map(|path| path.canonicalize().ok());
    real_paths.collect()
}

struct SyscallHandler {
    group: pid_t,
    writable: Vec<PathBuf>,
    own_folders: Vec<PathBuf>,
    forks: Arc<AtomicU64>,
    /// `RLIMIT_NPROC` can't do this: it counts all of a user's processes, and doesn't bind root.
    max_processes: usize,
    /// Upper bounds, since exits go unseen. They are counted afresh when one reaches its limit.
    processes: usize,
    threads: usize,
}

impl SyscallHandler {
    fn serve(mut self, listener: &NotificationListener, stopped: &PipeReader) {
        while wait_for_notification(listener, stopped) {
            if let Ok(notification) = listener.next_notification() {
                let answer = self.decide(&notification);
                notification.answer(answer);
            }
        }
    }

    fn decide(&mut self, notification: &Notification) -> SyscallAnswer {
        let call = notification.call;
        let [first, second, ..] = notification.arguments;
        if STARTS_A_TASK.contains(&call) {
            let is_thread = call == libc::SYS_clone && first & libc::CLONE_THREAD as u64 != 0;
            self.admit_task(is_thread)
        } else if TARGETS_A_PROCESS.contains(&call) {
            self.admit_target(call, first as pid_t, second as libc::c_int)
        } else if call == libc::SYS_rt_sigaction {
            _ = add_restart_flag(notification, second);
            SyscallAnswer::Proceed
        } else {
            let result = attributes::set(notification, &self.writable, &self.own_folders);
            SyscallAnswer::Return(result)
        }
    }

    /// Lets a thread or a process start, if the group has room for it.
    fn admit_task(&mut self, is_thread: bool) -> SyscallAnswer {
        if !self.has_room(is_thread) {
            self.count_tasks();
        }
        if !self.has_room(is_thread) {
            return SyscallAnswer::Return(Err(Errno::AGAIN.into()));
        }
        self.threads += 1;
        if !is_thread {
            self.processes += 1;
            self.forks.fetch_add(1, Ordering::Relaxed);
        }
        SyscallAnswer::Proceed
    }

    fn has_room(&self, is_thread: bool) -> bool {
        let has_room_for_thread = self.threads < MAX_THREADS.max(self.max_processes);
        has_room_for_thread && (is_thread || self.processes < self.max_processes)
    }

    fn count_tasks(&mut self) {
        let Ok(members) = members_of(self.group) else {
            return;
        };
        let thread_count = |pid: &pid_t| threads_of(*pid).map_or(1, |threads| threads.len());
        self.processes = members.len();
        self.threads = members.iter().map(thread_count).sum();
    }

    /// Lets a call act on `target` only if that is the group, or a member of it.
    fn admit_target(
        &self,
        call: libc::c_long,
        target: pid_t,
        signal: libc::c_int,
    ) -> SyscallAnswer {
        // To `kill`, a negative number is a group. -1 is every process, even where 1 is a member.
        let names_a_group = call == libc::SYS_kill && target < -1;
        let pid = if names_a_group {
            target.saturating_neg()
        } else {
            target
        };
        if pid == self.group {
            return SyscallAnswer::Proceed;
        }
        match group_of(pid) {
            // The member believes that it leads a group, since its `setsid` was ignored.
            Ok(group) if group == self.group && names_a_group => {
                SyscallAnswer::Return(send_signal(pid, signal))
            }
            Ok(group) if group == self.group => SyscallAnswer::Proceed,
            Err(no_such_process) if pid > 0 => SyscallAnswer::Return(Err(no_such_process)),
            _ => SyscallAnswer::Return(Err(Errno::PERM.into())),
        }
    }
}

/// Returns false once the supervisor is stopped, or no process is left under the filter.
fn wait_for_notification(listener: &NotificationListener, stopped: &PipeReader) -> bool {
    let mut watched = [
        PollFd::new(listener, PollFlags::IN),
        PollFd::new(stopped, PollFlags::IN),
    ];
    if rustix::io::retry_on_intr(|| poll(&mut watched, None)).is_err() {
        return false;
    }
    let [listener, stopped] = watched;
    listener.revents().contains(PollFlags::IN) && stopped.revents().is_empty()
}

/// Adds `SA_RESTART` to the SIGCHLD handler at the address `action`, which is being installed.
///
/// Waiting for our answer makes `fork` interruptible. Without the flag, a shell whose pipeline's
/// first command ends quickly would fail to start the next.
fn add_restart_flag(notification: &Notification, action: u64) -> io::Result<()> {
    let memory = notification.open_memory(File::options().read(true).write(true))?;
    // In the kernel's `sigaction`, the flags follow the handler's address.
    let flags_address = action.wrapping_add(8);
    let mut bytes = [0; 8];
    memory.read_exact_at(&mut bytes, flags_address)?;
    let flags = u64::from_ne_bytes(bytes) | libc::SA_RESTART as u64;
    notification.check_still_waiting()?;
    memory.write_all_at(&flags.to_ne_bytes(), flags_address)
}

/// Not rustix's `kill_process`, since `signal` is whatever number the caller gave.
fn send_signal(pid: pid_t, signal: libc::c_int) -> io::Result<()> {
    // SAFETY: takes no pointers.
    check(unsafe { libc::kill(pid, signal) }).map(drop)
}
