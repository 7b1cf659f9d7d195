//! A confined child process with its own folder and bridge, whether it is a guest or any program.

use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use protoagent_runtime::BRIDGE_VARIABLE;
use protoagent_runtime::server::Bridge;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio_util::task::TaskTracker;

use crate::blocking::off_thread;
use crate::executor::{Ending, JobHandler, Stream};
use crate::process::{PIPE_LIMIT, ProcessGroup, TempFolder, describe_exit};
use crate::sandbox::{Inherited, SandboxPolicy};
use crate::{Confinement, Error, Grants, Sandbox, Settings, Transport};

/// Starts processes under a host's settings, and cleans up after them.
pub(super) struct Spawner {
    settings: Arc<Settings>,
    /// Reaping processes and removing folders, which no outcome needs to wait for.
    cleanup_tasks: TaskTracker,
}

impl Spawner {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        let cleanup_tasks = TaskTracker::new();
        Self {
            settings,
            cleanup_tasks,
        }
    }

    pub(super) fn grants(&self) -> &Grants {
        &self.settings.script_grants
    }

    pub(super) fn confinement(&self) -> Result<Confinement, Error> {
        let mode = self.settings.sandbox();
        let confinement = Confinement::under(mode)?;
        let has_network = mode == Sandbox::Off || self.grants().network;
        if self.settings.transport == Some(Transport::Tcp) && !has_network {
            return Err(Error::new("the sandbox would block a bridge over TCP")
                .with_help("add `--sandbox off`, or leave `--transport` out"));
        }
        Ok(confinement)
    }

    /// Starts a process that learns its token some other way.
    pub(super) fn spawn(
        &self,
        command: Command,
        policy: SandboxPolicy,
        folder: TempFolder,
    ) -> Result<BridgedProcess, Error> {
        self.spawn_with(|_token| command, policy, folder)
    }

    /// Starts the command that `command_for` makes from the new bridge's token.
    pub(super) fn spawn_with(
        &self,
        command_for: impl FnOnce(&str) -> Command,
        policy: SandboxPolicy,
        folder: TempFolder,
    ) -> Result<BridgedProcess, Error> {
        let (bridge, inherited) = open_bridge(self.settings.transport)
            .map_err(|cause| Error::new(format!("can't open the bridge: {cause}")))?;
        let mut command = command_for(bridge.token());
        command.env(BRIDGE_VARIABLE, bridge.address());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let program = PathBuf::from(command.as_std().get_program());
        let policy = (self.settings.sandbox() != Sandbox::Off).then_some(policy);
        let group = ProcessGroup::spawn(command, policy, inherited.as_ref())
            .map_err(|cause| Error::io("can't start", &program, &cause))?;
        Ok(BridgedProcess {
            group,
            bridge,
            folder,
            cleanup_tasks: self.cleanup_tasks.clone(),
        })
    }

    pub(super) async fn finish_cleanup(&self) {
        self.cleanup_tasks.close();
        self.cleanup_tasks.wait().await;
    }
}

fn open_bridge(transport: Option<Transport>) -> io::Result<(Bridge, Option<Inherited>)> {
    match transport {
        #[cfg(unix)]
        None | Some(Transport::Fd) => Bridge::pair().map(|(bridge, theirs)| (bridge, Some(theirs))),
        #[cfg(not(unix))]
        Some(Transport::Fd) => Err(io::Error::other("the fd transport needs Unix")),
        _ => Ok((Bridge::tcp()?, None)),
    }
}

/// The fields are dropped in this order, so the processes die before their bridge and their folder go.
pub(super) struct BridgedProcess {
    group: ProcessGroup,
    bridge: Bridge,
    folder: TempFolder,
    cleanup_tasks: TaskTracker,
}

impl BridgedProcess {
    pub(super) fn token(&self) -> &str {
        self.bridge.token()
    }

    pub(super) fn is_running(&mut self) -> bool {
        matches!(self.group.leader.try_wait(), Ok(None))
    }

    /// Kills it, and waits until it has gone.
    pub(super) async fn end(mut self) {
        self.group.kill();
        _ = self.group.wait().await;
    }

    /// Serves its calls and output until it exits, is stopped, or `done` gives its status.
    pub(super) async fn serve(
        self,
        handler: &dyn JobHandler,
        done: impl Future<Output = i32> + Send,
    ) -> Ending {
        // Variables are dropped in reverse, and this future can be dropped at any time. The group
        // must be killed before its bridge closes, or it would see its call fail and act on that.
        let folder = self.folder;
        let mut calls = Box::pin(serve_calls(self.bridge, handler));
        let mut group = self.group;

        let mut stdout = group.leader.stdout.take();
        let mut stderr = group.leader.stderr.take();
        let mut forward_output = async || {
            tokio::join!(
                forward(stdout.as_mut(), Stream::Stdout, handler),
                forward(stderr.as_mut(), Stream::Stderr, handler),
            );
        };
        // In a set, these are polled only when they have news, and not for every call.
        let mut endings = FuturesUnordered::from_iter([
            group.wait_while(forward_output()).map(ending_of).boxed(),
            done.map(Ending::Finished).boxed(),
            handler.stop_signal().map(Ending::Stopped).boxed(),
        ]);
        let ending = tokio::select! {
            ending = endings.select_next_some() => ending,
            never = &mut calls => match never {},
        };
        drop(endings);
        group.kill();
        drop(calls);
        if let Ending::Stopped(_) = ending {
            _ = group.wait_while(forward_output()).await;
        } else {
            _ = tokio::time::timeout(PIPE_LIMIT, forward_output()).await;
        }
        // Nothing of it can act any more, so the outcome needn't wait for the rest.
        self.cleanup_tasks.spawn(async move {
            _ = tokio::join!(off_thread(move || drop(folder)), group.wait());
        });
        ending
    }
}

/// A bridge that closes doesn't end its job, so this never completes.
async fn serve_calls(bridge: Bridge, handler: &dyn JobHandler) -> std::convert::Infallible {
    if let Err(error) = bridge.serve(|request| handler.call(request)).await {
        tracing::debug!(%error, "the bridge closed");
    }
    std::future::pending().await
}

/// Hands over what comes through a pipe, to its end. Safe to cancel and to call again.
async fn forward(
    pipe: Option<&mut (impl AsyncRead + Unpin)>,
    stream: Stream,
    handler: &dyn JobHandler,
) {
    let Some(pipe) = pipe else { return };
    let mut chunk = Vec::with_capacity(16 << 10);
    while let Ok(1..) = pipe.read_buf(&mut chunk).await {
        handler.output(stream, &chunk);
        chunk.clear();
    }
}

fn ending_of(status: io::Result<ExitStatus>) -> Ending {
    match status {
        Ok(status) => match status.code() {
            Some(code) => Ending::Finished(code),
            None => Ending::Died(describe_exit(status)),
        },
        Err(cause) => Ending::Died(format!("couldn't be waited for: {cause}")),
    }
}
