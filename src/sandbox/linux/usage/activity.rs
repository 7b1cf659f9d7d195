//! Tells cheaply whether a group has done anything, so that one which waits needn't be counted.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use libc::pid_t;

use super::super::members::{is_member, members_of};

/// How long after a fork was allowed its child is looked for at each turn, and how often later.
const TIME_TO_FORK: Duration = Duration::from_millis(500);

pub(super) struct Activity {
    group: pid_t,
    forks: Option<Arc<AtomicU64>>,
    forks_seen: u64,
    last_fork: Instant,
    last_search: Instant,
    members: Vec<pid_t>,
}

/// How much a group has run.
#[derive(Clone)]
pub(super) struct Progress {
    forks: u64,
    members: Vec<pid_t>,
    processor_time: Duration,
}

impl Progress {
    /// The processor time used since `earlier`. `None` if processes have come or gone.
    pub(super) fn time_since(&self, earlier: &Self) -> Option<Duration> {
        if self.forks != earlier.forks || self.members != earlier.members {
            return None;
        }
        self.processor_time.checked_sub(earlier.processor_time)
    }
}

impl Activity {
    pub(super) fn new(group: pid_t, forks: Option<Arc<AtomicU64>>) -> Self {
        Self {
            group,
            forks,
            forks_seen: 0,
            last_fork: Instant::now(),
            last_search: Instant::now(),
            members: vec![group],
        }
    }

    /// The members, as of the last call of [`Self::progress`].
    pub(super) fn members(&self) -> &[pid_t] {
        &self.members
    }

    pub(super) fn progress(&mut self) -> io::Result<Progress> {
        if self.may_have_new_members() {
            self.members = members_of(self.group)?;
            self.last_search = Instant::now();
        }
        self.members.retain(|pid| is_member(*pid, self.group));
        let times = self.members.iter().copied().filter_map(processor_time);
        Ok(Progress {
            forks: self.forks_seen,
            members: self.members.clone(),
            processor_time: times.sum(),
        })
    }

    fn may_have_new_members(&mut self) -> bool {
        let Some(forks) = &self.forks else {
            return true;
        };
        let forks = forks.load(Ordering::Relaxed);
        if forks == 0 {
            return false;
        }
        if forks != self.forks_seen {
            self.forks_seen = forks;
            self.last_fork = Instant::now();
        }
        self.last_fork.elapsed() < TIME_TO_FORK || self.last_search.elapsed() > TIME_TO_FORK
    }
}

/// The time of all of a process's threads, to the nanosecond.
fn processor_time(pid: pid_t) -> Option<Duration> {
    let mut clock = 0;
    // SAFETY: the structure holds only integers.
    let mut time: libc::timespec = unsafe { std::mem::zeroed() };
    // SAFETY: each call fills the variable that it is given.
    let is_read = unsafe {
        libc::clock_getcpuclockid(pid, &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}
