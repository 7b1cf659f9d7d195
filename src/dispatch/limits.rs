//! Sliding-window rate limits, on all of a host's calls or on those of each `session_id`.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use tokio::time::Instant;

use crate::{Call, RateLimit, Settings, Via, lock};

pub(super) struct RateLimiter(Mutex<Vec<Rule>>);

/// One entry of `rate_limits` or `session_rate_limits`.
struct Rule {
    tool: String,
    scripts_only: bool,
    is_per_session: bool,
    limit: RateLimit,
    /// When calls were made, by session. A rule for the whole host has one window, under `None`.
    windows: HashMap<Option<Arc<str>>, VecDeque<Instant>>,
    last_swept: Instant,
}

impl RateLimiter {
    pub(super) fn new(settings: &Settings) -> Self {
        let mut rules = Vec::new();
        for (key, limit) in &settings.session_rate_limits {
            rules.push(Rule::new(key, *limit, true));
        }
        for (key, limit) in &settings.rate_limits {
            rules.push(Rule::new(key, *limit, false));
        }
        Self(Mutex::new(rules))
    }

    /// Says why there is no room for the call now, if there is none. It isn't counted.
    pub(super) fn check(&self, call: &Call) -> Result<(), String> {
        check_all(&mut lock(&self.0), call)
    }

    /// Counts the call in every window that applies, or in none.
    pub(super) fn admit(&self, call: &Call) -> Result<(), String> {
        let mut rules = lock(&self.0);
        check_all(&mut rules, call)?;
        for rule in rules.iter_mut().filter(|rule| rule.applies_to(call)) {
            rule.window_of(call).push_back(Instant::now());
        }
        Ok(())
    }
}

fn check_all(rules: &mut [Rule], call: &Call) -> Result<(), String> {
    let mut applying = rules.iter_mut().filter(|rule| rule.applies_to(call));
    applying.try_for_each(|rule| rule.check(call))
}

impl Rule {
    fn new(key: &str, limit: RateLimit, is_per_session: bool) -> Self {
        let bridged = key.strip_prefix("ptc:");
        Self {
            tool: bridged.unwrap_or(key).to_owned(),
            scripts_only: bridged.is_some(),
            is_per_session,
            limit,
            windows: HashMap::new(),
            last_swept: Instant::now(),
        }
    }

    fn applies_to(&self, call: &Call) -> bool {
        self.tool == call.tool && (call.via == Via::Ptc || !self.scripts_only)
    }

    fn window_of(&mut self, call: &Call) -> &mut VecDeque<Instant> {
        let session = self.is_per_session.then(|| Arc::clone(&call.session_id));
        self.windows.entry(session).or_default()
    }

    /// Slides the call's window to now, and says why there is no room in it, if there is none.
    fn check(&mut self, call: &Call) -> Result<(), String> {
        let RateLimit { max, window } = self.limit;
        let now = Instant::now();
        self.forget_idle_sessions(now);
        let whose = if self.is_per_session {
            " for each session"
        } else {
            ""
        };
        let calls = self.window_of(call);
        while calls.pop_front_if(|at| now - *at >= window).is_some() {}
        if calls.len() < max {
            return Ok(());
        }
        let tool = &call.tool;
        let mut reason = format!("`{tool}` has a rate limit of {max} calls in {window:?}{whose}");
        if let Some(oldest) = calls.front() {
            let wait = window - (now - *oldest);
            reason += &format!("; try again in {}s", wait.as_secs_f64().ceil());
        }
        Err(reason)
    }

    fn forget_idle_sessions(&mut self, now: Instant) {
        let is_recent = |at: &Instant| now - *at < self.limit.window;
        if !is_recent(&self.last_swept) {
            let windows = &mut self.windows;
            windows.retain(|_, calls| calls.back().is_some_and(is_recent));
            self.last_swept = now;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn call_of(session: &str) -> Call {
        let mut call = Call::new("a", serde_json::json!({}));
        call.session_id = session.into();
        call
    }

    fn limiter(for_host: usize, for_session: usize) -> RateLimiter {
        let table = |max| [("a".to_owned(), RateLimit::new(max, Duration::from_secs(10)))].into();
        RateLimiter::new(&Settings {
            rate_limits: table(for_host),
            session_rate_limits: table(for_session),
            ..Settings::default()
        })
    }

    #[tokio::test(start_paused = true)]
    async fn the_window_slides_and_refusals_do_not_fill_it() {
        let limiter = limiter(2, 100);
        let mut admitted = Vec::new();
        for wait in [0, 6, 1, 3, 1, 5] {
            tokio::time::advance(Duration::from_secs(wait)).await;
            admitted.push(limiter.admit(&call_of("one")).is_ok());
        }
        assert_eq!(admitted, [true, true, false, true, false, true]);
    }

    #[tokio::test(start_paused = true)]
    async fn each_session_has_its_own_window_inside_the_hosts_until_it_is_idle() {
        let limiter = limiter(2, 1);
        let admitted = ["x", "x", "y", "z"].map(|session| limiter.admit(&call_of(session)).is_ok());
        assert_eq!(admitted, [true, false, true, false]);

        tokio::time::advance(Duration::from_secs(10)).await;
        assert!(limiter.admit(&call_of("x")).is_ok());
        assert_eq!(lock(&limiter.0)[0].windows.len(), 1);
    }
}
