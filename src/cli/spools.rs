//! The output of a command that runs scripts or calls, whose time-outs can't wait for a reader.

use std::sync::OnceLock;
use std::time::Duration;

#[cfg(windows)]
use super::windows::has_one_output;
use crate::console::for_any_bytes;
use crate::spool::Spool;
use crate::stderr;

static SPOOLS: OnceLock<Spools> = OnceLock::new();

pub(super) struct Spools {
    pub(super) stdout: Spool,
    pub(super) stderr: Spool,
}

impl Spools {
    /// From now on, all that the command prints goes through them.
    pub(super) fn start() -> &'static Self {
        SPOOLS.get_or_init(|| {
            let stderr = stderr::spool().clone();
            // One queue keeps the order in which the two were written.
            let stdout = if has_one_output() {
                stderr.clone()
            } else {
                Spool::new(for_any_bytes(std::io::stdout()))
            };
            Self { stdout, stderr }
        })
    }

    pub(super) fn started() -> Option<&'static Self> {
        SPOOLS.get()
    }

    /// Waits until all is written. After `impatient`, it waits only while the readers keep reading.
    pub(super) async fn flush(&self, impatient: impl Future<Output = ()>) {
        tokio::select! {
            biased;
            () = self.flush_within(Duration::MAX) => {}
            () = impatient => self.flush_within(stderr::PATIENCE).await,
        }
    }

    async fn flush_within(&self, patience: Duration) {
        tokio::join!(self.stdout.flush(patience), self.stderr.flush(patience));
    }
}

/// Whether stdout and stderr lead to one place.
#[cfg(unix)]
fn has_one_output() -> bool {
    use same_file::Handle;

    matches!((Handle::stdout(), Handle::stderr()), (Ok(one), Ok(other)) if one == other)
}
