//! Keeps slow work off the thread that serves every run's calls.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use crate::threads::Threads;
use crate::{Error, lock};

/// What a main thread has. The limits on nested schemas were set for it, and Tokio's pool has less.
const STACK_SIZE: usize = 8 << 20;
/// Text up to this size is parsed or written at once, since that is over before anyone notices.
pub(crate) const QUICK_BYTES: usize = 32 << 10;

static THREADS: Threads = Threads::new("protoagent-work", STACK_SIZE);

/// Does `work` on a thread of its own. Dropping the future doesn't stop it.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    THREADS
        .spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(work)))))
        .map_err(|cause| Error::new(format!("can't start a thread: {cause}")))?;
    match receiver.await {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(panic)) => resume_unwind(panic),
        Err(_) => Err(Error::new("a thread ended without its result")),
    }
}

/// The same if its input is large. Otherwise, or if no thread can be had, it does the work here.
pub(crate) async fn off_thread_if<T: Send + 'static>(
    is_large: bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if !is_large {
        return work();
    }
    let work = Arc::new(Mutex::new(Some(work)));
    let do_once = move || lock(&work).take().map(|work| work());
    let done = off_thread(do_once.clone()).await;
    let done = done.unwrap_or_else(|_| do_once());
    done.expect("the work is taken only by a thread that gives its result")
}
