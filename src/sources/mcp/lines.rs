//! Messages on a server's stdin and stdout, one a line.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStdout;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::handshake;
use super::inbox::{Asked, Inbox};
use super::line_writer::LineWriter;
use super::message::{self, EDGE_BYTES, MESSAGE_LIMIT, TOO_LONG};
use super::reading::{self, Read};
use super::stdio::Pipes;
use crate::resources::NoRoom;

pub(super) struct LineTransport {
    reader: BufReader<ChildStdout>,
    writer: LineWriter,
    stdout_done: CancellationToken,
    /// The line so far. It is kept here because `receive` can be dropped in mid-line.
    line: Vec<u8>,
    /// Why `line` has lost its middle, if it has.
    cut: Option<String>,
    /// A line that is being parsed, and whether more may follow it. It is kept for the same reason.
    parsing: Option<(BoxFuture<'static, Read>, bool)>,
    inbox: Arc<Inbox>,
    /// Messages that rmcp has yet to take.
    ready: VecDeque<ServerJsonRpcMessage>,
    probe_limit: Duration,
    /// The id of the probe for the current protocol, and when it is given up.
    probe: Option<(i64, Instant)>,
}

impl LineTransport {
    pub(super) fn new(pipes: Pipes, inbox: Arc<Inbox>, probe_limit: Duration) -> Self {
        Self {
            reader: BufReader::new(pipes.stdout),
            writer: LineWriter::new(pipes.stdin),
            stdout_done: pipes.stdout_done,
            line: Vec::new(),
            cut: None,
            parsing: None,
            inbox,
            ready: VecDeque::new(),
            probe_limit,
            probe: None,
        }
    }

    /// Reads until `self.line` is whole. Returns false if the output ends first.
    async fn fill_line(&mut self) -> bool {
        while !self.line.ends_with(b"\n") {
            if let Err(cause) = make_room(&mut self.line) {
                self.line.drain(EDGE_BYTES..self.line.len() - EDGE_BYTES);
                self.cut.get_or_insert(cause);
            }
            let room = self.line.capacity().min(MESSAGE_LIMIT + 1) - self.line.len();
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

    /// Reads one line into `self.ready`. Returns false if the output ends first.
    async fn read_line(&mut self) -> bool {
        let (parsing, is_whole) = match &mut self.parsing {
            Some(parsing) => parsing,
            None => {
                let is_whole = self.fill_line().await;
                // A last line may lack its newline.
                let line = std::mem::take(&mut self.line);
                if let Some(cause) = self.cut.take() {
                    let failure = message::unreadable_reply(&line, cause);
                    self.ready.extend(self.inbox.deliver(failure, None));
                    return is_whole;
                }
                let parsing = reading::read(line, self.inbox.resources.clone());
                self.parsing.insert((Box::pin(parsing), is_whole))
            }
        };
        let (read, is_whole) = (parsing.await, *is_whole);
        self.parsing = None;
        let messages = read.messages.into_value();
        self.ready.extend(self.inbox.deliver(messages, None));
        is_whole
    }

    /// The same, but it fails the probe if that runs out of time first.
    async fn read_line_or_end_probe(&mut self) -> bool {
        self.probe.take_if(|(id, _)| !self.inbox.is_awaited(*id));
        let Some((id, deadline)) = self.probe else {
            return self.read_line().await;
        };
        if let Ok(is_open) = timeout_at(deadline, self.read_line()).await {
            return is_open;
        }
        let error = handshake::probe_ignored(&self.inbox.signals);
        self.ready.extend(self.inbox.fail(id, error));
        true
    }
}

/// Gives a full line room for more, or says why it can't have any.
fn make_room(line: &mut Vec<u8>) -> Result<(), String> {
    const FIRST_BYTES: usize = 4 * EDGE_BYTES;
    match line.len() {
        length if length > MESSAGE_LIMIT => return Err(TOO_LONG.to_owned()),
        length if length < line.capacity() => {}
        0..FIRST_BYTES => line.reserve(FIRST_BYTES),
        length => {
            let more = length.min(MESSAGE_LIMIT + 1 - length);
            let reserved = line.try_reserve_exact(more);
            reserved.map_err(|_| NoRoom::OutOfMemory.words_for_lost_result())?;
        }
    }
    Ok(())
}

impl Transport<RoleClient> for LineTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if let Some((id, Asked::Discover)) = self.inbox.note_sent(&message) {
            self.probe = Some((id, Instant::now() + self.probe_limit));
        }
        self.writer.send(&message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while self.ready.is_empty() && self.read_line_or_end_probe().await {}
        self.ready.pop_front()
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await;
        Ok(())
    }
}

impl Drop for LineTransport {
    fn drop(&mut self) {
        self.stdout_done.cancel();
    }
}
