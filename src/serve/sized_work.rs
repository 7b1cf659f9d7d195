//! Work on a message, which gets a thread if the message is large.

use std::sync::{Arc, Mutex};

use crate::blocking::off_thread;
use crate::lock;

/// Text up to this size is parsed or written at once, since that is over before anyone notices.
pub(super) const QUICK_BYTES: usize = 32 << 10;

/// If no thread can be had, it does the work here: a late answer is better than none.
pub(super) async fn off_thread_if<T: Send + 'static>(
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
