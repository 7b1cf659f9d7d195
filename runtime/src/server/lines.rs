//! Splits a stream into lines, in bounded memory.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::frame::FRAME_LIMIT;

pub(super) struct LineReader<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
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
                if !self.skip_rest().await? {
                    return Ok(None);
                }
                return Ok(Some(std::mem::take(&mut self.line)));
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

    /// Skips the rest of the line, and returns whether it ended before the stream did.
    async fn skip_rest(&mut self) -> io::Result<bool> {
        loop {
            let chunk = self.reader.fill_buf().await?;
            let length = chunk.len();
            match chunk.iter().position(|byte| *byte == b'\n') {
                Some(end) => {
                    self.reader.consume(end + 1);
                    return Ok(true);
                }
                None if length == 0 => return Ok(false),
                None => self.reader.consume(length),
            }
        }
    }
}
