//! Answers the system calls that a filter can't decide from their arguments alone.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use libc::pid_t;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::attributes;
use super::filter::{STARTS_A_TASK, TARGETS_A_PROCESS};
use super::seccomp::{Notification, NotificationListener, SyscallAnswer};
use super::syscall::check;

// `RLIMIT_NPROC` can't bound these: it counts all of a user's processes, and doesn't bind root.
const MAX_PROCESSES: usize = 64;
const MAX_THREADS: usize = 512;

/// The thread that answers for one process group. Dropping this ends the thread, after which the
/// calls that it would have answered fail.
pub(super) struct Supervisor {
    _stop: PipeWriter,
}

impl Supervisor {
    pub(super) fn start(
        listener: NotificationListener,
        group: u32,
        writable: &[PathBuf],
    ) -> io::Result<Self> {
        let writable = writable.iter().filter_map(|path| path.canonicalize().ok());
        let handler = SyscallHandler {
            group: group as pid_t,
            writable: writable.collect(),
            processes: 1,
            threads: 1,
        };
        let (stopped, stop) = io::pipe()?;
        std::thread::Builder::new()
            .name("protoagent-sandbox".into())
            .spawn(move || handler.serve(&listener, &stopped))?;
        Ok(Self { _stop: stop })
    }
}

struct SyscallHandler {
    group: pid_t,
    writable: Vec<PathBuf>,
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
            SyscallAnswer::Return(attributes::set(notification, &self.writable))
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
        }
        SyscallAnswer::Proceed
    }

    fn has_room(&self, is_thread: bool) -> bool {
        self.threads < MAX_THREADS && (is_thread || self.processes < MAX_PROCESSES)
    }

    fn count_tasks(&mut self) {
        let Ok(entries) = std::fs::read_dir("/proc") else {
            return;
        };
        self.processes = 0;
        self.threads = 0;
        for entry in entries.flatten() {
            let Ok(pid) = entry.file_name().to_string_lossy().parse() else {
                continue;
            };
            if group_of(pid).is_ok_and(|group| group == self.group) {
                let tasks = std::fs::read_dir(entry.path().join("task"));
                self.processes += 1;
                self.threads += tasks.map_or(1, Iterator::count);
            }
        }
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

/// Not rustix's `getpgid`, which assumes a group above 0. A kernel thread's is 0.
fn group_of(pid: pid_t) -> io::Result<pid_t> {
    // SAFETY: takes no pointers.
    check(unsafe { libc::getpgid(pid) })
}

/// Not rustix's `kill_process`, since `signal` is whatever number the caller gave.
fn send_signal(pid: pid_t, signal: libc::c_int) -> io::Result<()> {
    // SAFETY: takes no pointers.
    check(unsafe { libc::kill(pid, signal) }).map(drop)
}
