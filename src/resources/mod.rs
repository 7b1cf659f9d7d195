//! The host's memory and threads, and what one run may take of them.

mod compact;
mod descriptors;
mod held;
mod intake;
mod json_size;
mod memory;
mod workers;

use std::sync::Arc;

pub(crate) use self::compact::{Compact, parse_compact};
#[cfg(feature = "cli")]
pub(crate) use self::descriptors::max_connections;
pub(crate) use self::descriptors::{default_max_runs, default_max_sessions, max_user_tool_calls};
pub(crate) use self::held::Held;
use self::intake::Intake;
pub(crate) use self::intake::IntakeTurn;
pub(crate) use self::json_size::{
    block, memory_of, memory_when_parsed, memory_when_pieces_are_parsed, text_length,
};
use self::memory::{Account, Pool};
pub(crate) use self::memory::{NoRoom, Reservation, buffer_for};
pub(crate) use self::workers::is_abandoned;
use self::workers::{RunWorkers, Workers};
use crate::{Settings, ToolError};

/// What a run's calls may hold whatever other runs do, so that small calls always cross.
const OWN_CALL_BYTES: usize = 2 << 20;
/// The same for what it gives back: its output, its displays and its value.
const OWN_OUTCOME_BYTES: usize = 1 << 20;
/// Work on less memory than this is quicker than handing it to a thread.
const SMALL_BYTES: usize = 512 << 10;

/// Whether a value that takes this much memory is to be worked on off the serving thread.
pub(crate) fn is_large(bytes: usize) -> bool {
    bytes > SMALL_BYTES
}

/// What all of a host's runs share. Clones share it too.
#[derive(Clone)]
pub(crate) struct HostResources {
    pool: Arc<Pool>,
    intake: Arc<Intake>,
    workers: Workers,
}

/// One run's part. Clones share it.
#[derive(Clone)]
pub(crate) struct Resources {
    /// `None` if its memory isn't counted.
    account: Option<Arc<Account>>,
    intake: Arc<Intake>,
    workers: Arc<RunWorkers>,
}

impl HostResources {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            pool: Arc::new(Pool::new(settings.max_call_memory())),
            intake: Arc::new(Intake::new(settings.max_call_memory())),
            workers: Workers::default(),
        }
    }

    /// For the calls of one run.
    pub(crate) fn for_calls(&self) -> Resources {
        self.with_account(Some(Account::new(&self.pool, OWN_CALL_BYTES)))
    }

    /// For what one run gives back. It is apart, so that printing leaves room for calls.
    pub(crate) fn for_outcome(&self) -> Resources {
        self.with_account(Some(Account::new(&self.pool, OWN_OUTCOME_BYTES)))
    }

    /// For a server's message, until it is known which run it is for.
    pub(crate) fn for_message(&self) -> Resources {
        self.for_calls()
    }

    /// For a direct call, whose arguments and result are the embedding program's own memory.
    pub(crate) fn for_direct_call(&self) -> Resources {
        self.with_account(None)
    }

    fn with_account(&self, account: Option<Account>) -> Resources {
        Resources {
            account: account.map(Arc::new),
            intake: Arc::clone(&self.intake),
            workers: Arc::new(self.workers.for_run()),
        }
    }
}

impl Resources {
    /// A reservation of no bytes yet.
    pub(crate) fn reservation(&self) -> Reservation {
        Reservation::empty(self.account.clone())
    }

    /// Waits until more may be read of a request of this length. A short one needs no turn.
    pub(crate) async fn intake_turn(&self, length: usize) -> Option<IntakeTurn> {
        if length <= self.intake.free_bytes {
            return None;
        }
        Some(Box::pin(self.intake.turn()).await)
    }

    /// The most memory that the run may hold.
    pub(crate) fn limit(&self) -> usize {
        self.account.as_deref().map_or(usize::MAX, Account::limit)
    }

    /// Counts `bytes` for a value that exists already. If there is no room, the value is dropped.
    pub(crate) fn hold<T: Send + 'static>(
        &self,
        value: T,
        bytes: usize,
    ) -> Result<Held<T>, NoRoom> {
        let mut memory = self.reservation();
        match memory.try_resize(bytes) {
            Ok(()) => Ok(Held::new(value, memory)),
            Err(no_room) => {
                drop(Held::uncounted(value, bytes));
                Err(no_room)
            }
        }
    }

    /// Does `work` at once, or if it may be slow, on a thread when the run's turn comes.
    ///
    /// Work that is under way when the future is dropped can learn of that from [`is_abandoned`].
    pub(crate) async fn work<T: Send + 'static>(
        &self,
        may_be_slow: bool,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, ToolError> {
        if !may_be_slow {
            return Ok(work());
        }
        let done = Box::pin(self.workers.run(work)).await;
        done.map_err(ToolError::tool)
    }
}

impl std::fmt::Debug for Resources {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Resources").finish_non_exhaustive()
    }
}
