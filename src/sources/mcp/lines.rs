//! Messages on a server's stdin and stdout, one a line.
//!
//! rmcp's own reader drops a line that it can't parse, which leaves a call waiting, and answers a
//! line of JSON logging with an error. This one fails that call, and passes over the logging.

use std::io;
use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};
use tokio::process::{ChildStdin, ChildStdout};
use tokio_util::sync::CancellationToken;

use super::message::{self, EDGE_BYTES, MESSAGE_LIMIT};
use super::signals::Signals;
use super::stdio::Pipes;

pub(super) struct LineTransport {
    reader: BufReader<ChildStdout>,
    writer: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    stdout_done: CancellationToken,
    /// The line so far. It is kept here because `receive` can be dropped in mid-line.
    line: Vec<u8>,
    /// Whether `line` passed the limit, and so has lost its middle.
    is_too_long: bool,
    signals: Arc<Signals>,
}

impl LineTransport {
    pub(super) fn new(pipes: Pipes, signals: Arc<Signals>) -> Self {
        Self {
            reader: BufReader::new(pipes.stdout),
            writer: AsyncRwTransport::new(tokio::io::empty(), pipes.stdin),
            stdout_done: pipes.stdout_done,
            line: Vec::new(),
            is_too_long: false,
            signals,
        }
    }

    /// Reads until `self.line` is whole. Returns false if the output ends first.
    async fn fill_line(&mut self) -> bool {
        while !self.line.ends_with(b"\n") {
            if self.line.len() > MESSAGE_LIMIT {
                self.line.drain(EDGE_BYTES..self.line.len() - EDGE_BYTES);
                self.is_too_long = true;
            }
            let room = MESSAGE_LIMIT + 1 - self.line.len();
            let mut reader = (&mut self.reader).take(room as u64);
            let read = tokio::select! {
                biased;
                read = reader.read_until(b'\n', &mut self.line) => read,
                () = self.stdout_done.cancelled() => return false,
            };
            if let Ok(0) | Err(_) = read {
                return false;
            }
        }
        true
    }

    /// The message for rmcp in a whole line, if it holds one.
    fn take_message(&mut self) -> Option<ServerJsonRpcMessage> {
        let line = std::mem::take(&mut self.line);
        if std::mem::take(&mut self.is_too_long) {
            let cause = "its answer is over the 64 MiB limit of an MCP message";
            return message::failed_reply(&line, cause.to_owned());
        }
        let json = match message::parse(&line) {
            Ok(json) => json,
            Err(cause) => return message::failed_reply(&line, cause),
        };
        // Noted before the reply that follows it is delivered, which rmcp's handlers don't promise.
        if json["method"] == "notifications/tools/list_changed" {
            self.signals.announce_change();
            return None;
        }
        match message::from_json(json) {
            Ok(message) => Some(message),
            Err(cause) => message::failed_reply(&line, cause),
        }
    }
}

impl Transport<RoleClient> for LineTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.writer.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while self.fill_line().await {
            if let Some(message) = self.take_message() {
                return Some(message);
            }
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await
    }
}

impl Drop for LineTransport {
    fn drop(&mut self) {
        self.stdout_done.cancel();
    }
}
