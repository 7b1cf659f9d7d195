//! What an operation tells its Python caller, and the answers that come back.

use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use protoagent_tools::{AuditRow, Error, Event, HostErrorKind, Output, ToolError};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::callbacks::SharedCall;

pub(crate) enum Answer {
    Output(Output),
    Failure(ToolError),
    /// A failure that came before the tool's function was reached.
    Rejection(ToolError),
    /// A person must say yes first.
    NeedsApproval,
}

impl Answer {
    pub(crate) fn caller_is_gone() -> Self {
        Self::Failure(ToolError::tool("the Python caller is gone"))
    }
}

tokio::task_local! {
    /// The channel of the operation on this task. A sink, unlike a handler, is given no context.
    pub(crate) static CURRENT: Arc<Channel>;
}

/// Which of the caller's functions is to run.
#[derive(Serialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub(crate) enum Task {
    Tool,
    Fake,
    Policy,
    Approve {
        text: String,
        text_for_all: String,
        also_waiting: Vec<SharedCall>,
    },
}

#[derive(Serialize)]
#[serde(tag = "message", rename_all = "snake_case")]
pub(crate) enum Message {
    Job {
        id: u64,
        task: Task,
        call: SharedCall,
    },
    /// Nobody waits for this answer any more.
    Abandon {
        id: u64,
    },
    Audit {
        row: AuditRow,
    },
    Event {
        event: Event,
    },
    End {
        ending: Ending,
        warnings: Vec<String>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Value(Value),
    ToolError(ToolError),
    HostError { error: String, kind: HostErrorKind },
}

impl Ending {
    pub(crate) fn unanswered(cause: &str) -> Self {
        let (error, kind) = (cause.to_owned(), HostErrorKind::Other);
        Self::HostError { error, kind }
    }
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        let (error, kind) = (error.to_string(), error.kind());
        Self::HostError { error, kind }
    }
}

pub(crate) struct Channel {
    messages: Mutex<Vec<Message>>,
    waker: Waker,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
    next_id: AtomicU64,
    pub(crate) cancelled: CancellationToken,
}

impl Channel {
    pub(crate) fn new(waker: Waker) -> Self {
        let (messages, waiting, next_id, cancelled) = Default::default();
        Self {
            messages,
            waker,
            waiting,
            next_id,
            cancelled,
        }
    }

    pub(crate) fn send(&self, message: Message) {
        let mut messages = lock(&self.messages);
        messages.push(message);
        let is_first = messages.len() == 1;
        drop(messages);
        if is_first {
            self.waker.wake();
        }
    }

    /// Has Python run one of the caller's functions on a call.
    pub(crate) async fn ask(&self, task: Task, call: SharedCall) -> Answer {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let _job = OpenJob { channel: self, id };
        let (asker, answer) = oneshot::channel();
        lock(&self.waiting).insert(id, asker);
        self.send(Message::Job { id, task, call });
        answer.await.unwrap_or_else(|_| Answer::caller_is_gone())
    }

    /// Takes back a job that Python hasn't read, as when its loop is busy. Says whether it did.
    fn withdraw(&self, job: u64) -> bool {
        let is_it = |message: &Message| matches!(message, Message::Job { id, .. } if *id == job);
        let mut messages = lock(&self.messages);
        let position = messages.iter().position(is_it);
        position.map(|position| messages.remove(position)).is_some()
    }

    pub(crate) fn take_messages(&self) -> Vec<Message> {
        std::mem::take(&mut lock(&self.messages))
    }

    pub(crate) fn answer(&self, id: u64, answer: Answer) {
        if let Some(asker) = lock(&self.waiting).remove(&id) {
            _ = asker.send(answer);
        }
    }
}

/// Tells Python to stop working on an answer when the host drops the future that waits for it.
struct OpenJob<'a> {
    channel: &'a Channel,
    id: u64,
}

impl Drop for OpenJob<'_> {
    fn drop(&mut self) {
        let was_unanswered = lock(&self.channel.waiting).remove(&self.id).is_some();
        if was_unanswered && !self.channel.withdraw(self.id) {
            self.channel.send(Message::Abandon { id: self.id });
        }
    }
}

#[cfg(unix)]
type Socket = std::os::unix::net::UnixStream;
#[cfg(windows)]
type Socket = std::net::TcpStream;

/// One end of a non-blocking socket pair, whose other end Python waits on.
pub(crate) struct Waker(Socket);

impl Waker {
    pub(crate) fn adopt(socket: i64) -> Self {
        // SAFETY: the package passes the result of `socket.detach()`, which is open and has no other owner.
        #[cfg(unix)]
        let socket = unsafe { std::os::fd::FromRawFd::from_raw_fd(socket as _) };
        // SAFETY: as above.
        #[cfg(windows)]
        let socket = unsafe { std::os::windows::io::FromRawSocket::from_raw_socket(socket as _) };
        Self(socket)
    }

    fn wake(&self) {
        // A full socket will wake its reader anyway, and a closed one has none.
        _ = (&self.0).write(&[1]);
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
