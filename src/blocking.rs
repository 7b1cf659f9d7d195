//! Keeps slow work off the thread that serves every run's calls.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::Error;

/// What a main thread has. The limits on nested schemas were set for it, and Tokio's pool has less.
const STACK_SIZE: usize = 8 << 20;

/// Does `work` on a thread of its own. Dropping the future doesn't stop it.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::Builder::new()
        .stack_size(STACK_SIZE)
        .spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(work)))))
        .map_err(|cause| Error::new(format!("can't start a thread: {cause}")))?;
    match receiver.await {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(panic)) => resume_unwind(panic),
        Err(_) => Err(Error::new("a thread ended without its result")),
    }
}
