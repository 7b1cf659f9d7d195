//! Passes a run's output on to ours as it comes.

use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;

use super::spools::Spools;
use crate::options::OutputReceiver;
use crate::process::Capture;
use crate::spool::Spool;
use crate::{Stream, lock};

/// Past this, a script waits for its reader. The rest of the spool is left for the host's own log.
const MAX_UNREAD_BYTES: usize = 256 << 10;

/// Both streams of one run. Clones share them.
#[derive(Clone)]
pub(super) struct LiveOutput(Arc<Mutex<Streams>>);

struct Streams {
    stdout: LiveStream,
    stderr: LiveStream,
}

struct LiveStream {
    spool: &'static Spool,
    /// `None` if nothing is cut.
    capture: Option<Capture>,
    written_bytes: usize,
    is_mid_line: bool,
}

/// What has been passed on.
pub(super) struct Shown {
    pub(super) bytes: usize,
    pub(super) was_cut: bool,
}

impl LiveOutput {
    /// With `max_chars`, a stream's head is written as it comes, and its tail at the end.
    pub(super) fn new(max_chars: Option<usize>) -> Self {
        let spools = Spools::start();
        Self(Arc::new(Mutex::new(Streams {
            stdout: LiveStream::new(&spools.stdout, max_chars),
            stderr: LiveStream::new(&spools.stderr, max_chars),
        })))
    }

    pub(super) fn receiver(&self) -> Arc<dyn OutputReceiver> {
        Arc::new(self.clone())
    }

    /// Completes when standard output takes no more, as when `head` has seen enough.
    pub(super) fn reader_gone(&self) -> impl Future<Output = ()> + use<> {
        lock(&self.0).stdout.spool.failed()
    }

    /// Writes what was held back, and then the host's own `notes` on stderr.
    pub(super) fn finish(&self, notes: &str) -> Shown {
        let Streams { stdout, stderr } = &mut *lock(&self.0);
        let were_cut = [stdout.finish(), stderr.finish()];
        if stderr.is_mid_line && !notes.is_empty() {
            stderr.write(b"\n");
        }
        stderr.write(notes.as_bytes());
        Shown {
            bytes: stdout.written_bytes + stderr.written_bytes,
            was_cut: were_cut.contains(&true),
        }
    }
}

impl OutputReceiver for LiveOutput {
    fn receive(&self, stream: Stream, bytes: &[u8]) {
        match stream {
            Stream::Stdout => lock(&self.0).stdout.push(bytes),
            Stream::Stderr => lock(&self.0).stderr.push(bytes),
        }
    }

    fn room(&self, stream: Stream) -> BoxFuture<'_, ()> {
        let spool = match stream {
            Stream::Stdout => lock(&self.0).stdout.spool,
            Stream::Stderr => lock(&self.0).stderr.spool,
        };
        Box::pin(spool.fewer_waiting_than(MAX_UNREAD_BYTES))
    }
}

impl LiveStream {
    fn new(spool: &'static Spool, max_chars: Option<usize>) -> Self {
        Self {
            spool,
            capture: max_chars.map(Capture::new),
            written_bytes: 0,
            is_mid_line: false,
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
        self.spool.write(bytes.to_vec());
    }
}
