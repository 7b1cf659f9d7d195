//! The threads that do runs' slow work: a few for each run, and a few more for all.

use std::cell::RefCell;
use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::blocking::off_thread;

const PER_RUN: usize = 2;
const PER_HOST: usize = 16;

thread_local! {
    static ABANDONED: RefCell<Option<CancellationToken>> = const { RefCell::new(None) };
}

/// Whether this thread's work is wanted no more. A thread can't be stopped, so long work asks.
pub(crate) fn is_abandoned() -> bool {
    ABANDONED.with_borrow(|token| token.as_ref().is_some_and(CancellationToken::is_cancelled))
}

/// Ties the thread to a token until this is dropped, after which it may do other work.
struct AbandonmentWatch;

impl AbandonmentWatch {
    fn begin(token: CancellationToken) -> Self {
        ABANDONED.set(Some(token));
        Self
    }
}

impl Drop for AbandonmentWatch {
    fn drop(&mut self) {
        ABANDONED.set(None);
    }
}

#[derive(Clone)]
pub(super) struct Workers(Arc<Semaphore>);

impl Default for Workers {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(PER_HOST)))
    }
}

impl Workers {
    pub(super) fn for_run(&self) -> RunWorkers {
        RunWorkers {
            own: Arc::new(Semaphore::new(PER_RUN)),
            all: Arc::clone(&self.0),
        }
    }
}

pub(super) struct RunWorkers {
    own: Arc<Semaphore>,
    all: Arc<Semaphore>,
}

impl RunWorkers {
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        // In this order, so that a run has few places in the queue that all share.
        let own_turn = Arc::clone(&self.own).acquire_owned().await;
        let shared_turn = Arc::clone(&self.all).acquire_owned().await;
        let abandoned = CancellationToken::new();
        let _abandon_on_drop = abandoned.clone().drop_guard();
        off_thread(move || {
            let _turns = (own_turn, shared_turn);
            let _watch = AbandonmentWatch::begin(abandoned);
            work()
        })
        .await
    }
}
