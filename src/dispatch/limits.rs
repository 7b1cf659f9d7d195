//! Sliding-window rate limits, shared by all of a host's runs and direct calls.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

use tokio::time::Instant;

use crate::{RateLimit, Via, lock};

pub(crate) struct RateLimiter(Mutex<Vec<Window>>);

struct Window {
    tool: String,
    scripts_only: bool,
    limit: RateLimit,
    calls: VecDeque<Instant>,
}

impl RateLimiter {
    pub(crate) fn new(limits: &BTreeMap<String, RateLimit>) -> Self {
        let window = |(name, limit): (&String, &RateLimit)| {
            let bridged = name.strip_prefix("ptc:");
            Window {
                tool: bridged.unwrap_or(name).to_owned(),
                scripts_only: bridged.is_some(),
                limit: *limit,
                calls: VecDeque::new(),
            }
        };
        Self(Mutex::new(limits.iter().map(window).collect()))
    }

    /// Counts the call in every window that applies, or in none.
    pub(super) fn admit(&self, tool: &str, via: Via) -> Result<(), String> {
        let mut windows = lock(&self.0);
        let now = Instant::now();
        let mut windows: Vec<_> = windows
            .iter_mut()
            .filter(|window| window.tool == tool && (via == Via::Ptc || !window.scripts_only))
            .collect();
        for Window {
            limit: RateLimit { max, window },
            calls,
            ..
        } in windows.iter_mut().map(|window| &mut **window)
        {
            while calls.pop_front_if(|at| now - *at >= *window).is_some() {}
            if calls.len() >= *max {
                let wait = calls.front().map(|first| {
                    format!(
                        "; try again in {}s",
                        (*window - (now - *first)).as_secs_f64().ceil()
                    )
                });
                return Err(format!(
                    "`{tool}` has a rate limit of {max} calls in {window:?}{}",
                    wait.unwrap_or_default()
                ));
            }
        }
        windows
            .iter_mut()
            .for_each(|window| window.calls.push_back(now));
        Ok(())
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
