//! Waits for a function of the embedding program's, which may panic or never answer.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;

use crate::nesting;

pub(super) enum Unanswered {
    Panicked,
    TimedOut,
}

pub(super) async fn consult<F: Future>(
    limit: Duration,
    hook: impl FnOnce() -> F,
) -> Result<F::Output, Unanswered> {
    let asking = nesting::inside_run(async { hook().await });
    match tokio::time::timeout(limit, AssertUnwindSafe(asking).catch_unwind()).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(_panic)) => Err(Unanswered::Panicked),
        Err(_) => Err(Unanswered::TimedOut),
    }
}
