//! The program's end of the bridge.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};

use crate::frame::{FRAME_LIMIT, encode};
use crate::{BRIDGE_VARIABLE, Error, ErrorKind, Output, TOKEN_VARIABLE};

const NO_HOST: &str =
    "no host is connected: start this program with `protoagent-tools exec -- PROGRAM`";

/// The calls that await a reply, or `None` once the connection has closed.
type Waiting = Mutex<Option<HashMap<u64, SyncSender<Result<Output, Error>>>>>;

/// A run's connection to its host. Clones share it, and calls from several threads overlap.
#[derive(Clone)]
pub struct Client(Arc<Connection>);

struct Connection {
    writer: Mutex<Box<dyn Write + Send>>,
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

impl Client {
    /// The connection that the host named in this process's environment. Every call gives the same
    /// one.
    pub fn from_env() -> Result<Self, Error> {
        static SHARED: OnceLock<Result<Client, Error>> = OnceLock::new();
        let connect = || {
            let address = std::env::var(BRIDGE_VARIABLE);
            let token = std::env::var(TOKEN_VARIABLE);
            match (address, token) {
                (Ok(address), Ok(token)) => Self::connect(&address, &token),
                _ => Err(Error::tool(NO_HOST)),
            }
        };
        SHARED.get_or_init(connect).clone()
    }

    /// Connects to `address`, a value of [`BRIDGE_VARIABLE`]. A wrong token fails the first call.
    pub fn connect(address: &str, token: &str) -> Result<Self, Error> {
        let connection = Connection::start(address, token)
            .map_err(|error| Error::tool(format!("can't reach the host at {address}: {error}")))?;
        Ok(Self(Arc::new(connection)))
    }

    /// Calls a tool and waits for its reply.
    pub fn call(&self, tool: &str, arguments: &impl Serialize) -> Result<Output, Error> {
        let closed = || Error::tool("the host closed the connection");
        let id = self.0.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let request = RequestFrame {
            id,
            tool,
            args: arguments,
        };
        let line = encode(&request, Vec::new()).map_err(|cause| {
            let message = format!("{tool}: the arguments are {cause}");
            Error::new(ErrorKind::Arguments, message)
        })?;
        let (sender, reply) = sync_channel(1);
        lock(&self.0.waiting)
            .as_mut()
            .ok_or_else(closed)?
            .insert(id, sender);
        lock(&self.0.writer)
            .write_all(&line)
            .map_err(|_| closed())?;
        reply.recv().map_err(|_| closed())?
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Client").finish_non_exhaustive()
    }
}

impl Connection {
    /// Sends the token, and starts the thread that reads replies.
    fn start(address: &str, token: &str) -> io::Result<Self> {
        let (reader, mut writer) = open(address)?;
        writer.write_all(format!("{token}\n").as_bytes())?;
        let waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        let shared = Arc::clone(&waiting);
        std::thread::Builder::new()
            .name("protoagent-replies".into())
            .spawn(move || deliver(reader, &shared))?;
        Ok(Self {
            writer: Mutex::new(writer),
            waiting,
            last_id: AtomicU64::new(0),
        })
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
        if let Some(caller) = lock(waiting).as_mut().and_then(|calls| calls.remove(&id)) {
            _ = caller.send(reply.unwrap_or_else(unreadable));
        }
    }
    *lock(waiting) = None;
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
