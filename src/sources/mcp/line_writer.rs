//! Writes messages to a server's stdin, and never completes a call that has been abandoned.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use rmcp::model::ClientJsonRpcMessage;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::process::ChildStdin;
use tokio::sync::Mutex;

use super::outgoing::{self, CALL_ENDING, HARMLESS_ENDING, Parcel};

/// A pipe takes a write of this many bytes whole or not at all, on any POSIX system.
const ATOMIC_BYTES: usize = 512;

/// `None` once it is closed.
pub(super) struct LineWriter(Arc<Mutex<Option<ChildStdin>>>);

impl LineWriter {
    pub(super) fn new(stdin: ChildStdin) -> Self {
        Self(Arc::new(Mutex::new(Some(stdin))))
    }

    pub(super) fn send(
        &self,
        message: &ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + use<> {
        let encoded = outgoing::encode(message);
        let stdin = Arc::clone(&self.0);
        async move {
            let (mut bytes, parcel) = encoded?;
            bytes.push(b'\n');
            let mut stdin = stdin.lock().await;
            let stdin = stdin.as_mut().ok_or(io::ErrorKind::NotConnected)?;
            let mut line = Line {
                bytes,
                sent: 0,
                parcel,
                is_defused: false,
            };
            std::future::poll_fn(|context| line.poll_write(stdin, context)).await?;
            stdin.flush().await
        }
    }

    pub(super) async fn close(&self) {
        *self.0.lock().await = None;
    }
}

struct Line {
    bytes: Vec<u8>,
    sent: usize,
    /// Only a call has one.
    parcel: Option<Parcel>,
    is_defused: bool,
}

impl Line {
    fn poll_write(
        &mut self,
        stdin: &mut ChildStdin,
        context: &mut Context,
    ) -> Poll<io::Result<()>> {
        loop {
            if self.sent < self.bytes.len() {
                self.defuse_if_abandoned();
            }
            let piece = match self.bytes.len() - self.sent {
                0 => return Poll::Ready(Ok(())),
                1..=ATOMIC_BYTES => &self.bytes[self.sent..],
                // The ending is kept for a write that can't stop half way.
                _ => &self.bytes[self.sent..self.ending_start()],
            };
            self.sent += ready!(Pin::new(&mut *stdin).poll_write(context, piece))?;
        }
    }

    fn ending_start(&self) -> usize {
        self.bytes.len() - CALL_ENDING.len() - 1
    }

    /// A line that has begun must still be ended, and as JSON, since a server may not survive less.
    fn defuse_if_abandoned(&mut self) {
        let parcel = self.parcel.as_ref();
        if self.is_defused || !parcel.is_some_and(|parcel| parcel.abandoned.is_cancelled()) {
            return;
        }
        self.is_defused = true;
        if self.sent == 0 {
            self.bytes.clear();
        } else if self.sent <= self.ending_start() {
            self.bytes.truncate(self.ending_start());
            self.bytes.extend_from_slice(HARMLESS_ENDING);
            self.bytes.push(b'\n');
        }
    }
}
