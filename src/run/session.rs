//! Sessions: each has one guest for many runs, until it is closed, idle too long or crowded out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{GuestSlot, Outcome, Runner};
use crate::call::random_id;
use crate::resources::default_max_sessions;
use crate::{Error, HostErrorKind, RunOptions, Settings, lock};

/// A host's sessions that have begun, and haven't ended.
pub(crate) struct Sessions {
    max_live: usize,
    idle_limit: Duration,
    live: Mutex<Vec<Arc<SessionState>>>,
}

pub(crate) struct SessionState {
    pub(crate) id: String,
    holder: Holder,
    /// Held for the whole of a run, so runs take turns and a session in use is never evicted.
    slot: tokio::sync::Mutex<GuestSlot>,
    last_used: Mutex<Instant>,
    /// Words that follow "it ended, since".
    why_ended: OnceLock<String>,
    ended: CancellationToken,
}

/// Who can reach a session.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Holder {
    /// The embedding program, by its handle.
    Program,
    /// A model, by its id, in runs that have this `session_id`.
    Model(Option<Arc<str>>),
}

impl SessionState {
    /// It takes no room until its first run.
    pub(crate) fn new(holder: Holder) -> Arc<Self> {
        Arc::new(Self {
            id: random_id("ses"),
            holder,
            slot: GuestSlot::for_session().into(),
            last_used: Instant::now().into(),
            why_ended: OnceLock::new(),
            ended: CancellationToken::new(),
        })
    }

    /// Refuses later runs, and stops one that is under way.
    fn mark_ended(&self, why: &str) {
        _ = self.why_ended.set(why.to_owned());
        self.ended.cancel();
    }

    fn check_not_ended(&self) -> Result<(), Error> {
        match self.why_ended.get() {
            None => Ok(()),
            Some(why) => Err(Error::new(format!(
                "the session {} has ended, since {why}. Its variables and files are gone",
                self.id
            ))
            .with_kind(HostErrorKind::SessionEnded)),
        }
    }
}

/// Notes the end of a use, even of one whose future is dropped.
struct InUse<'a>(&'a SessionState);

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        *lock(&self.0.last_used) = Instant::now();
    }
}

impl Sessions {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            max_live: settings.max_sessions.unwrap_or_else(default_max_sessions),
            idle_limit: settings.session_idle(),
            live: Mutex::default(),
        }
    }

    pub(crate) fn find(&self, id: &str, holder: &Holder) -> Option<Arc<SessionState>> {
        let live = lock(&self.live);
        let mut held = live.iter().filter(|session| session.holder == *holder);
        held.find(|session| session.id == id).cloned()
    }

    /// Runs a script once the session's earlier runs have ended.
    pub(crate) async fn run(
        self: &Arc<Self>,
        session: &Arc<SessionState>,
        runner: &Runner,
        script: &str,
        options: &RunOptions,
    ) -> Result<Outcome, Error> {
        let Some(mut slot) = options.unless_cancelled(session.slot.lock()).await else {
            return runner.cancelled_early().await;
        };
        let _in_use = InUse(session);
        session.check_not_ended()?;
        let options = options.also_cancelled_by(session.ended.clone().cancelled_owned());
        let Some(_turn) = runner.wait_for_turn(script, &options).await? else {
            return runner.cancelled_early().await;
        };
        self.admit(session)?;
        let mut outcome = runner.run_on(&mut slot, script, &options).await?;
        if session.ended.is_cancelled() {
            outcome.state_lost = true;
            outcome.remarks = vec!["The session has been closed.".to_owned()];
        }
        Ok(outcome)
    }

    /// Counts a session among the live ones, in place of an idle one if need be.
    fn admit(self: &Arc<Self>, session: &Arc<SessionState>) -> Result<(), Error> {
        let mut live = lock(&self.live);
        session.check_not_ended()?;
        if live.iter().any(|known| Arc::ptr_eq(known, session)) {
            return Ok(());
        }
        if live.len() >= self.max_live {
            let why = format!("newer ones needed its room ({} at once)", self.max_live);
            let mut candidates = may_give_way(&live, &session.holder, self.max_live).into_iter();
            let evicted = candidates.find(|known| end_if_idle(known, &why));
            let evicted = evicted.ok_or_else(|| self.no_room())?;
            live.retain(|known| known.id != evicted.id);
        }
        live.push(Arc::clone(session));
        tokio::spawn(expire(Arc::downgrade(self), session));
        Ok(())
    }

    fn no_room(&self) -> Error {
        if self.max_live == 0 {
            let error = Error::new("sessions are turned off, since `max_sessions` is 0");
            return error.with_kind(HostErrorKind::Settings);
        }
        let error = Error::new(format!(
            "there is no room for another session: all {} are running scripts, or are other callers' share (`max_sessions`). Try again when one has finished",
            self.max_live
        ));
        error.with_kind(HostErrorKind::Busy)
    }

    /// Ends a session that no run is using, without waiting.
    pub(crate) fn discard(&self, session: &SessionState) {
        end_if_idle(session, "it was closed");
        self.forget(session);
    }

    /// Stops a run that is under way, and waits until the session's processes and folder have gone.
    pub(crate) async fn close(&self, session: &SessionState, why: &str) {
        session.mark_ended(why);
        let ending: BoxFuture<()> = session.slot.lock().await.end();
        self.forget(session);
        ending.await;
    }

    pub(crate) async fn close_all(&self) {
        let live = lock(&self.live).clone();
        let why = "its host was closed";
        join_all(live.iter().map(|session| self.close(session, why))).await;
    }

    #[cfg(feature = "cli")]
    pub(crate) async fn close_all_of(&self, holder: &Holder) {
        let mut held = lock(&self.live).clone();
        held.retain(|session| session.holder == *holder);
        let why = "its caller has gone";
        join_all(held.iter().map(|session| self.close(session, why))).await;
    }

    fn forget(&self, session: &SessionState) {
        lock(&self.live).retain(|known| known.id != session.id);
    }

    /// Ends the session if its time is up, and otherwise says when to look again.
    fn check_expiry(&self, session: &SessionState) -> Option<Duration> {
        let idle = lock(&session.last_used).elapsed();
        if idle < self.idle_limit {
            return Some(self.idle_limit - idle);
        }
        if !end_if_idle(session, &format!("it was idle for {:?}", self.idle_limit)) {
            return Some(self.idle_limit);
        }
        self.forget(session);
        None
    }
}

/// The sessions that may end for a new one of `newcomer`, best first. That is the one idle longest,
/// except that a holder with half of the room gives way first, and can end only its own.
fn may_give_way(
    live: &[Arc<SessionState>],
    newcomer: &Holder,
    max_live: usize,
) -> Vec<Arc<SessionState>> {
    let mut counts = HashMap::<_, usize>::new();
    for session in live {
        *counts.entry(&session.holder).or_default() += 1;
    }
    let share = (max_live / 2).max(2);
    let has_its_share = |holder| counts.get(holder).is_some_and(|count| *count >= share);
    let mut candidates = Vec::from_iter(live);
    if has_its_share(newcomer) {
        candidates.retain(|session| session.holder == *newcomer);
    }
    candidates
        .sort_by_cached_key(|session| (!has_its_share(&session.holder), *lock(&session.last_used)));
    candidates.into_iter().cloned().collect()
}

/// Says whether it was idle.
fn end_if_idle(session: &SessionState, why: &str) -> bool {
    let Ok(mut slot) = session.slot.try_lock() else {
        return false;
    };
    session.mark_ended(why);
    drop(slot.end());
    true
}

/// Watches a session until it has ended. It keeps neither the session nor its host alive.
fn expire(
    sessions: Weak<Sessions>,
    session: &Arc<SessionState>,
) -> impl Future<Output = ()> + use<> {
    let ended = session.ended.clone();
    let session = Arc::downgrade(session);
    let check = move || sessions.upgrade()?.check_expiry(&*session.upgrade()?);
    let watching = async move {
        while let Some(wait) = check() {
            tokio::time::sleep(wait).await;
        }
    };
    async move { _ = ended.run_until_cancelled(watching).await }
}
