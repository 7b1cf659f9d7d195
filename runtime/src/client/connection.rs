//! The program's end of the bridge.
//!
//! One thread writes requests and one reads replies. A call only waits, so it needs no particular
//! executor, and dropping it can't tear a frame.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Poll, Waker};
use std::{future, mem, thread};

use serde::{Deserialize, Serialize};

use crate::frame::{FRAME_LIMIT, Reply, encode};
use crate::{Error, Output};

/// The calls that await a reply, or `None` once the connection has closed.
type Waiting = Mutex<Option<HashMap<u64, WaitingCall>>>;

pub(super) struct Connection {
    /// The ids of the calls to send.
    queue: Sender<u64>,
    waiting: Arc<Waiting>,
    last_id: AtomicU64,
}

#[derive(Serialize)]
struct RequestFrame<'a, A> {
    id: u64,
    tool: &'a str,
    args: A,
}

#[derive(Deserialize)]
struct ReplyHead {
    id: u64,
    ok: bool,
}

/// What a call's future shares with the two threads.
struct Call {
    request: Vec<u8>,
    reply: Option<Result<Output, Error>>,
    waker: Waker,
}

/// A call, for as long as its future lives. Dropping this unanswered fails the call.
struct WaitingCall(Weak<Mutex<Call>>);

impl WaitingCall {
    fn take_request(&self) -> Option<Vec<u8>> {
        let call = self.0.upgrade()?;
        Some(mem::take(&mut lock(&call).request))
    }

    fn answer(self, reply: Result<Output, Error>) {
        if let Some(call) = self.0.upgrade() {
            lock(&call).reply = Some(reply);
        }
    }
}

impl Drop for WaitingCall {
    fn drop(&mut self) {
        let Some(call) = self.0.upgrade() else { return };
        let mut call = lock(&call);
        call.reply.get_or_insert_with(|| Err(closed()));
        let waker = call.waker.clone();
        // An executor may poll at once.
        drop(call);
        waker.wake();
    }
}

impl Connection {
    /// Sends the token, and starts the threads.
    pub(super) fn start(address: &str, token: &str) -> io::Result<Self> {
        let (reader, mut writer) = open(address)?;
        writer.write_all(format!("{token}\n").as_bytes())?;
        let (queue, ids) = channel();
        let waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        let (for_writer, for_reader) = (Arc::clone(&waiting), Arc::clone(&waiting));
        let named = |name: &str| thread::Builder::new().name(name.into());
        named("protoagent-requests").spawn(move || send(writer, ids, &for_writer))?;
        named("protoagent-replies").spawn(move || deliver(reader, &for_reader))?;
        Ok(Self {
            queue,
            waiting,
            last_id: AtomicU64::new(0),
        })
    }

    /// A call that is sent when it is first polled, or what is wrong with its arguments.
    pub(super) fn call(&self, tool: &str, args: impl Serialize) -> Result<Reply<'static>, String> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let call = Arc::new(Mutex::new(Call {
            request: encode(&RequestFrame { id, tool, args }, Vec::new())?,
            reply: None,
            waker: Waker::noop().clone(),
        }));
        let (queue, waiting) = (self.queue.clone(), Arc::clone(&self.waiting));
        Ok(Box::pin(async move {
            let held = WaitingCall(Arc::downgrade(&call));
            lock(&waiting).as_mut().ok_or_else(closed)?.insert(id, held);
            queue.send(id).map_err(|_| closed())?;
            let replied = future::poll_fn(|context| {
                let mut call = lock(&call);
                call.waker.clone_from(context.waker());
                call.reply.take().map_or(Poll::Pending, Poll::Ready)
            });
            replied.await
        }))
    }
}

fn open(address: &str) -> io::Result<(Box<dyn Read + Send>, Box<dyn Write + Send>)> {
    match address.split_once(':') {
        Some(("tcp", socket_address)) => {
            let stream = TcpStream::connect(socket_address)?;
            stream.set_nodelay(true)?;
            Ok((Box::new(stream.try_clone()?), Box::new(stream)))
        }
        #[cfg(unix)]
        Some(("fd", number)) => {
            let number = number.parse::<u16>().map_err(io::Error::other)?;
            // SAFETY: the number is only duplicated, which fails cleanly if nothing is open under
            // it.
            let handed = unsafe { std::os::fd::BorrowedFd::borrow_raw(number.into()) };
            let stream = std::os::unix::net::UnixStream::from(handed.try_clone_to_owned()?);
            // A subprocess inherits the variable but may have something else under that number.
            stream.peer_addr()?;
            Ok((Box::new(stream.try_clone()?), Box::new(stream)))
        }
        _ => Err(io::Error::other("expected fd:N or tcp:127.0.0.1:PORT")),
    }
}

/// Writes each request whole, unless its call has been dropped or has failed by its turn.
fn send(mut writer: impl Write, ids: Receiver<u64>, waiting: &Waiting) {
    let take_request = |id| lock(waiting).as_ref()?.get(&id)?.take_request();
    for id in ids {
        if take_request(id).is_none_or(|request| writer.write_all(&request).is_err()) {
            drop(remove(waiting, id));
        }
    }
}

/// Hands each reply to its caller until the connection ends, which fails the calls still waiting.
fn deliver(reader: impl Read, waiting: &Waiting) {
    let mut reader = BufReader::new(reader);
    loop {
        let mut line = Vec::new();
        let mut limited = reader.by_ref().take(FRAME_LIMIT as u64 + 1);
        if limited.read_until(b'\n', &mut line).is_err() || !line.ends_with(b"\n") {
            break;
        }
        let Ok(ReplyHead { id, ok }) = serde_json::from_slice(&line) else {
            continue;
        };
        let reply = if ok {
            serde_json::from_slice(&line).map(Ok)
        } else {
            serde_json::from_slice(&line).map(Err)
        };
        let unreadable = |error| Err(Error::tool(format!("unreadable reply: {error}")));
        if let Some(call) = remove(waiting, id) {
            call.answer(reply.unwrap_or_else(unreadable));
        }
    }
    // They are woken once the lock is free.
    let unanswered = lock(waiting).take();
    drop(unanswered);
}

fn remove(waiting: &Waiting, id: u64) -> Option<WaitingCall> {
    lock(waiting).as_mut()?.remove(&id)
}

fn closed() -> Error {
    Error::tool("the host closed the connection")
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
