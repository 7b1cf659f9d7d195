//! Work that is done once for all who want it at the same time.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Mutex;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, WeakShared};

use crate::lock;

/// Work goes on while anyone waits for it, whoever began it, and is dropped with the last of them.
pub(super) struct InFlight<K, V>(Mutex<HashMap<K, WeakShared<BoxFuture<'static, V>>>>);

impl<K: Eq + Hash, V: Clone> InFlight<K, V> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    /// The work under way for `key`, or else what `begin` gives.
    pub(super) fn share<F>(
        &self,
        key: K,
        begin: impl FnOnce() -> F,
    ) -> Shared<BoxFuture<'static, V>>
    where
        F: Future<Output = V> + Send + 'static,
    {
        let mut all = lock(&self.0);
        if let Some(work) = all.get(&key).and_then(WeakShared::upgrade) {
            return work;
        }
        all.retain(|_, work| work.upgrade().is_some());
        let work = begin().boxed().shared();
        all.extend(work.downgrade().map(|work| (key, work)));
        work
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use super::*;

    #[tokio::test]
    async fn work_outlives_whoever_began_it_and_holds_up_no_other() {
        let in_flight = InFlight::new();
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let mut first = in_flight.share("slow", || async { receiver.await.unwrap() });
        assert_eq!((&mut first).now_or_never(), None);
        let second = in_flight.share("slow", || ready(0));
        drop(first);
        assert_eq!(in_flight.share("other", || ready(2)).await, 2);
        sender.send(1).unwrap();
        assert_eq!(second.await, 1);
    }

    #[tokio::test]
    async fn work_that_nobody_waits_for_is_forgotten() {
        let in_flight = InFlight::new();
        drop(in_flight.share("a", pending));
        assert_eq!(in_flight.share("a", || ready(1)).await, 1);
        assert_eq!(in_flight.share("b", || ready(2)).await, 2);
        assert_eq!(lock(&in_flight.0).len(), 1);
    }
}
