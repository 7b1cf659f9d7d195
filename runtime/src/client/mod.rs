//! The clients. A call is a future, whatever answers it, and the blocking client waits for that.

#[cfg(feature = "async")]
mod asynchronous;
mod connection;

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use serde::Serialize;
use serde_json::Value;

#[cfg(feature = "async")]
pub use self::asynchronous::AsyncClient;
use self::connection::Connection;
use crate::frame::Reply;
use crate::{BRIDGE_VARIABLE, Error, ErrorKind, Output, TOKEN_VARIABLE};

const NO_HOST: &str =
    "no host is connected: start this program with `protoagent-tools exec -- PROGRAM`";

/// A run's connection to its host. Clones share it, and calls from several threads overlap.
#[derive(Clone)]
pub struct Client(Route);

#[derive(Clone)]
enum Route {
    Bridge(Arc<Connection>),
    InProcess(Arc<dyn Fn(String, Value) -> Reply<'static> + Send + Sync>),
}

// Programs pass a client to `catch_unwind`, and a panic leaves nothing of ours half-changed.
impl UnwindSafe for Client {}
impl RefUnwindSafe for Client {}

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
        Ok(Self(Route::Bridge(Arc::new(connection))))
    }

    /// A client whose calls `answer` takes, in this process. Its future must do all of the work.
    #[doc(hidden)]
    pub fn in_process(
        answer: impl Fn(String, Value) -> Reply<'static> + Send + Sync + 'static,
    ) -> Self {
        Self(Route::InProcess(Arc::new(answer)))
    }

    /// Calls a tool and waits for its reply.
    pub fn call(&self, tool: &str, arguments: &impl Serialize) -> Result<Output, Error> {
        let mut reply = self.prepare(tool, arguments)?;
        let waker = Waker::from(Arc::new(ParkedThread(thread::current())));
        loop {
            match reply.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(outcome) => return outcome,
                Poll::Pending => thread::park(),
            }
        }
    }

    fn prepare(&self, tool: &str, arguments: &impl Serialize) -> Result<Reply<'static>, Error> {
        let prepared = match &self.0 {
            Route::Bridge(connection) => connection.call(tool, arguments),
            Route::InProcess(answer) => serde_json::to_value(arguments)
                .map(|arguments| answer(tool.to_owned(), arguments))
                .map_err(|error| format!("not JSON: {error}")),
        };
        prepared.map_err(|cause| {
            let message = format!("{tool}: the arguments are {cause}");
            Error::new(ErrorKind::Arguments, message)
        })
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Client").finish_non_exhaustive()
    }
}

struct ParkedThread(Thread);

impl Wake for ParkedThread {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
