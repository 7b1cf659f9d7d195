//! Child processes that end as a group, and what they leave on disk and in their pipes.

mod capture;
mod folder;

use std::io;
use std::process::ExitStatus;

use tokio::process::{Child, Command};

pub(crate) use capture::Capture;
pub(crate) use folder::TempFolder;

use crate::sandbox::{self, Guard, Inherited, SandboxPolicy};

/// A process and its descendants. Dropping it kills them all.
pub(crate) struct ProcessGroup {
    pub(crate) leader: Child,
    /// `None` once the group has been killed, since its number may then go to another.
    id: Option<u32>,
    _guard: Guard,
}

impl ProcessGroup {
    pub(crate) fn spawn(
        mut command: Command,
        cage: Option<SandboxPolicy>,
        inherit: Option<&Inherited>,
    ) -> io::Result<Self> {
        command.kill_on_drop(true);
        let (leader, guard) = sandbox::spawn(command, cage, inherit)?;
        Ok(Self {
            id: leader.id(),
            leader,
            _guard: guard,
        })
    }

    /// Waits for the leader, then kills whatever it left running.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.leader.wait().await;
        self.kill();
        status
    }

    /// Waits for the leader while `reading` drains its pipes, then lets that finish.
    pub(crate) async fn wait_while(
        &mut self,
        reading: impl Future<Output = ()>,
    ) -> io::Result<ExitStatus> {
        let mut reading = std::pin::pin!(reading);
        tokio::select! {
            () = &mut reading => self.wait().await,
            status = self.wait() => {
                // Only a process that left the group, with the sandbox off, can still hold the pipes.
                _ = tokio::time::timeout(std::time::Duration::from_millis(200), reading).await;
                status
            }
        }
    }

    pub(crate) fn kill(&mut self) {
        if let Some(id) = self.id.take() {
            signal_group(id, true);
        }
    }

    /// Asks the group to stop.
    pub(crate) fn terminate(&self) {
        if let Some(id) = self.id {
            signal_group(id, false);
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
    }
}

#[cfg(unix)]
fn signal_group(id: u32, force: bool) {
    // SAFETY: takes no pointers.
    unsafe {
        libc::killpg(
            id as libc::pid_t,
            if force { libc::SIGKILL } else { libc::SIGTERM },
        )
    };
}

#[cfg(not(unix))]
fn signal_group(id: u32, force: bool) {
    let mut taskkill = std::process::Command::new("taskkill");
    _ = taskkill
        .args(["/T", "/PID", &id.to_string()])
        .args(force.then_some("/F"))
        .output();
}

/// How a process ended, in words that follow its name.
pub(crate) fn describe_exit(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with status {code}"),
        None => format!("was ended by {status}"),
    }
}

/// Where `program` is, as a shell would find it. Links are kept, since a virtual environment is one.
pub(crate) fn locate(program: &std::path::Path) -> Option<std::path::PathBuf> {
    let found = if program.components().count() > 1 {
        program.is_file().then(|| program.to_owned())
    } else {
        let mut name = program.as_os_str().to_owned();
        if program.extension().is_none() {
            name.push(std::env::consts::EXE_SUFFIX);
        }
        std::env::split_paths(&std::env::var_os("PATH")?)
            .map(|folder| folder.join(&name))
            .find(|path| path.is_file())
    };
    std::path::absolute(found?).ok()
}
