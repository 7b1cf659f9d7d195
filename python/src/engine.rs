//! The thread on which a host works.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use protoagent_tools::{Host, binding};
use pyo3::PyResult;
use tokio::runtime::{Builder, Handle};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::channel::{CURRENT, Channel, Ending, Message};
use crate::host_error;
use crate::request::Request;
use crate::sessions::Sessions;

/// What a main thread has, on which the host's limits on nesting were set.
const STACK_SIZE: usize = 8 << 20;

pub(crate) struct Engine {
    host: Host,
    sessions: Arc<Sessions>,
    /// Started on first use, so that a server can build its host and then fork its workers.
    worker: OnceLock<Result<Worker, String>>,
    operations: TaskTracker,
    closing: CancellationToken,
}

struct Worker {
    runtime: Handle,
    process: u32,
}

impl Engine {
    pub(crate) fn new(host: Host) -> Self {
        Self {
            host,
            sessions: Arc::default(),
            worker: OnceLock::new(),
            operations: TaskTracker::new(),
            closing: CancellationToken::new(),
        }
    }

    pub(crate) fn host(&self) -> PyResult<&Host> {
        if self.is_inherited() {
            Err(host_error(
                "this host was in use before the process forked: create a new Host in the child",
            ))
        } else if self.closing.is_cancelled() {
            Err(host_error("this host is closed"))
        } else {
            Ok(&self.host)
        }
    }

    pub(crate) fn open_session(&self) -> PyResult<u64> {
        Ok(self.sessions.add(self.host()?.session()))
    }

    /// Ends a session that Python no longer holds.
    pub(crate) fn forget_session(&self, number: u64) {
        if self.is_inherited() {
            return;
        }
        let session = self.sessions.remove(number);
        // There, its folder is removed in the background.
        if let Some(Ok(worker)) = self.worker.get() {
            worker.runtime.spawn(async { drop(session) });
        }
    }

    pub(crate) fn start(&self, request: Request, channel: Arc<Channel>) -> PyResult<()> {
        let (host, closing, runtime) =
            (self.host()?.clone(), self.closing.clone(), self.runtime()?);
        let session = request.session.and_then(|number| self.sessions.get(number));
        let unfinished = Ending::unanswered("the host stopped before it could answer");
        let mut end = End {
            channel: Arc::clone(&channel),
            ending: Some(unfinished),
            warnings: Vec::new(),
        };
        let operation = CURRENT.scope(Arc::clone(&channel), async move {
            let cancelled = channel.cancelled.clone();
            let stop = async move { _ = closing.run_until_cancelled(cancelled.cancelled()).await };
            let depth = request.depth;
            let answering = request.answer(&host, session.as_deref(), channel, stop);
            let ending = binding::inside_runs(depth, answering).await;
            end.set(ending, host.take_warnings());
        });
        self.operations.spawn_on(operation, runtime);
        Ok(())
    }

    pub(crate) fn close(&self, channel: Arc<Channel>) -> PyResult<()> {
        let end = End {
            channel,
            ending: Some(Ending::Value(().into())),
            warnings: Vec::new(),
        };
        if self.is_inherited() {
            return Ok(());
        }
        if self.worker.get().is_some() {
            // Dropped with the runtime, after all else is over.
            self.runtime()?.spawn(async move {
                let _end = end;
                std::future::pending::<()>().await;
            });
        }
        self.closing.cancel();
        Ok(())
    }

    fn runtime(&self) -> PyResult<&Handle> {
        let worker = self.worker.get_or_init(|| {
            self.spawn_worker()
                .map_err(|cause| format!("can't start: {cause}"))
        });
        worker
            .as_ref()
            .map(|worker| &worker.runtime)
            .map_err(host_error)
    }

    fn spawn_worker(&self) -> std::io::Result<Worker> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let worker = Worker {
            runtime: runtime.handle().clone(),
            process: std::process::id(),
        };
        let (host, operations, closing) = (
            self.host.clone(),
            self.operations.clone(),
            self.closing.clone(),
        );
        let sessions = Arc::clone(&self.sessions);
        std::thread::Builder::new()
            .name("protoagent-host".to_owned())
            .stack_size(STACK_SIZE)
            .spawn(move || {
                runtime.block_on(async {
                    closing.cancelled().await;
                    operations.close();
                    operations.wait().await;
                    host.close().await;
                    drop(sessions);
                });
                runtime.shutdown_timeout(Duration::from_millis(100));
            })?;
        Ok(worker)
    }

    fn is_inherited(&self) -> bool {
        matches!(self.worker.get(), Some(Ok(worker)) if worker.process != std::process::id())
    }
}

/// After a fork, the lost thread's clones of the host and its sessions keep this from killing the parent's processes.
impl Drop for Engine {
    fn drop(&mut self) {
        if !self.is_inherited() {
            self.closing.cancel();
        }
    }
}

/// Sends an operation's last message when dropped, so that not even a panic leaves Python waiting.
struct End {
    channel: Arc<Channel>,
    ending: Option<Ending>,
    warnings: Vec<String>,
}

impl End {
    fn set(&mut self, ending: Ending, warnings: Vec<String>) {
        (self.ending, self.warnings) = (Some(ending), warnings);
    }
}

impl Drop for End {
    fn drop(&mut self) {
        if let Some(ending) = self.ending.take() {
            self.channel.send(Message::End {
                ending,
                warnings: std::mem::take(&mut self.warnings),
            });
        }
    }
}
