//! A program's handle on a session.

use std::sync::Arc;

use super::Host;
use crate::run::{Holder, SessionState};
use crate::{Error, Outcome, RunOptions};

/// One confined interpreter and scratch folder for many runs, which take turns.
///
/// Variables, imports and files last from run to run, and each run has its own token, fence and
/// budget. Dropping it ends it. So does being idle past `session_idle` or `max_sessions`, after
/// which a run is an error.
pub struct Session {
    host: Host,
    state: Arc<SessionState>,
}

impl Host {
    /// A new session. Its interpreter starts with its first run.
    pub fn session(&self) -> Session {
        Session {
            host: self.clone(),
            state: SessionState::new(Holder::Program),
        }
    }
}

impl Session {
    /// Runs a Python script after those before it. One that fails is still an `Ok`.
    pub async fn run(&self, script: &str) -> Result<Outcome, Error> {
        self.run_with(script, &RunOptions::default()).await
    }

    /// [`Session::run`], with options.
    ///
    /// A time-out or a cancellation interrupts the script, which keeps the variables. If that fails,
    /// or if this future is dropped, the interpreter is killed: see [`Outcome::state_lost`].
    pub async fn run_with(&self, script: &str, options: &RunOptions) -> Result<Outcome, Error> {
        let parts = &self.host.0;
        Box::pin(
            parts
                .sessions
                .run(&self.state, &parts.runner, script, options),
        )
        .await
    }

    /// Ends it, cancelling a run under way, and waits until its processes and its folder have gone.
    pub async fn close(&self) {
        let sessions = &self.host.0.sessions;
        sessions.close(&self.state, "it was closed").await;
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.host.0.sessions.discard(&self.state);
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Session")
            .field("id", &self.state.id)
            .finish_non_exhaustive()
    }
}
