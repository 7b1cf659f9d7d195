//! Kills a process group when the host dies, even by SIGKILL.
//!
//! A shell waits for the end of a pipe that only the host holds, and then kills its own group. It
//! is a member of that group, so its signal can't reach a later group with the same number. It is
//! outside the sandbox, so a script can't signal it.

use std::io;
use std::process::Stdio;

use tokio::process::{Child, Command};

const SCRIPT: &str = "read _; kill -s KILL 0";

/// What the host sends a group without meaning to end it at once. The kernel adds SIGHUP when it
/// wakes a paused group whose host has died.
const IGNORED_SIGNALS: [libc::c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

/// Dropping it kills the group.
pub(super) struct Watchdog {
    _shell: Child,
}

impl Watchdog {
    /// `group` must be in the host's session.
    pub(super) fn join(group: u32) -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", SCRIPT])
            .env_clear()
            .current_dir("/")
            .process_group(group.cast_signed())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // Not `trap`, since a signal may come before the shell has read its script.
        let ignore_signals = || {
            for signal in IGNORED_SIGNALS {
                // SAFETY: installs no handler.
                unsafe { libc::signal(signal, libc::SIG_IGN) };
            }
            Ok(())
        };
        // SAFETY: between fork and exec this only makes system calls.
        unsafe { command.pre_exec(ignore_signals) };
        Ok(Self {
            _shell: command.spawn()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process_group};
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn it_outlasts_polite_signals_and_kills_the_whole_group_when_the_pipe_ends() {
        let mut leader = Command::new("/bin/sh")
            .args(["-c", "trap '' HUP INT TERM; sleep 60 & echo; wait"])
            .process_group(0)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let group = leader.id().unwrap();
        let mut stdout = leader.stdout.take().unwrap();
        stdout.read_u8().await.unwrap();

        let watchdog = Watchdog::join(group).unwrap();
        for signal in [Signal::HUP, Signal::INT, Signal::TERM] {
            kill_process_group(Pid::from_raw(group.cast_signed()).unwrap(), signal).unwrap();
        }
        assert!(leader.try_wait().unwrap().is_none());
        drop(watchdog);
        assert_eq!(leader.wait().await.unwrap().signal(), Some(libc::SIGKILL));
        // The grandchild holds the pipe for as long as it lives.
        let end = tokio::time::timeout(std::time::Duration::from_secs(30), stdout.read_u8());
        assert!(end.await.unwrap().is_err());
    }
}
