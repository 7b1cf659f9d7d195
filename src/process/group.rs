//! A child process together with its descendants.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::process::{Child, Command};

use crate::sandbox::{self, GroupGuard, Inherited, SandboxPolicy};

/// How long pipes are read after the group has ended. Only a process that left the group, with the
/// sandbox off, can still hold them.
pub(crate) const PIPE_LIMIT: Duration = Duration::from_millis(200);

/// A process and its descendants. Dropping it kills them all.
pub(crate) struct ProcessGroup {
    pub(crate) leader: Child,
    /// `None` once the group has been killed, since its number may then go to another.
    id: Option<u32>,
    _guard: GroupGuard,
}

impl ProcessGroup {
    /// Starts `command`, confined if it has a policy.
    pub(crate) fn spawn(
        mut command: Command,
        policy: Option<SandboxPolicy>,
        inherit: Option<&Inherited>,
    ) -> io::Result<Self> {
        command.kill_on_drop(true);
        let (leader, guard) = sandbox::spawn(command, policy, inherit)?;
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
                _ = tokio::time::timeout(PIPE_LIMIT, reading).await;
                status
            }
        }
    }

    /// Ends every process in the group at once.
    pub(crate) fn kill(&mut self) {
        if let Some(id) = self.id.take() {
            stop_group(id, StopRequest::Kill);
        }
    }

    /// Asks the group to stop.
    pub(crate) fn terminate(&self) {
        if let Some(id) = self.id {
            stop_group(id, StopRequest::Terminate);
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
    }
}

enum StopRequest {
    Terminate,
    Kill,
}

#[cfg(unix)]
fn stop_group(id: u32, request: StopRequest) {
    use rustix::process::{Pid, Signal, kill_process_group};

    let signal = match request {
        StopRequest::Terminate => Signal::TERM,
        StopRequest::Kill => Signal::KILL,
    };
    if let Some(group) = Pid::from_raw(id.cast_signed()) {
        // This fails if the group has ended already.
        _ = kill_process_group(group, signal);
    }
}

#[cfg(not(unix))]
fn stop_group(id: u32, request: StopRequest) {
    let mut taskkill = std::process::Command::new("taskkill");
    taskkill.args(["/T", "/PID", &id.to_string()]);
    if let StopRequest::Kill = request {
        taskkill.arg("/F");
    }
    _ = taskkill.output();
}

/// How a process ended, in words that follow its name.
pub(crate) fn describe_exit(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with status {code}"),
        None => format!("was ended by {status}"),
    }
}
