//! The client's messages, one a line. rmcp's own reader leaves most bad lines unanswered.

use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::io::StdioReader;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use super::outline::Outline;
use super::parse::{MAX_MESSAGE_BYTES, Refusal, parse};
use crate::blocking::{QUICK_BYTES, off_thread_if};

const PIECE_BYTES: usize = 64 << 10;

pub(super) struct Input(BufReader<StdioReader>);

impl Input {
    pub(super) fn new(stdin: StdioReader) -> Self {
        Self(BufReader::with_capacity(PIECE_BYTES, stdin))
    }

    /// What the next line holds, or `None` at the end.
    pub(super) async fn next(&mut self) -> Option<Result<ClientJsonRpcMessage, Refusal>> {
        loop {
            let (line, outline) = self.read_line().await?;
            if line.len() > MAX_MESSAGE_BYTES {
                return Some(Err(Refusal::too_long(outline)));
            }
            if !line.trim_ascii().is_empty() {
                let is_large = line.len() > QUICK_BYTES;
                return Some(off_thread_if(is_large, move || parse(&line, outline)).await);
            }
        }
    }

    /// The line, cut just past the limit, and the outline of all of it.
    async fn read_line(&mut self) -> Option<(Vec<u8>, Outline)> {
        let mut line = Vec::new();
        let mut outline = Outline::default();
        loop {
            let start = line.len();
            let mut piece = (&mut self.0).take(PIECE_BYTES as u64);
            let count = piece.read_until(b'\n', &mut line).await.ok()?;
            outline.push(&line[start..]);
            if count == 0 || line.ends_with(b"\n") {
                return (!line.is_empty()).then_some((line, outline));
            }
            line.truncate(MAX_MESSAGE_BYTES + 1);
            // A fast writer would otherwise keep the thread.
            tokio::task::yield_now().await;
        }
    }
}
