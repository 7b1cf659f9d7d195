//! Splits a stream into lines, in bounded memory.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt};

use super::FRAME_LIMIT;

/// Where a request is kept as it arrives. A host may count the memory of its own kind.
#[doc(hidden)]
pub trait Line {
    /// Adds the bytes, or drops what it has no room for. It must be safe to cancel.
    fn append(&mut self, bytes: &[u8]) -> impl Future<Output = ()> + Send;

    /// The bytes that it holds, or 0 if they are blank.
    fn length(&self) -> usize;
}

/// One over the limit is cut to a byte past it.
impl Line for Vec<u8> {
    async fn append(&mut self, bytes: &[u8]) {
        let room = FRAME_LIMIT + 1 - self.len();
        self.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn length(&self) -> usize {
        self.trim_ascii().len()
    }
}

/// Fills `line`, and returns whether it ended before the stream did. Safe to cancel.
pub(super) async fn fill(
    line: &mut impl Line,
    reader: &mut (impl AsyncBufRead + Unpin),
) -> io::Result<bool> {
    loop {
        let chunk = reader.fill_buf().await?;
        let end = memchr::memchr(b'\n', chunk);
        let length = end.unwrap_or(chunk.len());
        line.append(&chunk[..length]).await;
        reader.consume(length + usize::from(end.is_some()));
        if end.is_some() || length == 0 {
            return Ok(end.is_some());
        }
    }
}
