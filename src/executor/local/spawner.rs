//! Starts processes under a host's settings, and cleans up after them.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use protoagent_runtime::BRIDGE_VARIABLE;
use protoagent_runtime::server::Bridge;
use tokio::process::Command;
use tokio_util::task::TaskTracker;

use super::process::{BridgedProcess, ChildProcess};
use crate::blocking::off_thread;
use crate::probe::Prober;
use crate::process::{ProcessGroup, TempFolder, TempFolders};
use crate::sandbox::{Confined, Inherited, SandboxPolicy};
use crate::{Confinement, Error, Grants, Sandbox, Settings, Transport};

/// Clones share their clean-up.
#[derive(Clone)]
pub(super) struct Spawner {
    pub(super) settings: Arc<Settings>,
    pub(super) folders: TempFolders,
    /// Reaping processes and removing folders, which no outcome needs to wait for.
    cleanup_tasks: TaskTracker,
}

impl Spawner {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        let cleanup_tasks = TaskTracker::new();
        Self {
            settings,
            folders: TempFolders::new(),
            cleanup_tasks,
        }
    }

    pub(super) fn grants(&self) -> &Grants {
        &self.settings.script_grants
    }

    pub(super) fn policy(&self, scratch: &Path) -> Result<SandboxPolicy, Error> {
        SandboxPolicy::new(scratch, self.grants(), self.settings.run_limits())
    }

    pub(super) async fn confinement(&self, prober: &Prober) -> Result<Confinement, Error> {
        self.settings.check_run_limits()?;
        let mode = self.settings.sandbox();
        let confinement = prober.confinement(mode, Confined::Scripts).await?;
        let has_network = mode == Sandbox::Off || self.grants().network;
        if self.settings.transport == Some(Transport::Tcp) && !has_network {
            return Err(Error::new("the sandbox would block a bridge over TCP")
                .with_help("add `--sandbox off`, or leave `--transport` out"));
        }
        Ok(confinement)
    }

    /// Starts the command that `command_for` makes from the new bridge's token.
    pub(super) fn spawn(
        &self,
        command_for: impl FnOnce(&str) -> Command,
        policy: SandboxPolicy,
    ) -> Result<BridgedProcess, Error> {
        let (bridge, inherited) = self.open_bridge()?;
        let mut command = command_for(bridge.token());
        command.env(BRIDGE_VARIABLE, bridge.address());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let program = PathBuf::from(command.as_std().get_program());
        let policy = (self.settings.sandbox() != Sandbox::Off).then_some(policy);
        let group = ProcessGroup::spawn(command, policy, inherited.as_ref())
            .map_err(|cause| Error::io("can't start", &program, &cause))?;
        let process = ChildProcess::new(group, self.cleanup_tasks.clone());
        Ok(BridgedProcess { process, bridge })
    }

    /// A bridge with a new token, and the descriptor that its process needs, if any.
    pub(super) fn open_bridge(&self) -> Result<(Bridge, Option<Inherited>), Error> {
        let opened: io::Result<_> = match self.settings.transport {
            #[cfg(unix)]
            None | Some(Transport::Fd) => {
                Bridge::pair().map(|(bridge, theirs)| (bridge, Some(theirs)))
            }
            #[cfg(not(unix))]
            Some(Transport::Fd) => Err(io::Error::other("the fd transport needs Unix")),
            _ => Bridge::tcp().map(|bridge| (bridge, None)),
        };
        opened.map_err(|cause| Error::new(format!("can't open the bridge: {cause}")))
    }

    /// Kills the process now, and removes the folder in the background. The future completes when
    /// both have gone. Outside a runtime, it is all done at once.
    pub(super) fn discard(
        &self,
        process: Option<ChildProcess>,
        folder: TempFolder,
    ) -> BoxFuture<'static, ()> {
        if tokio::runtime::Handle::try_current().is_err() {
            drop(process);
            return Box::pin(std::future::ready(()));
        }
        let reaping = process.map(ChildProcess::end);
        let cleaning = self.cleanup_tasks.spawn(async move {
            if let Some(reaping) = reaping {
                _ = reaping.await;
            }
            _ = off_thread(move || drop(folder)).await;
        });
        Box::pin(async { drop(cleaning.await) })
    }

    pub(super) async fn finish_cleanup(&self) {
        self.cleanup_tasks.close();
        self.cleanup_tasks.wait().await;
    }
}
