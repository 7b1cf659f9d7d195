//! Lets so many runs go on at once. The rest wait, in the order in which they came.

use std::sync::Mutex;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::error::OfKind;
use crate::resources::default_max_runs;
use crate::{Error, HostErrorKind, Settings, lock, nesting};

const MAX_WAITING: usize = 1024;
/// Of all the scripts that wait.
const MAX_WAITING_BYTES: usize = 32 << 20;
/// Runs that are nested deeper share the last level's turns.
const LEVELS: usize = 8;

/// The right to run, until it is dropped.
pub(super) type Turn<'a> = SemaphorePermit<'a>;

pub(crate) struct Admission {
    max_runs: usize,
    /// For runs, then for the runs that their tools start, and so on.
    turns: [Semaphore; LEVELS],
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    runs: usize,
    bytes: usize,
}

/// A place in the queue, which is given up when this is dropped.
struct Place<'a> {
    waiting: &'a Mutex<Waiting>,
    bytes: usize,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut waiting = lock(self.waiting);
        waiting.runs -= 1;
        waiting.bytes -= self.bytes;
    }
}

impl Admission {
    pub(crate) fn new(settings: &Settings) -> Result<Self, Error> {
        let max_runs = settings.max_runs.unwrap_or_else(default_max_runs);
        if max_runs == 0 {
            let error = Error::new("`max_runs` is 0, so no run would ever start");
            return Err(error.with_help("set it to 1 or more, or leave it out"));
        }
        Ok(Self {
            max_runs,
            turns: [(); LEVELS].map(|()| Semaphore::new(max_runs.min(Semaphore::MAX_PERMITS))),
            waiting: Mutex::default(),
        })
    }

    /// Waits until a script of so many bytes may run. It fails at once if the queue is full.
    pub(super) async fn turn(&self, script_bytes: usize) -> Result<Turn<'_>, Error> {
        let turns = &self.turns[nesting::depth().min(LEVELS - 1)];
        if let Ok(turn) = turns.try_acquire() {
            return Ok(turn);
        }
        let _place = self.join_queue(script_bytes).of_kind(HostErrorKind::Busy)?;
        let turn = turns.acquire().await;
        Ok(turn.expect("the semaphores are never closed"))
    }

    fn join_queue(&self, bytes: usize) -> Result<Place<'_>, Error> {
        let mut waiting = lock(&self.waiting);
        if waiting.runs == MAX_WAITING || waiting.bytes + bytes > MAX_WAITING_BYTES {
            return Err(Error::new(format!(
                "the host is busy: it runs {} at once (`max_runs`), and its queue is full with {} \
                 more. Nothing was run, so try again later",
                self.max_runs, waiting.runs
            )));
        }
        waiting.runs += 1;
        waiting.bytes += bytes;
        let waiting = &self.waiting;
        Ok(Place { waiting, bytes })
    }
}
