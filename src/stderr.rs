//! The process's standard error as a log, which nobody may be reading.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::console::for_any_bytes;
use crate::spool::Spool;

/// How long a reader that takes nothing holds up the end of a host.
pub(crate) const PATIENCE: Duration = Duration::from_millis(500);

static SPOOL: LazyLock<Spool> = LazyLock::new(|| Spool::new(for_any_bytes(std::io::stderr())));
static DROPPED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Writes the text without waiting. If too much is unread it is dropped, and the log says so later.
pub(crate) fn log(text: String) {
    if SPOOL.is_full() {
        DROPPED_BYTES.fetch_add(text.len(), Ordering::Relaxed);
        return;
    }
    mention_dropped();
    SPOOL.write(text.into_bytes());
}

/// The log's queue, for text that must follow what was logged and mustn't be dropped.
pub(crate) fn spool() -> &'static Spool {
    &SPOOL
}

/// Waits for what has been logged, for as long as it is being read.
pub(crate) async fn flush() {
    mention_dropped();
    SPOOL.flush(PATIENCE).await;
}

fn mention_dropped() {
    if let bytes @ 1.. = DROPPED_BYTES.swap(0, Ordering::Relaxed) {
        let warning =
            format!("\nwarning: {bytes} bytes of this log were lost, since it wasn't read\n");
        SPOOL.write(warning.into_bytes());
    }
}
