//! Splits a stream into lines, in bounded memory.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt};

use super::FRAME_LIMIT;

/// Where a frame is kept on its way in or out. A host may count the memory of its own kind.
#[doc(hidden)]
pub trait Line: AsRef<[u8]> {
    /// Adds the bytes, or drops what it has no room for. It must be safe to cancel.
    fn append(&mut self, bytes: &[u8]) -> impl Future<Output = ()> + Send;
}

/// One over the limit is cut to a byte past it.
impl Line for Vec<u8> {
    async fn append(&mut self, bytes: &[u8]) {
        let room = FRAME_LIMIT + 1 - self.len();
        self.extend_from_slice(&bytes[..bytes.len().min(room)]);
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
