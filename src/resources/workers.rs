//! The threads that do runs' slow work: a few for each run, and a few more for all.

use std::cell::OnceCell;
use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::blocking::off_thread;

const PER_RUN: usize = 2;
const PER_HOST: usize = 16;

thread_local! {
    static ABANDONED: OnceCell<CancellationToken> = const { OnceCell::new() };
}

/// Whether this thread's work is wanted no more. A thread can't be stopped, so long work asks.
pub(crate) fn is_abandoned() -> bool {
    ABANDONED.with(|token| token.get().is_some_and(CancellationToken::is_cancelled))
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
            ABANDONED.with(|token| _ = token.set(abandoned));
            work()
        })
        .await
    }
}
