//! Counts the memory that runs make the host hold.
//!
//! A run has some bytes of its own. What it holds beyond them comes out of a pool that all share.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;

use crate::{ToolError, lock};

/// Long enough for other large calls to finish, and short enough to end a wait of each for the other.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Pool {
    limit: usize,
    used: Mutex<usize>,
    freed: Notify,
}

impl Pool {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            limit,
            used: Mutex::new(0),
            freed: Notify::new(),
        }
    }
}

/// What one run holds.
pub(super) struct Account {
    pool: Arc<Pool>,
    own_bytes: usize,
    used: Mutex<usize>,
}

/// Why memory was refused, in words that follow "since".
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NoRoom {
    TooLarge {
        needed: usize,
        limit: usize,
    },
    RunIsFull {
        limit: usize,
    },
    HostIsFull {
        limit: usize,
    },
    /// The allocator had no block of that size, as under a limit on the process.
    OutOfMemory,
}

impl NoRoom {
    /// The error of a call that may have had its effect.
    pub(crate) fn lost_result(self) -> ToolError {
        ToolError::tool(self.words_for_lost_result())
    }

    pub(crate) fn words_for_unmade_call(self) -> String {
        format!("the call was not made, since {self}")
    }

    pub(crate) fn words_for_lost_result(self) -> String {
        format!("the call was made, but its result was dropped, since {self}")
    }
}

impl fmt::Display for NoRoom {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::TooLarge { needed, limit } => write!(
                formatter,
                "it would take at least {} MiB of the host's memory, and a run's limit is {} MiB \
                 (`max_call_memory`). Work on the data in smaller parts",
                needed.div_ceil(1 << 20),
                limit >> 20
            ),
            Self::RunIsFull { limit } => write!(
                formatter,
                "this run's other calls leave no room within its limit of {} MiB of the host's \
                 memory (`max_call_memory`). Make fewer large calls at once",
                limit >> 20
            ),
            Self::HostIsFull { limit } => write!(
                formatter,
                "the host is busy: other runs leave no room within its limit of {} MiB of memory \
                 for calls (`max_call_memory`)",
                limit >> 20
            ),
            Self::OutOfMemory => formatter.write_str(
                "the host is busy: its process has no more memory, though `max_call_memory` allows more",
            ),
        }
    }
}

/// An empty buffer of this capacity. A large one may be refused even within our bounds, which
/// mustn't abort the host.
pub(crate) fn buffer_for(bytes: usize) -> Result<Vec<u8>, NoRoom> {
    let mut buffer = Vec::new();
    let reserved = buffer.try_reserve_exact(bytes);
    reserved.map(|()| buffer).map_err(|_| NoRoom::OutOfMemory)
}

impl Account {
    pub(super) fn new(pool: &Arc<Pool>, own_bytes: usize) -> Self {
        Self {
            pool: Arc::clone(pool),
            own_bytes,
            used: Mutex::new(0),
        }
    }

    /// One run can't take all of the pool.
    pub(super) fn limit(&self) -> usize {
        (self.pool.limit - self.pool.limit / 8).max(self.own_bytes)
    }

    /// Counts `new` bytes in place of `old`. Shrinking can't fail.
    fn exchange(&self, old: usize, new: usize) -> Result<(), NoRoom> {
        let limit = self.limit();
        if new > limit {
            return Err(NoRoom::TooLarge { needed: new, limit });
        }
        let mut used = lock(&self.used);
        let total = (*used - old).saturating_add(new);
        if total > limit {
            return Err(NoRoom::RunIsFull { limit });
        }
        let shared_before = used.saturating_sub(self.own_bytes);
        let shared_after = total.saturating_sub(self.own_bytes);
        if shared_before != shared_after {
            let mut pool_used = lock(&self.pool.used);
            let pool_total = *pool_used - shared_before + shared_after;
            if pool_total > self.pool.limit {
                let limit = self.pool.limit;
                return Err(NoRoom::HostIsFull { limit });
            }
            *pool_used = pool_total;
        }
        *used = total;
        if new < old {
            self.pool.freed.notify_waiters();
        }
        Ok(())
    }
}

/// Bytes that count against a run until this is dropped.
#[derive(Default)]
pub(crate) struct Reservation {
    account: Option<Arc<Account>>,
    bytes: usize,
}

impl Reservation {
    pub(super) fn empty(account: Option<Arc<Account>>) -> Self {
        Self { account, bytes: 0 }
    }

    /// One that only knows its size.
    pub(crate) fn uncounted(bytes: usize) -> Self {
        let account = None;
        Self { account, bytes }
    }

    /// An empty one for the same run.
    pub(crate) fn another(&self) -> Self {
        Self::empty(self.account.clone())
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn try_resize(&mut self, bytes: usize) -> Result<(), NoRoom> {
        if let Some(account) = &self.account
            && bytes != self.bytes
        {
            account.exchange(self.bytes, bytes)?;
        }
        self.bytes = bytes;
        Ok(())
    }

    pub(crate) fn try_add(&mut self, bytes: usize) -> Result<(), NoRoom> {
        self.try_resize(self.bytes.saturating_add(bytes))
    }

    pub(crate) fn shrink_to(&mut self, bytes: usize) {
        _ = self.try_resize(bytes.min(self.bytes));
    }

    /// Resizes it for memory that isn't in use yet, waiting a while if others have the room.
    pub(crate) async fn resize(&mut self, bytes: usize) -> Result<(), NoRoom> {
        match self.try_resize(bytes) {
            Err(NoRoom::RunIsFull { .. } | NoRoom::HostIsFull { .. }) => {
                _ = Box::pin(tokio::time::timeout(PATIENCE, self.wait_to_resize(bytes))).await;
                self.try_resize(bytes)
            }
            settled => settled,
        }
    }

    /// There is no queue, so a large wait never holds up a smaller one that would fit.
    async fn wait_to_resize(&mut self, bytes: usize) {
        let Some(account) = self.account.clone() else {
            return;
        };
        loop {
            let freed = account.pool.freed.notified();
            if self.try_resize(bytes).is_ok() {
                return;
            }
            freed.await;
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;

    /// Runs that have 10 bytes each, and share 800.
    fn runs<const N: usize>() -> [Arc<Account>; N] {
        let pool = Arc::new(Pool::new(800));
        [(); N].map(|()| Arc::new(Account::new(&pool, 10)))
    }

    fn reserve(run: &Arc<Account>, bytes: usize) -> Result<Reservation, NoRoom> {
        let mut reservation = Reservation::empty(Some(Arc::clone(run)));
        reservation.try_resize(bytes).map(|()| reservation)
    }

    #[test]
    fn each_bound_has_its_own_refusal_and_a_runs_own_bytes_are_always_there() {
        let [first, second, third] = runs();
        let too_large = NoRoom::TooLarge {
            needed: 701,
            limit: 700,
        };
        assert_eq!(reserve(&first, 701).err(), Some(too_large));
        let most = reserve(&first, 700).unwrap();
        let run_is_full = NoRoom::RunIsFull { limit: 700 };
        assert_eq!(reserve(&first, 1).err(), Some(run_is_full));
        let _rest = reserve(&second, 120).unwrap();
        let host_is_full = NoRoom::HostIsFull { limit: 800 };
        assert_eq!(reserve(&third, 11).err(), Some(host_is_full));
        assert!(reserve(&third, 10).is_ok());
        drop(most);
        assert!(reserve(&third, 700).is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn a_wait_ends_when_there_is_room_or_its_time_is_up() {
        let [first, second] = runs();
        let most = reserve(&first, 700).unwrap();
        let mut waiting = reserve(&second, 0).unwrap();
        let began = Instant::now();
        assert!(waiting.resize(701).await.is_err());
        assert_eq!(began.elapsed(), Duration::ZERO);
        assert!(waiting.resize(700).await.is_err());
        assert_eq!(began.elapsed(), PATIENCE);

        let (resized, ()) = tokio::join!(biased; waiting.resize(700), async { drop(most) });
        assert_eq!((resized, began.elapsed()), (Ok(()), PATIENCE));
    }
}
