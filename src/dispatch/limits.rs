//! Sliding-window rate limits, shared by all of a host's runs and direct calls.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

use tokio::time::Instant;

use crate::{RateLimit, Via, lock};

pub(super) struct RateLimiter(Mutex<Vec<Window>>);

struct Window {
    tool: String,
    scripts_only: bool,
    limit: RateLimit,
    calls: VecDeque<Instant>,
}

impl RateLimiter {
    pub(super) fn new(limits: &BTreeMap<String, RateLimit>) -> Self {
        let windows = limits.iter().map(|(key, limit)| Window::new(key, *limit));
        Self(Mutex::new(windows.collect()))
    }

    /// Counts the call in every window that applies, or in none.
    pub(super) fn admit(&self, tool: &str, via: Via) -> Result<(), String> {
        let mut windows = lock(&self.0);
        let now = Instant::now();
        for window in windows
            .iter_mut()
            .filter(|window| window.applies(tool, via))
        {
            window.check(now)?;
        }
        for window in windows
            .iter_mut()
            .filter(|window| window.applies(tool, via))
        {
            window.calls.push_back(now);
        }
        Ok(())
    }
}

impl Window {
    fn new(key: &str, limit: RateLimit) -> Self {
        let bridged = key.strip_prefix("ptc:");
        Self {
            tool: bridged.unwrap_or(key).to_owned(),
            scripts_only: bridged.is_some(),
            limit,
            calls: VecDeque::new(),
        }
    }

    fn applies(&self, tool: &str, via: Via) -> bool {
        self.tool == tool && (via == Via::Ptc || !self.scripts_only)
    }

    /// Slides the window to `now`, and says why there is no room in it, if there is none.
    fn check(&mut self, now: Instant) -> Result<(), String> {
        let RateLimit { max, window } = self.limit;
        while self.calls.pop_front_if(|at| now - *at >= window).is_some() {}
        if self.calls.len() < max {
            return Ok(());
        }
        let mut reason = format!(
            "`{}` has a rate limit of {max} calls in {window:?}",
            self.tool
        );
        if let Some(oldest) = self.calls.front() {
            let wait = window - (now - *oldest);
            reason += &format!("; try again in {}s", wait.as_secs_f64().ceil());
        }
        Err(reason)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_window_slides_and_refusals_do_not_fill_it() {
        let limiter = RateLimiter::new(
            &[("a".to_owned(), RateLimit::new(2, Duration::from_secs(10)))].into(),
        );
        let mut admitted = Vec::new();
        for wait in [0, 6, 1, 3, 1, 5] {
            tokio::time::advance(Duration::from_secs(wait)).await;
            admitted.push(limiter.admit("a", Via::Direct).is_ok());
        }
        assert_eq!(admitted, [true, true, false, true, false, true]);
    }
}
