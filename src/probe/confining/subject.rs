//! A process of the probe's. It is started as a run's would be, but is a copy of the host.
//!
//! Its standard input is a socket. On that it writes the error number of each attempt, or 0, and
//! then echoes what it reads until the host closes it.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

use rustix::io::{Errno, FdFlags, fcntl_getfd, fcntl_setfd, retry_on_intr};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};

use super::attempts::Attempt;
use super::system::close_range;
use super::targets::Targets;
use crate::sandbox::probing::spawn_with;
use crate::sandbox::{GroupGuard, SandboxPolicy};

/// It ends by itself after this, whatever has become of the host.
const LIFE_SECONDS: u32 = 60;
/// One that is to be killed has survived once it has answered this often, with a pause before
/// each. Answers are counted instead of time, since a busy machine may run neither it nor its killer.
const ANSWERS_OF_A_SURVIVOR: usize = 100;
const PAUSE: Duration = Duration::from_millis(20);

/// The attempts that a subject makes, and at what.
#[derive(Clone)]
pub(super) struct Task {
    pub(super) attempts: Vec<&'static Attempt>,
    pub(super) targets: Arc<Targets>,
}

/// Dropping it kills the process.
pub(super) struct Subject {
    child: Child,
    socket: UnixStream,
    pub(super) guard: Option<GroupGuard>,
}

impl Subject {
    /// With no task, it only waits.
    pub(super) fn start(policy: Option<SandboxPolicy>, task: Option<Task>) -> io::Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let socket = UnixStream::from_std(ours)?;
        // The program is never started.
        let mut command = Command::new("/dev/null");
        command
            .stdin(OwnedFd::from(theirs))
            .stdout(std::process::Stdio::null())
            .stderr(std::process::Stdio::null())
            .kill_on_drop(true);
        if let Some(task) = &task {
            let targets = Arc::clone(&task.targets);
            let leave_open = move || Ok(fcntl_setfd(&targets.left_open, FdFlags::empty())?);
            // SAFETY: between fork and exec this only makes a system call.
            unsafe { command.pre_exec(leave_open) };
        }
        let in_place = Box::new(move || live(task.as_ref()));
        let (child, guard) = spawn_with(command, policy, None, Some(in_place))?;
        Ok(Self {
            child,
            socket,
            guard: Some(guard),
        })
    }

    pub(super) fn id(&self) -> io::Result<u32> {
        self.child.id().ok_or_else(ended_early)
    }

    /// How each of its `count` attempts ended.
    pub(super) async fn results(&mut self, count: usize) -> io::Result<Vec<Result<(), Errno>>> {
        let mut results = Vec::new();
        for _ in 0..count {
            results.push(match self.socket.read_u8().await.or(Err(ended_early()))? {
                0 => Ok(()),
                code => Err(Errno::from_raw_os_error(code.into())),
            });
        }
        Ok(results)
    }

    /// Fails unless it is alive.
    pub(super) async fn answer(&mut self) -> io::Result<()> {
        let echo = async {
            self.socket.write_u8(0).await?;
            self.socket.read_u8().await
        };
        echo.await.map(drop).or(Err(ended_early()))
    }

    /// Whether it dies, as opposed to going on answering.
    pub(super) async fn dies(&mut self) -> bool {
        for _ in 0..ANSWERS_OF_A_SURVIVOR {
            // It says nothing unasked, so a read ends only when it does.
            let has_ended = tokio::time::timeout(PAUSE, self.socket.read_u8())
                .await
                .is_ok();
            if has_ended || self.answer().await.is_err() {
                return true;
            }
        }
        false
    }

    /// Kills it and waits, so that it leaves no zombie.
    pub(super) async fn end(mut self) {
        _ = self.child.kill().await;
    }
}

fn ended_early() -> io::Error {
    io::Error::other("its process ended early")
}

/// All that the forked child does once it is confined. It doesn't allocate.
fn live(task: Option<&Task>) {
    // SAFETY: these install no handler, and the host's descriptors are never used again.
    unsafe {
        for signal in [libc::SIGPIPE, libc::SIGURG, libc::SIGXFSZ] {
            libc::signal(signal, libc::SIG_IGN);
        }
        libc::signal(libc::SIGALRM, libc::SIG_DFL);
        libc::alarm(LIFE_SECONDS);
        // The host waits for this, as it would for a program to start. Until then no supervisor
        // runs, so no call that one would judge can come earlier.
        close_as_exec_would(task.map(|task| &task.targets.left_open));
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }

    // SAFETY: standard input stays open for the life of the process.
    let socket = unsafe { BorrowedFd::borrow_raw(0) };
    let say = |byte: u8| _ = retry_on_intr(|| rustix::io::write(socket, &[byte]));
    if let Some(Task { attempts, targets }) = task {
        for attempt in attempts {
            let code = (attempt.make)(targets).err().map_or(0, Errno::raw_os_error);
            say(u8::try_from(code).unwrap_or(u8::MAX));
        }
    }
    while retry_on_intr(|| rustix::io::read(socket, &mut [0])) == Ok(1) {
        say(0);
    }
    // SAFETY: ends the process, and runs none of the host's handlers.
    unsafe { libc::_exit(0) }
}

/// Closes all but the standard streams, and `left_open` unless the sandbox has marked it.
///
/// # Safety
///
/// Nothing may rely on the closed descriptors again.
unsafe fn close_as_exec_would(left_open: Option<&OwnedFd>) {
    let kept = left_open.filter(|descriptor| fcntl_getfd(descriptor) == Ok(FdFlags::empty()));
    let kept = kept.map_or(0, AsRawFd::as_raw_fd).max(2);
    // SAFETY: the caller vouches for it.
    unsafe {
        close_range(3..=kept - 1);
        close_range(kept + 1..=RawFd::MAX);
    }
}
