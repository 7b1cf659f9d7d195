//! Lets only a few large requests be read at once, host-wide.
//!
//! If all were read together, each would hold its text while it waited for the memory to parse it,
//! and none would get any. One that waits here holds next to nothing.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::task::AbortOnDropHandle;

use crate::lock;

/// A script that writes more slowly than this, or never ends its request, loses its turn.
const TIME_TO_ARRIVE: Duration = Duration::from_secs(2);
const MEMORY_PER_TURN: usize = 256 << 20;

pub(super) struct Intake {
    turns: Arc<Semaphore>,
    /// A request needs a turn once it is longer than this.
    pub(super) free_bytes: usize,
}

/// The turn of a request that is arriving.
pub(crate) struct IntakeTurn {
    permit: Arc<Mutex<Option<OwnedSemaphorePermit>>>,
    expiry: AbortOnDropHandle<()>,
}

impl Intake {
    pub(super) fn new(shared_bytes: usize) -> Self {
        let turns = (shared_bytes / MEMORY_PER_TURN).max(1);
        Self {
            turns: Arc::new(Semaphore::new(turns)),
            free_bytes: (shared_bytes / 128).max(1 << 20),
        }
    }

    pub(super) async fn turn(&self) -> IntakeTurn {
        let permit = Arc::clone(&self.turns).acquire_owned().await;
        let permit = Arc::new(Mutex::new(permit.ok()));
        let expiring = Arc::downgrade(&permit);
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(TIME_TO_ARRIVE).await;
            if let Some(permit) = expiring.upgrade() {
                *lock(&permit) = None;
            }
        });
        let expiry = AbortOnDropHandle::new(expiry);
        IntakeTurn { permit, expiry }
    }
}

impl IntakeTurn {
    /// Keeps what is left of it for a wait that has a limit of its own.
    pub(crate) fn stop_clock(self) -> Option<OwnedSemaphorePermit> {
        self.expiry.abort();
        lock(&self.permit).take()
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, timeout};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_turn_ends_by_itself_unless_its_clock_is_stopped() {
        let intake = Intake::new(0);
        let began = Instant::now();
        let _stalled = intake.turn().await;
        let _kept = intake.turn().await.stop_clock();
        assert_eq!(began.elapsed(), TIME_TO_ARRIVE);
        assert!(timeout(10 * TIME_TO_ARRIVE, intake.turn()).await.is_err());
    }
}
