//! Probes Linux and macOS, as seldom as is safe.

mod attempts;
mod cache_key;
mod subject;
mod system;
mod targets;
mod trial;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::interpreter::Interpreters;
use crate::sandbox::Findings;
use crate::sandbox::probing::process_state;

/// Findings that may change stand for this many times as long as their probe took. So a quick
/// failure is tried again at once, and a slow one doesn't hold up every run.
const REST_FACTOR: u32 = 4;
const LONGEST_REST: Duration = Duration::from_secs(10);

/// What this process last found. It is only ever tried, since in a forked child it may be held for good.
static LATEST: Mutex<Option<Remembered>> = Mutex::new(None);

#[derive(Clone)]
struct Remembered {
    process_state: String,
    findings: Findings,
    expires: Option<Instant>,
}

/// Gives the findings from memory, from the user's cache, or else from a new probe.
pub(crate) struct Prober {
    interpreters: Arc<Interpreters>,
    /// Held while probing, so that runs that come together share one probe.
    latest: tokio::sync::Mutex<Option<Remembered>>,
}

impl Prober {
    pub(crate) fn new(interpreters: Arc<Interpreters>) -> Self {
        Self {
            interpreters,
            latest: tokio::sync::Mutex::default(),
        }
    }

    pub(super) async fn findings(&self) -> Findings {
        let mut latest = self.latest.lock().await;
        let state = match (process_state(), &*latest) {
            (Ok(state), _) => state,
            // Being short of descriptors for a moment is no sign of a change.
            (Err(_), Some(known)) => known.process_state.clone(),
            (Err(cause), None) => return trial::unfinished(Findings::default(), &cause),
        };
        let is_current = |known: &Remembered| {
            known.process_state == state && known.expires.is_none_or(|end| Instant::now() < end)
        };
        if let Some(known) = latest.as_ref().filter(|known| is_current(known)) {
            return known.findings.clone();
        }

        let of_another_host = LATEST.try_lock().ok().and_then(|known| known.clone());
        let known = of_another_host.filter(is_current);
        let found = match known.or_else(|| self.cached(&state)) {
            Some(known) => known,
            None => Box::pin(self.probe(state)).await,
        };
        latest.insert(found).findings.clone()
    }

    /// Probes now, whatever is known, and keeps the answer in place of any earlier one.
    #[cfg(feature = "cli")]
    pub(crate) async fn fresh_findings(&self) -> Findings {
        let mut latest = self.latest.lock().await;
        match process_state() {
            Ok(state) => latest.insert(self.probe(state).await).findings.clone(),
            Err(cause) => trial::unfinished(Findings::default(), &cause),
        }
    }

    fn cached(&self, state: &str) -> Option<Remembered> {
        let entry = self.interpreters.kept(&cache_key::for_process(state)?)?;
        let findings = serde_json::from_slice(&entry).ok();
        Some(Remembered {
            process_state: state.to_owned(),
            findings: findings.filter(Findings::are_settled)?,
            expires: None,
        })
    }

    async fn probe(&self, state: String) -> Remembered {
        let began = Instant::now();
        let findings = trial::run().await;
        let took = began.elapsed();
        tracing::debug!(?findings, ?took, "probed the sandbox");

        let is_settled = findings.are_settled();
        if let Some(key) = cache_key::for_process(&state) {
            if is_settled {
                let entry = serde_json::to_vec(&findings).unwrap_or_default();
                self.interpreters.keep(&key, &entry);
            } else if self.interpreters.kept(&key).is_some() {
                // An earlier answer is in doubt now, so the next host must probe.
                self.interpreters.keep(&key, b"null");
            }
        }
        let rest = (took * REST_FACTOR).min(LONGEST_REST);
        let found = Remembered {
            process_state: state,
            findings,
            expires: (!is_settled).then(|| Instant::now() + rest),
        };
        if let Ok(mut latest) = LATEST.try_lock() {
            *latest = Some(found.clone());
        }
        found
    }
}
