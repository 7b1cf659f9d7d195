//! Decides what to count at each look, and whether it is too much.

use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Weak;
use std::time::{Duration, Instant};

use super::super::lifeline::Lifeline;
use super::activity::{Activity, Progress};
use super::holdings::Holdings;
use super::{INTERVAL, LONGEST_INTERVAL, memory, tree};
use crate::sandbox::excess::Excess;
use crate::settings::RunLimits;

/// A count isn't taken in one instant, so what moves meanwhile may be counted twice. Only a group
/// that is over in each of these many is killed.
const MEMORY_COUNTS: usize = 3;
const SCRATCH_COUNTS: usize = 2;
/// Time for a child that is starting a program to let go of its parent's memory.
const TIME_BETWEEN_MEMORY_COUNTS: Duration = Duration::from_millis(5);
/// After a count, the watch rests for this many times as long as that took.
const REST_FACTOR: u32 = 3;
/// In less processor time than this a group can take only a few MiB, so its count can wait.
const LITTLE_WORK: Duration = Duration::from_millis(2);

pub(super) struct Meter {
    activity: Activity,
    /// With links resolved, as `/proc` shows them.
    folders: Vec<PathBuf>,
    limits: RunLimits,
    allowed_scratch_bytes: u64,
    memory_schedule: Schedule,
    scratch_schedule: Schedule,
    /// It is gone once the group is.
    lifeline: Weak<Lifeline>,
}

/// Why a look ends early.
enum Stop {
    Over(Excess),
    /// The next look tries again.
    Failed,
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::FileTooLarge => {
                Self::Over(Excess::Uncountable)
            }
            _ => Self::Failed,
        }
    }
}

impl Meter {
    pub(super) fn new(
        activity: Activity,
        folders: Vec<PathBuf>,
        limits: RunLimits,
        lifeline: Weak<Lifeline>,
    ) -> Self {
        let resolve = |folder: PathBuf| folder.canonicalize().unwrap_or(folder);
        Self {
            activity,
            folders: folders.into_iter().map(resolve).collect(),
            limits,
            allowed_scratch_bytes: limits.scratch_bytes,
            memory_schedule: Schedule::default(),
            scratch_schedule: Schedule::default(),
            lifeline,
        }
    }

    pub(super) fn allow_scratch(&mut self, bytes: u64) {
        self.allowed_scratch_bytes = bytes;
    }

    pub(super) fn look(&mut self) -> Option<Excess> {
        match self.count_what_is_due() {
            Err(Stop::Over(excess)) => Some(excess),
            Ok(()) | Err(Stop::Failed) => None,
        }
    }

    fn count_what_is_due(&mut self) -> Result<(), Stop> {
        let progress = self.activity.progress().or(Err(Stop::Failed))?;
        let holdings = self.check_memory(&progress)?;
        if !self.scratch_schedule.is_due(&progress) {
            return Ok(());
        }
        let began = Instant::now();
        self.check_scratch(holdings)?;
        self.scratch_schedule.note_count(progress, began);
        Ok(())
    }

    /// Gives what the processes hold, if a count was due.
    fn check_memory(&mut self, progress: &Progress) -> Result<Option<Holdings>, Stop> {
        if !self.memory_schedule.is_due(progress) {
            return Ok(None);
        }
        let began = Instant::now();
        let limit_bytes = self.limits.memory_bytes;
        for earlier_counts in 0..MEMORY_COUNTS {
            if earlier_counts > 0 {
                std::thread::sleep(TIME_BETWEEN_MEMORY_COUNTS);
            }
            let holdings = self.holdings()?;
            if !memory::is_over(&holdings, limit_bytes) {
                self.memory_schedule.note_count(progress.clone(), began);
                return Ok(Some(holdings));
            }
        }
        Err(Stop::Over(Excess::Memory { limit_bytes }))
    }

    fn check_scratch(&mut self, mut holdings: Option<Holdings>) -> Result<(), Stop> {
        for _ in 0..SCRATCH_COUNTS {
            let holdings = match holdings.take() {
                Some(holdings) => holdings,
                None => self.holdings()?,
            };
            let deleted_bytes = holdings.deleted_file_bytes();
            if let Some(room) = self.allowed_scratch_bytes.checked_sub(deleted_bytes)
                && self.folders_fit_in(room)?
            {
                return Ok(());
            }
        }
        let limit_bytes = self.limits.scratch_bytes;
        Err(Stop::Over(Excess::Scratch { limit_bytes }))
    }

    fn folders_fit_in(&mut self, room: u64) -> Result<bool, Stop> {
        let mut last_look = Instant::now();
        let mut result = Ok(true);
        tree::walk(&self.folders.clone(), |bytes_so_far| {
            if bytes_so_far > room {
                result = Ok(false);
            } else if last_look.elapsed() > INTERVAL {
                result = self.look_during_walk().map(|()| true);
                last_look = Instant::now();
            }
            match result {
                Ok(true) => ControlFlow::Continue(()),
                _ => ControlFlow::Break(()),
            }
        });
        result
    }

    /// Many files must not buy a run time in which its memory goes uncounted.
    fn look_during_walk(&mut self) -> Result<(), Stop> {
        if self.lifeline.strong_count() == 0 {
            return Err(Stop::Failed);
        }
        let progress = self.activity.progress().or(Err(Stop::Failed))?;
        self.check_memory(&progress).map(drop)
    }

    fn holdings(&self) -> io::Result<Holdings> {
        Holdings::of(self.activity.members(), &self.folders)
    }
}

/// When one kind of count is worth taking again.
#[derive(Default)]
struct Schedule {
    /// How far the group had run at the last count, and when that ended.
    last_count: Option<(Progress, Instant)>,
    rest: Duration,
}

impl Schedule {
    fn is_due(&self, progress: &Progress) -> bool {
        let Some((earlier, ended)) = &self.last_count else {
            return true;
        };
        match progress.time_since(earlier) {
            Some(Duration::ZERO) => false,
            Some(work) if work < LITTLE_WORK => ended.elapsed() >= LONGEST_INTERVAL,
            _ => ended.elapsed() >= self.rest,
        }
    }

    fn note_count(&mut self, progress: Progress, began: Instant) {
        self.rest = (began.elapsed() * REST_FACTOR).min(LONGEST_INTERVAL);
        self.last_count = Some((progress, Instant::now()));
    }
}
