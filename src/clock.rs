//! A run's clock, which stands still while a person is asked.
//!
//! Dispatch stops it, and asks for the script to be paused so that the time isn't free to compute
//! in. The executor does the pausing.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

pub(crate) struct RunClock(watch::Sender<ClockState>);

struct ClockState {
    /// The time used before it last started.
    used: Duration,
    /// `None` while it stands still.
    running_since: Option<Instant>,
    pause: Pause,
}

#[derive(Clone, Copy, PartialEq)]
enum Pause {
    Unwanted,
    Wanted,
    InEffect,
}

/// Keeps the clock still until it is dropped, which also lets the script go on.
pub(crate) struct Standstill<'a>(&'a RunClock);

impl RunClock {
    /// A clock that doesn't run until it is started.
    pub(crate) fn new() -> Self {
        Self(watch::Sender::new(ClockState {
            used: Duration::ZERO,
            running_since: None,
            pause: Pause::Unwanted,
        }))
    }

    pub(crate) fn start(&self) {
        self.0.send_modify(|state| {
            state.running_since = Some(Instant::now());
            state.pause = Pause::Unwanted;
        });
    }

    /// Only one standstill may be held at a time.
    pub(crate) fn stop(&self) -> Standstill<'_> {
        self.0.send_modify(|state| {
            let since = state.running_since.take();
            state.used += since.map_or(Duration::ZERO, |since| since.elapsed());
        });
        Standstill(self)
    }

    /// Completes when it has run for `limit` in all.
    pub(crate) async fn reaches(&self, limit: Duration) {
        let mut states = self.0.subscribe();
        loop {
            let time_left = states.borrow_and_update().time_left(limit);
            tokio::select! {
                biased;
                _ = states.changed() => {}
                () = tokio::time::sleep(time_left) => return,
            }
        }
    }

    /// Completes when the executor is to pause the script.
    pub(crate) async fn pause_wanted(&self) {
        self.wait_until(|pause| pause == Pause::Wanted).await;
    }

    /// Says that the script is paused and its output handed over. Completes when it is to go on.
    pub(crate) async fn stay_paused(&self) {
        self.0.send_modify(|state| {
            if state.pause == Pause::Wanted {
                state.pause = Pause::InEffect;
            }
        });
        self.wait_until(|pause| pause != Pause::InEffect).await;
    }

    async fn wait_until(&self, holds: impl Fn(Pause) -> bool) {
        let mut states = self.0.subscribe();
        _ = states.wait_for(|state| holds(state.pause)).await;
    }
}

impl ClockState {
    fn time_left(&self, limit: Duration) -> Duration {
        match self.running_since {
            Some(since) => limit.saturating_sub(self.used + since.elapsed()),
            None if self.used >= limit => Duration::ZERO,
            None => Duration::MAX,
        }
    }
}

impl Standstill<'_> {
    /// Completes when the script has been paused.
    pub(crate) async fn pause_script(&self) {
        let clock = self.0;
        clock.0.send_modify(|state| state.pause = Pause::Wanted);
        clock.wait_until(|pause| pause == Pause::InEffect).await;
    }
}

impl Drop for Standstill<'_> {
    fn drop(&mut self) {
        self.0.start();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_standstill_puts_the_limit_off_by_its_own_length() {
        let seconds = Duration::from_secs;
        let (clock, began) = (RunClock::new(), Instant::now());
        clock.start();
        let asking = async {
            tokio::time::sleep(seconds(2)).await;
            let _standstill = clock.stop();
            tokio::time::sleep(seconds(100)).await;
        };
        tokio::join!(asking, clock.reaches(seconds(5)));
        assert_eq!(began.elapsed(), seconds(105));
    }
}
