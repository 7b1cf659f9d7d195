//! The bridge, over real sockets.

mod async_calls;
mod calls;
mod frames;
mod gate;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use protoagent_runtime::server::Bridge;
use protoagent_runtime::{Client, Error, ErrorKind};
use serde_json::Value;
use tokio::sync::{Barrier, oneshot};

/// A bridge whose tools are `echo`, `meet` (returns once 8 calls are waiting), `huge` and `hang`.
struct Served {
    address: String,
    token: String,
    reached: Arc<Mutex<Vec<String>>>,
    stop: oneshot::Sender<()>,
    thread: std::thread::JoinHandle<()>,
}

impl Served {
    fn tcp() -> Self {
        Self::start(|| Bridge::tcp().unwrap())
    }

    fn start(make: impl FnOnce() -> Bridge) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        let bridge = {
            let _inside = runtime.enter();
            make()
        };
        let (address, token) = (bridge.address().to_owned(), bridge.token().to_owned());
        let reached = Arc::new(Mutex::new(Vec::new()));
        let (log, (stop, stopped)) = (reached.clone(), oneshot::channel());
        let thread = std::thread::spawn(move || {
            let (barrier, log) = (&Barrier::new(8), &log);
            let serving = bridge.serve(|request| async move {
                let arguments = request
                    .arguments
                    .map_err(|cause| Error::new(ErrorKind::Arguments, cause))?;
                log.lock().unwrap().push(request.tool.clone());
                match request.tool.as_str() {
                    "echo" => {}
                    "meet" => _ = barrier.wait().await,
                    "huge" => return Ok(Value::from("x".repeat(33 << 20)).into()),
                    "hang" => std::future::pending().await,
                    _ => return Err(Error::new(ErrorKind::Blocked, "no such tool")),
                }
                Ok(arguments.into())
            });
            runtime.block_on(async {
                tokio::select! { _ = serving => {}, _ = stopped => {} }
            });
        });
        Self {
            address,
            token,
            reached,
            stop,
            thread,
        }
    }

    fn client(&self) -> Client {
        Client::connect(&self.address, &self.token).unwrap()
    }

    fn socket(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.address["tcp:".len()..]).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        stream.set_nodelay(true).unwrap();
        stream
    }

    fn raw(&self) -> Raw {
        let mut stream = self.socket();
        write!(stream, "{}\r\n", self.token).unwrap();
        Raw(BufReader::new(stream))
    }

    fn finish(self) -> Vec<String> {
        drop(self.stop);
        self.thread.join().unwrap();
        self.reached.lock().unwrap().clone()
    }
}

struct Raw(BufReader<TcpStream>);

impl Raw {
    fn send(&mut self, bytes: &[u8]) {
        self.0.get_mut().write_all(bytes).unwrap();
    }

    fn ask(&mut self, line: impl AsRef<[u8]>) -> Value {
        self.send(&[line.as_ref(), b"\n"].concat());
        let mut reply = String::new();
        self.0.read_line(&mut reply).unwrap();
        reply.parse().unwrap()
    }
}
