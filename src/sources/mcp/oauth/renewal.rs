//! Renews a login's tokens.
//!
//! An issuer may take each refresh token only once, and end the login at a second use. So only one
//! renewal runs at a time among all processes, and nothing cuts it short between the request and
//! the save.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Account;
use super::issuer::Proof;
use super::store::SavedLogin;
use crate::blocking::off_thread;
use crate::lock;

/// How long after its start a renewal holds up the end of its host.
const EXIT_LIMIT: Duration = Duration::from_secs(10);
const EXIT_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(super) struct Renewals {
    /// Held by the thread of the one that is under way.
    turn: Arc<tokio::sync::Mutex<()>>,
    latest_start: Mutex<Option<Instant>>,
}

impl Renewals {
    /// An access token in place of `stale`. Dropping the future doesn't stop a renewal.
    pub(super) async fn renew(
        &self,
        account: &Arc<Account>,
        stale: &str,
    ) -> Result<String, String> {
        let turn = Arc::clone(&self.turn).lock_owned().await;
        *lock(&self.latest_start) = Some(Instant::now());
        let (account, stale) = (Arc::clone(account), stale.to_owned());
        // The caller's runtime may be shut down at any time, with all its tasks and sockets.
        let on_own_runtime = move || {
            let _turn = turn;
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .map_err(|cause| format!("its login can't be renewed: {cause}"))?;
            let renewed = runtime.block_on(account.renew(&stale));
            runtime.shutdown_background();
            renewed
        };
        let renewed = off_thread(on_own_runtime).await;
        renewed.map_err(|error| error.to_string())?
    }

    pub(super) async fn finish(&self) {
        while self.is_worth_waiting_for() {
            tokio::time::sleep(EXIT_INTERVAL).await;
        }
    }

    fn is_worth_waiting_for(&self) -> bool {
        let is_recent = lock(&self.latest_start).is_some_and(|at| at.elapsed() < EXIT_LIMIT);
        is_recent && self.turn.try_lock().is_err()
    }
}

/// A host that is dropped unclosed may be the last thing that its process does.
impl Drop for Renewals {
    fn drop(&mut self) {
        while self.is_worth_waiting_for() {
            std::thread::sleep(EXIT_INTERVAL);
        }
    }
}

impl Account {
    async fn renew(&self, stale: &str) -> Result<String, String> {
        let store = self.store.lock().await?;
        let Some(mut saved) = self.saved()? else {
            return Err(self.needs_login(""));
        };
        let Some(tokens) = saved.tokens.clone() else {
            return Err(self.needs_login(" again"));
        };
        if tokens.access != stale {
            // Another caller or process was first.
            return Ok(tokens.access);
        }
        let refresh = tokens.refresh.ok_or_else(|| self.needs_login(" again"))?;
        // The refresh token isn't spent unless its successor can be kept.
        store.write(&saved)?;

        let grant = [("grant_type", "refresh_token"), ("refresh_token", &refresh)];
        let issued = saved
            .issuer
            .issue(&self.requests, self.proof(&saved), &grant);
        let failure = match issued.await {
            Ok(mut tokens) => {
                tokens.refresh.get_or_insert(refresh);
                let access = tokens.access.clone();
                self.issued.add(tokens.secrets());
                saved.tokens = Some(tokens);
                store.write(&saved)?;
                return Ok(access);
            }
            Err(failure) => failure,
        };
        match failure.rejection.as_deref() {
            None => {
                return Err(format!("its login can't be renewed for now: {failure}"));
            }
            Some("invalid_grant") => saved.tokens = None,
            Some("invalid_client" | "unauthorized_client") => saved.registered_redirect = None,
            Some(_) => {}
        }
        store.write(&saved)?;
        let advice = self.needs_login(" again");
        Err(format!("{advice}. The login was not renewed: {failure}"))
    }

    pub(super) fn proof<'a>(&'a self, saved: &'a SavedLogin) -> Proof<'a> {
        let configured = self.settings.client_secret.as_deref();
        Proof::of(
            &saved.client_id,
            saved.client_secret.as_deref().or(configured),
        )
    }
}
