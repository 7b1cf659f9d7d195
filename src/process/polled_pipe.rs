//! A child's output on Windows, read only when some is known to be there.
//!
//! Tokio leaves a thread waiting in a read, so nobody could tell whether all that a session's script
//! wrote had arrived. Here every byte is either in the pipe or in the caller's hands.

use std::fs::File;
use std::io::{self, Read};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::pin::Pin;
use std::ptr::null_mut;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, ReadBuf};
use tokio::time::{Instant, Sleep};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

const SHORTEST_WAIT: Duration = Duration::from_millis(1);
const LONGEST_WAIT: Duration = Duration::from_millis(16);

pub(crate) struct PolledPipe {
    pipe: File,
    /// It doubles while nothing comes.
    wait: Duration,
    next_look: Pin<Box<Sleep>>,
}

impl PolledPipe {
    pub(crate) fn new(pipe: OwnedHandle) -> Self {
        Self {
            pipe: pipe.into(),
            wait: SHORTEST_WAIT,
            next_look: Box::pin(tokio::time::sleep(SHORTEST_WAIT)),
        }
    }

    /// All that has been written and not yet read.
    pub(crate) fn take_what_is_there(&mut self) -> Vec<u8> {
        let waiting = self.bytes_waiting().unwrap_or_default();
        let mut bytes = Vec::with_capacity(waiting);
        _ = (&self.pipe).take(waiting as u64).read_to_end(&mut bytes);
        bytes
    }

    /// `None` at the pipe's end.
    fn bytes_waiting(&self) -> Option<usize> {
        let pipe = self.pipe.as_raw_handle();
        let mut count = 0;
        // SAFETY: the handle is open, `count` outlives the call, and the rest may be null.
        let is_open =
            unsafe { PeekNamedPipe(pipe, null_mut(), 0, null_mut(), &raw mut count, null_mut()) };
        (is_open != 0).then_some(count as usize)
    }
}

impl AsyncRead for PolledPipe {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        // A script that never stops printing would otherwise keep the thread from its time-out.
        let turn = ready!(tokio::task::coop::poll_proceed(context));
        while let Some(waiting) = self.bytes_waiting() {
            if waiting > 0 {
                let space = buffer.initialize_unfilled_to(waiting.min(buffer.remaining()));
                let count = self.pipe.read(space)?;
                buffer.advance(count);
                self.wait = SHORTEST_WAIT;
                break;
            }
            ready!(self.next_look.as_mut().poll(context));
            let next = Instant::now() + self.wait;
            self.next_look.as_mut().reset(next);
            self.wait = LONGEST_WAIT.min(self.wait * 2);
        }
        turn.made_progress();
        Poll::Ready(Ok(()))
    }
}
