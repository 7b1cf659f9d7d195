//! Readers for work that must stop with its call, and count the long lines that it holds.

use std::fs::File;
use std::io::{self, Read};

use crate::resources::{Reservation, is_abandoned};

/// A slow pattern spends long on each byte, and the next chance to stop is the next read.
const MAX_READ_BYTES: usize = 16 << 10;

/// A file that fails once its call has ended.
pub(super) struct Stoppable(pub(super) File);

impl Read for Stoppable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if is_abandoned() {
            return Err(io::Error::other("its call has ended"));
        }
        let length = buffer.len().min(MAX_READ_BYTES);
        self.0.read(&mut buffer[..length])
    }
}

/// A file for a searcher, which keeps a whole line in a buffer that grows by tripling.
pub(super) struct CountedLines<'a> {
    file: Stoppable,
    line_bytes: usize,
    memory: &'a mut Reservation,
}

impl<'a> CountedLines<'a> {
    /// `memory` is kept large enough for the longest line.
    pub(super) fn new(file: File, memory: &'a mut Reservation) -> Self {
        Self {
            file: Stoppable(file),
            line_bytes: 0,
            memory,
        }
    }
}

impl Read for CountedLines<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.line_bytes = match buffer[..count].iter().rposition(|byte| *byte == b'\n') {
            Some(end) => count - end,
            None => self.line_bytes + count,
        };
        let needed = self.memory.bytes().max(3 * self.line_bytes);
        let full = |no_room| io::Error::new(io::ErrorKind::OutOfMemory, format!("{no_room}"));
        self.memory.try_resize(needed).map_err(full)?;
        Ok(count)
    }
}
