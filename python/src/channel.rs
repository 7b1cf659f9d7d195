//! What an operation tells its Python caller, and the answers that come back.

use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use protoagent_tools::{AuditRow, Call, ToolError, binding};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

pub(crate) enum Answer {
    Value(Value),
    Failure(ToolError),
    /// A failure that came before the tool's function was reached.
    Rejection(ToolError),
}

tokio::task_local! {
    /// The channel of the operation on this task. A sink, unlike a handler, is given no context.
    pub(crate) static CURRENT: Arc<Channel>;
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event {
    Tool {
        id: u64,
        call: Value,
    },
    Policy {
        id: u64,
        call: Value,
    },
    /// Nobody waits for this answer any more.
    Abandon {
        id: u64,
    },
    Audit {
        row: AuditRow,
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
    HostError(String),
}

pub(crate) struct Channel {
    events: Mutex<Vec<Event>>,
    waker: Waker,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
    next_id: AtomicU64,
    pub(crate) cancelled: CancellationToken,
}

impl Channel {
    pub(crate) fn new(waker: Waker) -> Self {
        let (events, waiting, next_id, cancelled) = Default::default();
        Self {
            events,
            waker,
            waiting,
            next_id,
            cancelled,
        }
    }

    pub(crate) fn send(&self, event: Event) {
        let mut events = lock(&self.events);
        events.push(event);
        let is_first = events.len() == 1;
        drop(events);
        if is_first {
            self.waker.wake();
        }
    }

    /// Takes back a question that Python hasn't read, as when its loop is busy. Says whether it did.
    fn withdraw(&self, question: u64) -> bool {
        let is_it = |event: &Event| matches!(event, Event::Tool { id, .. } | Event::Policy { id, .. } if *id == question);
        let mut events = lock(&self.events);
        let position = events.iter().position(is_it);
        position.map(|position| events.remove(position)).is_some()
    }

    pub(crate) fn take_events(&self) -> Vec<Event> {
        std::mem::take(&mut lock(&self.events))
    }

    pub(crate) fn answer(&self, id: u64, answer: Answer) {
        if let Some(asker) = lock(&self.waiting).remove(&id) {
            _ = asker.send(answer);
        }
    }
}

/// Tells Python to stop working on an answer when the host drops the future that waits for it.
struct Question<'a> {
    channel: &'a Channel,
    id: u64,
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        let was_unanswered = lock(&self.channel.waiting).remove(&self.id).is_some();
        if was_unanswered && !self.channel.withdraw(self.id) {
            self.channel.send(Event::Abandon { id: self.id });
        }
    }
}

async fn ask(mut call: Call, event: fn(u64, Value) -> Event) -> Result<Value, ToolError> {
    let gone = || ToolError::tool("the Python caller is gone");
    let channel = Arc::clone(call.context::<Arc<Channel>>().ok_or_else(gone)?);
    let question = Question {
        channel: &channel,
        id: channel.next_id.fetch_add(1, Ordering::Relaxed),
    };
    let (asker, answer) = oneshot::channel();
    lock(&channel.waiting).insert(question.id, asker);
    let mut fields = json!({"tool": call.tool, "via": call.via, "run_id": *call.run_id, "session_id": *call.session_id});
    fields["name_for_caller"] = binding::name_for_caller(&call).into();
    fields["arguments"] = call.arguments.take();
    channel.send(event(question.id, fields));
    match answer.await.map_err(|_| gone())? {
        Answer::Value(value) => Ok(value),
        Answer::Failure(error) => Err(error),
        Answer::Rejection(error) => Err(binding::reject(&call, error)),
    }
}

pub(crate) async fn call_tool(call: Call) -> Result<Value, ToolError> {
    ask(call, |id, call| Event::Tool { id, call }).await
}

pub(crate) async fn ask_policy(call: Call) -> Result<(), String> {
    ask(call, |id, call| Event::Policy { id, call })
        .await
        .map(drop)
        .map_err(|refusal| refusal.to_string())
}

pub(crate) fn report_row(row: &AuditRow) {
    CURRENT.with(|channel| channel.send(Event::Audit { row: row.clone() }));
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
