//! Answers the system calls that a filter can't judge from their arguments alone.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use super::filter::{STARTS_A_TASK, TARGETS_A_PROCESS};
use super::{attributes, check};

/// `RLIMIT_NPROC` can't do this: it counts all of a user's processes, and doesn't bind root.
const MAX_PROCESSES: usize = 64;
const MAX_THREADS: usize = 512;

/// Dropping it ends the thread, after which the calls that it would have judged fail.
pub(super) struct Supervisor {
    _stop: PipeWriter,
}

enum Answer {
    /// Safe only for a verdict on registers, which the caller can't change while it waits.
    Proceed,
    Done(io::Result<()>),
}

struct Judge {
    group: libc::pid_t,
    writable: Vec<PathBuf>,
    /// Upper bounds, corrected by a census only when one reaches its limit.
    processes: usize,
    threads: usize,
}

impl Supervisor {
    pub(super) fn start(
        courier: &UnixStream,
        group: u32,
        writable: &[PathBuf],
    ) -> io::Result<Self> {
        let listener = receive_listener(courier)?;
        let writable = writable
            .iter()
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        let judge = Judge {
            group: group as libc::pid_t,
            writable,
            processes: 1,
            threads: 1,
        };
        let (stopped, stop) = io::pipe()?;
        std::thread::Builder::new()
            .name("protoagent-sandbox".into())
            .spawn(move || judge.serve(&listener, &stopped))?;
        Ok(Self { _stop: stop })
    }
}

impl Judge {
    fn serve(mut self, listener: &OwnedFd, stopped: &PipeReader) {
        let mut watched = [listener.as_raw_fd(), stopped.as_raw_fd()].map(|fd| libc::pollfd {
            fd,
            events: libc::POLLIN,
            revents: 0,
        });
        // SAFETY: each call gets a valid structure of the type that it expects; the request must start zeroed.
        unsafe {
            loop {
                match check(libc::poll(watched.as_mut_ptr(), 2, -1)) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    Ok(_) if watched[0].revents & libc::POLLIN != 0 && watched[1].revents == 0 => {}
                    _ => return,
                }
                let mut request: libc::seccomp_notif = std::mem::zeroed();
                if libc::ioctl(
                    listener.as_raw_fd(),
                    libc::SECCOMP_IOCTL_NOTIF_RECV,
                    &mut request,
                ) < 0
                {
                    continue; // The caller died meanwhile.
                }
                let mut response = libc::seccomp_notif_resp {
                    id: request.id,
                    val: 0,
                    error: 0,
                    flags: 0,
                };
                match self.judge(&request) {
                    Answer::Proceed => {
                        response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32
                    }
                    Answer::Done(Ok(())) => {}
                    Answer::Done(Err(error)) => {
                        response.error = -error.raw_os_error().unwrap_or(libc::EPERM)
                    }
                }
                libc::ioctl(
                    listener.as_raw_fd(),
                    libc::SECCOMP_IOCTL_NOTIF_SEND,
                    &mut response,
                );
            }
        }
    }

    fn judge(&mut self, request: &libc::seccomp_notif) -> Answer {
        let (call, arguments) = (libc::c_long::from(request.data.nr), request.data.args);
        if STARTS_A_TASK.contains(&call) {
            self.admit_task(
                call == libc::SYS_clone && arguments[0] & libc::CLONE_THREAD as u64 != 0,
            )
        } else if TARGETS_A_PROCESS.contains(&call) {
            self.admit_target(
                call,
                arguments[0] as libc::pid_t,
                arguments[1] as libc::c_int,
            )
        } else if call == libc::SYS_rt_sigaction {
            _ = make_restarting(request.pid, arguments[1]);
            Answer::Proceed
        } else {
            Answer::Done(attributes::set(
                request.pid,
                call,
                arguments,
                &self.writable,
            ))
        }
    }

    fn admit_task(&mut self, is_thread: bool) -> Answer {
        let is_full = |judge: &Self| {
            judge.threads >= MAX_THREADS || (!is_thread && judge.processes >= MAX_PROCESSES)
        };
        if is_full(self) {
            self.take_census();
        }
        if is_full(self) {
            return Answer::Done(Err(io::Error::from_raw_os_error(libc::EAGAIN)));
        }
        self.threads += 1;
        self.processes += usize::from(!is_thread);
        Answer::Proceed
    }

    fn take_census(&mut self) {
        let Ok(entries) = std::fs::read_dir("/proc") else {
            return;
        };
        (self.processes, self.threads) = (0, 0);
        for entry in entries.flatten() {
            let pid = entry
                .file_name()
                .to_str()
                .and_then(|name| name.parse().ok());
            if pid.is_some_and(|pid| group_of(pid).is_ok_and(|group| group == self.group)) {
                self.processes += 1;
                self.threads +=
                    std::fs::read_dir(entry.path().join("task")).map_or(1, Iterator::count);
            }
        }
    }

    fn admit_target(&self, call: libc::c_long, target: libc::pid_t, signal: libc::c_int) -> Answer {
        // -1 is every process, even where process 1 is a member.
        let pid = if call == libc::SYS_kill && target < -1 {
            target.saturating_neg()
        } else {
            target
        };
        match group_of(pid) {
            _ if pid == self.group => Answer::Proceed,
            Ok(group) if group == self.group && pid == target => Answer::Proceed,
            // The member believes that it leads a group, since its `setsid` was ignored.
            // SAFETY: takes no pointers.
            Ok(group) if group == self.group => {
                Answer::Done(check(unsafe { libc::kill(pid, signal) }).map(drop))
            }
            Err(gone) if pid > 0 => Answer::Done(Err(gone)),
            _ => Answer::Done(Err(io::Error::from_raw_os_error(libc::EPERM))),
        }
    }
}

/// Adds `SA_RESTART` to a SIGCHLD handler that is being installed. Waiting for a verdict makes `fork`
/// interruptible, and a shell whose pipeline's first command ends quickly would otherwise fail to start the next.
fn make_restarting(caller: u32, action: u64) -> io::Result<()> {
    let memory = std::fs::OpenOptions::new()
        .read(true)
        .write(true)
        .open(format!("/proc/{caller}/mem"))?;
    let (mut flags, after_handler) = ([0; 8], action.wrapping_add(8));
    memory.read_exact_at(&mut flags, after_handler)?;
    memory.write_all_at(
        &(u64::from_ne_bytes(flags) | libc::SA_RESTART as u64).to_ne_bytes(),
        after_handler,
    )
}

fn group_of(pid: libc::pid_t) -> io::Result<libc::pid_t> {
    // SAFETY: takes no pointers.
    check(unsafe { libc::getpgid(pid) })
}

/// Runs `transfer` on a one-byte message with room for one descriptor, without allocating.
fn with_message<T>(transfer: impl FnOnce(&mut libc::msghdr) -> T) -> T {
    let (mut byte, mut control) = ([0u8], [0u64; 4]);
    let mut data = libc::iovec {
        iov_base: byte.as_mut_ptr().cast(),
        iov_len: 1,
    };
    // SAFETY: all zeroes is an empty message.
    let mut message: libc::msghdr = unsafe { std::mem::zeroed() };
    (message.msg_iov, message.msg_iovlen, message.msg_control) =
        (&mut data, 1, control.as_mut_ptr().cast());
    // SAFETY: arithmetic only.
    message.msg_controllen = unsafe { libc::CMSG_SPACE(size_of::<RawFd>() as u32) } as _;
    transfer(&mut message)
}

pub(super) fn send_listener(courier: &UnixStream, listener: &OwnedFd) -> io::Result<()> {
    // SAFETY: the message has room for this one header and its descriptor.
    with_message(|message| unsafe {
        let header = &mut *libc::CMSG_FIRSTHDR(message);
        (header.cmsg_level, header.cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
        header.cmsg_len = libc::CMSG_LEN(size_of::<RawFd>() as u32) as _;
        libc::CMSG_DATA(header)
            .cast::<RawFd>()
            .write_unaligned(listener.as_raw_fd());
        check(libc::sendmsg(courier.as_raw_fd(), message, 0) as i64).map(drop)
    })
}

fn receive_listener(courier: &UnixStream) -> io::Result<OwnedFd> {
    // SAFETY: the only sender is `send_listener`, so a header that arrives holds one new descriptor.
    with_message(|message| unsafe {
        check(libc::recvmsg(
            courier.as_raw_fd(),
            message,
            libc::MSG_CMSG_CLOEXEC | libc::MSG_DONTWAIT,
        ) as i64)?;
        let header = libc::CMSG_FIRSTHDR(message)
            .as_ref()
            .ok_or_else(|| io::Error::other("no seccomp listener arrived"))?;
        Ok(OwnedFd::from_raw_fd(
            libc::CMSG_DATA(header).cast::<RawFd>().read_unaligned(),
        ))
    })
}
