//! Writes to a pipe or a terminal from a thread, since its reader may be slow or never come.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;

use crate::lock;
use crate::threads::Threads;

/// Past this many bytes waiting, a spool is full.
const CAPACITY: usize = 4 << 20;
/// The most that is written at once, so that a slow reader is seen to make progress.
const CHUNK_BYTES: usize = 16 << 10;

static THREADS: Threads = Threads::new("protoagent-spool", 256 << 10);

/// Bytes on their way to one target, in order. It has a thread only while any are waiting.
#[derive(Clone)]
pub(crate) struct Spool(Arc<Shared>);

struct Shared {
    target: Mutex<Box<dyn Write + Send>>,
    queue: Mutex<Queue>,
    progress: Notify,
}

#[derive(Default)]
struct Queue {
    pieces: VecDeque<Vec<u8>>,
    /// With what is left of the piece that is being written.
    bytes: usize,
    has_thread: bool,
    error: Option<io::Error>,
}

impl Spool {
    pub(crate) fn new(target: impl Write + Send + 'static) -> Self {
        Self(Arc::new(Shared {
            target: Mutex::new(Box::new(target)),
            queue: Mutex::default(),
            progress: Notify::new(),
        }))
    }

    /// Queues the bytes, even if it is full. The caller chooses to wait for room or to drop them.
    pub(crate) fn write(&self, bytes: Vec<u8>) {
        if bytes.is_empty() {
            return;
        }
        let mut queue = lock(&self.0.queue);
        queue.bytes += bytes.len();
        queue.pieces.push_back(bytes);
        if !queue.has_thread {
            let shared = Arc::clone(&self.0);
            match THREADS.spawn(move || shared.drain()) {
                Ok(()) => queue.has_thread = true,
                Err(cause) => {
                    *queue = Queue::default();
                    queue.error = Some(cause);
                }
            }
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes_waiting() >= CAPACITY
    }

    /// Why bytes were lost since this was last asked, if any were.
    pub(crate) fn take_error(&self) -> Option<io::Error> {
        lock(&self.0.queue).error.take()
    }

    /// Completes when it isn't full.
    pub(crate) async fn room(&self) {
        self.fewer_waiting_than(CAPACITY).await;
    }

    /// Completes when fewer than this many bytes are waiting.
    pub(crate) async fn fewer_waiting_than(&self, bytes: usize) {
        self.until(|queue| queue.bytes < bytes).await;
    }

    /// Completes when there is an error to take.
    pub(crate) async fn failed(&self) {
        self.until(|queue| queue.error.is_some()).await;
    }

    /// Waits until all is written, or the reader has taken nothing for `patience`. Says which.
    pub(crate) async fn flush(&self, patience: Duration) -> bool {
        loop {
            let progress = self.0.progress.notified();
            if self.bytes_waiting() == 0 {
                return true;
            }
            if tokio::time::timeout(patience, progress).await.is_err() {
                return false;
            }
        }
    }

    async fn until(&self, holds: impl Fn(&Queue) -> bool) {
        loop {
            let progress = self.0.progress.notified();
            if holds(&lock(&self.0.queue)) {
                return;
            }
            progress.await;
        }
    }

    fn bytes_waiting(&self) -> usize {
        lock(&self.0.queue).bytes
    }
}

impl Shared {
    fn drain(&self) {
        let mut target = lock(&self.target);
        while let Some(piece) = self.next_piece() {
            for chunk in piece.chunks(CHUNK_BYTES) {
                let written = target.write_all(chunk).and_then(|()| target.flush());
                let mut queue = lock(&self.queue);
                queue.bytes -= chunk.len();
                if let Err(cause) = written {
                    queue.error = Some(cause);
                }
                drop(queue);
                self.progress.notify_waiters();
            }
        }
    }

    fn next_piece(&self) -> Option<Vec<u8>> {
        let mut queue = lock(&self.queue);
        let piece = queue.pieces.pop_front();
        queue.has_thread = piece.is_some();
        piece
    }
}
