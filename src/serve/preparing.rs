//! Gets the host ready before the client is greeted. A slow launcher is left to start meanwhile.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::time::{Instant, timeout_at};

use super::log::log;
use crate::{Error, Host};

/// The least that the launcher is waited for, so that a setting which is wrong stops `serve`.
const LEAST_PATIENCE: Duration = Duration::from_millis(250);

/// What is left to do, which gives whether there was any and it went well.
pub(super) struct Preparing(Shared<BoxFuture<'static, bool>>);

impl Preparing {
    /// Waits for servers and a launcher, no longer than `patience`.
    pub(super) async fn start(host: &Host, patience: Duration) -> Result<Self, Error> {
        let deadline = Instant::now() + patience;
        host.await_starting_servers(patience).await;
        let nothing_left = Self(async { false }.boxed().shared());
        if host.settings().launcher.is_none() {
            return host.prepare().await.map(|()| nothing_left);
        }

        let host = host.clone();
        let mut preparing = async move { host.prepare().await }.boxed();
        let deadline = deadline.max(Instant::now() + LEAST_PATIENCE);
        if let Ok(prepared) = timeout_at(deadline, &mut preparing).await {
            return prepared.map(|()| nothing_left);
        }
        // Each run will try the launcher again, and tell the model.
        let logged = |prepared: Result<(), Error>| {
            prepared.map_err(|error| log(&[&error.to_string()])).is_ok()
        };
        Ok(Self(preparing.map(logged).boxed().shared()))
    }

    pub(super) async fn succeeds_late(&self) -> bool {
        self.0.clone().await
    }
}
