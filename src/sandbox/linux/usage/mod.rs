//! Counts what a whole process group uses, and kills it past its limits.
//!
//! A resource limit binds one process or one file, and a cgroup or a quota needs root. So each
//! group has a thread that looks at it often. It holds no descriptor between looks.

mod activity;
mod holdings;
mod memory;
mod meter;
mod tree;

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use self::activity::Activity;
use self::meter::Meter;
pub(super) use self::tree::READ_AND_SEARCH;
pub(crate) use self::tree::space_taken;
use super::THREADS;
use super::lifeline::Lifeline;
use crate::sandbox::excess::Excess;
use crate::sandbox::policy::{Phase, SandboxPolicy};

/// The time between looks at a group that runs.
const INTERVAL: Duration = Duration::from_millis(50);
/// The time between looks at a paused group, which may have arranged to be woken.
const LONGEST_INTERVAL: Duration = Duration::from_secs(1);

/// The thread that watches one group. Dropping this ends the thread.
pub(super) struct UsageWatch {
    phases: Sender<Phase>,
    excess: Arc<OnceLock<Excess>>,
}

impl UsageWatch {
    /// `forks` counts the processes that the group has started, if anything sees them. Unless it
    /// `starts_watched`, the first look waits for a phase.
    pub(super) fn start(
        group: u32,
        policy: &SandboxPolicy,
        forks: Option<Arc<AtomicU64>>,
        lifeline: Weak<Lifeline>,
        starts_watched: bool,
    ) -> io::Result<Self> {
        let (phases, received) = mpsc::channel();
        let excess = Arc::new(OnceLock::new());
        let found = Arc::clone(&excess);
        let folders = policy.own_folders.clone();
        let limits = policy.limits;
        THREADS.spawn(move || {
            let activity = Activity::new(group.cast_signed(), forks);
            let meter = Meter::new(activity, folders, limits, Weak::clone(&lifeline));
            if let Some(excess) = wait_for_excess(meter, &received, starts_watched)
                && let Some(lifeline) = lifeline.upgrade()
            {
                // The reason comes first, so that whoever sees the death finds it.
                _ = found.set(excess);
                lifeline.kill_group();
            }
        })?;
        Ok(Self { phases, excess })
    }

    pub(super) fn enter(&self, phase: Phase) {
        _ = self.phases.send(phase);
    }

    pub(super) fn excess(&self) -> Option<Excess> {
        self.excess.get().copied()
    }
}

/// Returns `None` once the watch has been dropped.
fn wait_for_excess(
    mut meter: Meter,
    phases: &Receiver<Phase>,
    starts_watched: bool,
) -> Option<Excess> {
    let mut interval = INTERVAL;
    let mut next_look = starts_watched.then(|| Instant::now() + INTERVAL);
    loop {
        let wait = match next_look {
            Some(time) => time.saturating_duration_since(Instant::now()),
            None => Duration::MAX,
        };
        match phases.recv_timeout(wait) {
            Ok(Phase::BeforeScript) => next_look = None,
            Ok(Phase::Running { scratch_bytes }) => {
                meter.allow_scratch(scratch_bytes);
                interval = INTERVAL;
                // A look is never put off, or a session of short runs would get none.
                let soon = Instant::now() + INTERVAL;
                next_look = Some(next_look.map_or(soon, |time| time.min(soon)));
            }
            Ok(Phase::Paused) => interval = LONGEST_INTERVAL,
            Ok(Phase::Probed) => next_look = Some(Instant::now()),
            Err(RecvTimeoutError::Timeout) => {
                if let Some(excess) = meter.look() {
                    return Some(excess);
                }
                next_look = Some(Instant::now() + interval);
            }
            Err(RecvTimeoutError::Disconnected) => return None,
        }
    }
}
