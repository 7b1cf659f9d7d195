//! Splits a stream into lines, in bounded memory.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::frame::FRAME_LIMIT;

pub(super) struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(super) fn new(reader: R) -> Self {
        Self {
            reader: BufReader::with_capacity(64 << 10, reader),
            line: Vec::new(),
        }
    }

    /// The next line that isn't blank. One over the limit is cut to a byte past it. Safe to cancel.
    pub(super) async fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            if self.line.len() > FRAME_LIMIT {
                return Ok(self
                    .skip_rest()
                    .await?
                    .then(|| std::mem::take(&mut self.line)));
            }
            let room = FRAME_LIMIT + 1 - self.line.len();
            let count = (&mut self.reader)
                .take(room as u64)
                .read_until(b'\n', &mut self.line)
                .await?;
            if self.line.pop_if(|last| *last == b'\n').is_some() {
                let line = std::mem::take(&mut self.line);
                if !line.trim_ascii().is_empty() {
                    return Ok(Some(line));
                }
            } else if count == 0 {
                return Ok(None);
            }
        }
    }

    /// Whether the line ended before the stream did.
    async fn skip_rest(&mut self) -> io::Result<bool> {
        loop {
            let chunk = self.reader.fill_buf().await?;
            let (length, end) = (chunk.len(), chunk.iter().position(|byte| *byte == b'\n'));
            self.reader.consume(end.map_or(length, |end| end + 1));
            if end.is_some() || length == 0 {
                return Ok(end.is_some());
            }
        }
    }
}
