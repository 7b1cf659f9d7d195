//! Guests started ahead of need. Each has its own token and folder, and serves one run or session.

use std::collections::VecDeque;
use std::sync::Mutex;

use crate::selection::Fence;
use crate::{Error, lock};

/// A guest that has seen one fence's tools is never given to another, so each fence has its own.
const MAX_FENCES: usize = 4;

pub(super) struct PrestartPool<G> {
    /// The fence that was refilled longest ago is first.
    waiting: Mutex<VecDeque<(Fence, VecDeque<G>)>>,
    /// How many to keep for each fence. It is held while refilling.
    wanted: tokio::sync::Mutex<usize>,
}

impl<G> PrestartPool<G> {
    pub(super) fn new(wanted: usize) -> Self {
        Self {
            waiting: Mutex::default(),
            wanted: wanted.into(),
        }
    }

    /// The guest of this fence that has waited longest, among those that are still usable.
    pub(super) fn take(&self, fence: &Fence, is_usable: impl Fn(&mut G) -> bool) -> Option<G> {
        let mut waiting = lock(&self.waiting);
        let (_, guests) = waiting.iter_mut().find(|(known, _)| known == fence)?;
        guests.retain_mut(is_usable);
        guests.pop_front()
    }

    /// Starts guests until this fence has as many usable ones as are wanted.
    pub(super) async fn refill<F: Future<Output = Result<G, Error>>>(
        &self,
        fence: &Fence,
        is_usable: impl Fn(&mut G) -> bool,
        start: impl Fn() -> F,
    ) -> Result<(), Error> {
        let wanted = self.wanted.lock().await;
        let usable = self.with_guests_of(fence, |guests| {
            guests.retain_mut(is_usable);
            guests.len()
        });
        for _ in usable..*wanted {
            let guest = start().await?;
            self.with_guests_of(fence, |guests| guests.push_back(guest));
        }
        Ok(())
    }

    /// Gives up the guests that are waiting, and starts no more.
    pub(super) async fn close(&self) -> Vec<G> {
        *self.wanted.lock().await = 0;
        let waiting = std::mem::take(&mut *lock(&self.waiting));
        waiting.into_iter().flat_map(|(_, guests)| guests).collect()
    }

    /// Makes `fence` the latest, which may push the oldest out, and works on its guests.
    fn with_guests_of<T>(&self, fence: &Fence, work: impl FnOnce(&mut VecDeque<G>) -> T) -> T {
        let mut waiting = lock(&self.waiting);
        let position = waiting.iter().position(|(known, _)| known == fence);
        let known = position.and_then(|position| waiting.remove(position));
        let (fence, mut guests) = known.unwrap_or_else(|| (fence.clone(), VecDeque::new()));
        let result = work(&mut guests);
        waiting.push_back((fence, guests));
        if waiting.len() > MAX_FENCES {
            waiting.pop_front();
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fence(number: usize) -> Fence {
        Fence::new([number.to_string()])
    }

    async fn refill(pool: &PrestartPool<usize>, number: usize) {
        let start = || async move { Ok(number) };
        pool.refill(&fence(number), |_| true, start).await.unwrap();
    }

    #[tokio::test]
    async fn only_the_latest_fences_keep_their_guests() {
        let pool = PrestartPool::new(1);
        for number in [0, 1, 2, 3, 0, 4] {
            refill(&pool, number).await;
        }
        let taken = [0, 1, 2, 3, 4, 0].map(|number| pool.take(&fence(number), |_| true));
        assert_eq!(taken, [Some(0), None, Some(2), Some(3), Some(4), None]);
    }

    #[tokio::test]
    async fn an_unusable_guest_is_dropped_and_a_closed_pool_stays_empty() {
        let pool = PrestartPool::new(2);
        refill(&pool, 0).await;
        refill(&pool, 1).await;
        assert_eq!(pool.take(&fence(0), |_| false), None);
        assert_eq!(pool.close().await, [1, 1]);
        refill(&pool, 0).await;
        assert_eq!(pool.take(&fence(0), |_| true), None);
    }
}
