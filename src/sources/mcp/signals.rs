//! What the parts of one connection tell each other.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

#[derive(Debug)]
pub(super) struct Signals {
    /// Cancelled once the connection is known to be of no more use.
    pub(super) lost: CancellationToken,
    /// Notified when the only call in flight has asked for a person's input.
    pub(super) asked_for_person: Notify,
    /// Set if the probe for the current protocol ran out of time.
    pub(super) was_probe_ignored: AtomicBool,
    /// Set if `initialize` was refused as a server on the older HTTP+SSE transport would refuse it.
    pub(super) was_post_refused: AtomicBool,
    /// Why a request was first refused or held back for want of a token.
    pub(super) unauthorized: OnceLock<String>,
    /// Set by a failure that may mean that the session has gone.
    pub(super) is_session_in_doubt: AtomicBool,
    has_session: AtomicBool,
    is_list_stale: AtomicBool,
    calls_in_flight: AtomicUsize,
    /// The server's own signal, which outlives the connection.
    list_changed: Arc<Notify>,
}

/// Counts as a call in flight until it is dropped.
pub(super) struct CallInFlight<'a>(&'a Signals);

impl Signals {
    pub(super) fn new(list_changed: Arc<Notify>) -> Self {
        Self {
            lost: CancellationToken::new(),
            asked_for_person: Notify::new(),
            was_probe_ignored: AtomicBool::new(false),
            was_post_refused: AtomicBool::new(false),
            unauthorized: OnceLock::new(),
            is_session_in_doubt: AtomicBool::new(false),
            has_session: AtomicBool::new(false),
            is_list_stale: AtomicBool::new(false),
            calls_in_flight: AtomicUsize::new(0),
            list_changed,
        }
    }

    pub(super) fn note_session(&self) {
        self.has_session.store(true, Ordering::SeqCst);
    }

    /// Whether an HTTP server has given the connection a session.
    pub(super) fn has_session(&self) -> bool {
        self.has_session.load(Ordering::SeqCst)
    }

    /// Marks the list as stale, and wakes whoever waits for a change.
    pub(super) fn announce_change(&self) {
        self.set_list_stale(true);
        self.list_changed.notify_one();
    }

    pub(super) fn set_list_stale(&self, is_stale: bool) {
        self.is_list_stale.store(is_stale, Ordering::SeqCst);
    }

    pub(super) fn is_list_stale(&self) -> bool {
        self.is_list_stale.load(Ordering::SeqCst)
    }

    pub(super) fn begin_call(&self) -> CallInFlight<'_> {
        self.calls_in_flight.fetch_add(1, Ordering::SeqCst);
        CallInFlight(self)
    }

    pub(super) fn calls_in_flight(&self) -> usize {
        self.calls_in_flight.load(Ordering::SeqCst)
    }
}

impl Drop for CallInFlight<'_> {
    fn drop(&mut self) {
        self.0.calls_in_flight.fetch_sub(1, Ordering::SeqCst);
    }
}
