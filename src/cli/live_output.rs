//! Passes a run's output on to ours as it comes.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::terminal;
use crate::options::{OutputReceiver, Stream};
use crate::process::Capture;
use crate::{Error, lock};

/// Both streams of one run. Clones share them.
#[derive(Clone)]
pub(super) struct LiveOutput(Arc<Mutex<Streams>>);

struct Streams {
    stdout: LiveStream,
    stderr: LiveStream,
}

struct LiveStream {
    target: Box<dyn Write + Send>,
    /// `None` if nothing is cut.
    capture: Option<Capture>,
    written_bytes: usize,
    is_mid_line: bool,
    error: Option<io::Error>,
    failed: CancellationToken,
}

/// What has been passed on.
pub(super) struct Shown {
    pub(super) bytes: usize,
    pub(super) was_cut: bool,
}

impl LiveOutput {
    /// With `max_chars`, a stream's head is written as it comes, and its tail at the end.
    pub(super) fn new(max_chars: Option<usize>) -> Self {
        Self(Arc::new(Mutex::new(Streams {
            stdout: LiveStream::new(io::stdout(), max_chars),
            stderr: LiveStream::new(io::stderr(), max_chars),
        })))
    }

    pub(super) fn receiver(&self) -> Arc<dyn OutputReceiver> {
        Arc::new(self.clone())
    }

    /// Completes when standard output takes no more, as when `head` has seen enough.
    pub(super) fn reader_gone(&self) -> impl Future<Output = ()> + use<> {
        lock(&self.0).stdout.failed.clone().cancelled_owned()
    }

    /// Writes what was held back, and then the host's own `notes` on stderr.
    pub(super) fn finish(&self, notes: &str) -> Result<Shown, Error> {
        let Streams { stdout, stderr } = &mut *lock(&self.0);
        let were_cut = [stdout.finish(), stderr.finish()];
        if stderr.is_mid_line && !notes.is_empty() {
            stderr.write(b"\n");
        }
        stderr.write(notes.as_bytes());
        if let Some(error) = stdout.error.take() {
            terminal::check_printing(Err(error))?;
        }
        Ok(Shown {
            bytes: stdout.written_bytes + stderr.written_bytes,
            was_cut: were_cut.contains(&true),
        })
    }
}

impl OutputReceiver for LiveOutput {
    fn receive(&self, stream: Stream, bytes: &[u8]) {
        match stream {
            Stream::Stdout => lock(&self.0).stdout.push(bytes),
            Stream::Stderr => lock(&self.0).stderr.push(bytes),
        }
    }

    fn room(&self, _stream: Stream) -> BoxFuture<'_, ()> {
        Box::pin(std::future::ready(()))
    }
}

impl LiveStream {
    fn new(target: impl Write + Send + 'static, max_chars: Option<usize>) -> Self {
        Self {
            target: Box::new(target),
            capture: max_chars.map(Capture::new),
            written_bytes: 0,
            is_mid_line: false,
            error: None,
            failed: CancellationToken::new(),
        }
    }

    fn push(&mut self, bytes: &[u8]) {
        let Some(capture) = &mut self.capture else {
            return self.write(bytes);
        };
        capture.push(bytes);
        let new = capture.head()[self.written_bytes..].to_owned();
        self.write(new.as_bytes());
    }

    /// Says whether it was cut.
    fn finish(&mut self) -> bool {
        let Some(mut capture) = self.capture.take() else {
            return false;
        };
        let captured = capture.text();
        self.write(&captured.text.as_bytes()[self.written_bytes..]);
        captured.truncated
    }

    fn write(&mut self, bytes: &[u8]) {
        let Some(last) = bytes.last() else { return };
        self.is_mid_line = *last != b'\n';
        self.written_bytes += bytes.len();
        if self.error.is_none() {
            let written = self.target.write_all(bytes);
            self.error = written.and_then(|()| self.target.flush()).err();
        }
        if self.error.is_some() {
            self.failed.cancel();
        }
    }
}
