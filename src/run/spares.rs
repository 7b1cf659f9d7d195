//! Interpreters started ahead of need. Each has its own token and folder, and serves one run.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::start::{Recipe, Started, Timing};
use crate::host::Shared;
use crate::{Error, lock};

pub(crate) struct Spares {
    ready: Mutex<VecDeque<(Recipe, Started)>>,
    /// How many to keep. Held while refilling.
    wanted: tokio::sync::Mutex<usize>,
}

impl Spares {
    pub(crate) fn new(wanted: usize) -> Self {
        Self {
            ready: Mutex::default(),
            wanted: wanted.into(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        lock(&self.ready).is_empty()
    }

    pub(super) fn take(&self, recipe: &Recipe) -> Option<Started> {
        let mut ready = lock(&self.ready);
        let place = ready.iter().position(|(from, _)| from == recipe)?;
        let (_, mut started) = ready.remove(place)?;
        // A cleaner of temporary files may have been by while it waited.
        let is_whole = started.folder.path().join("protoagent_tools.py").exists();
        (is_whole && matches!(started.group.leader.try_wait(), Ok(None))).then_some(started)
    }

    /// Readies the next run on the guess that it will be like the last.
    pub(super) fn refill_soon(host: &Arc<Shared>, recipe: Recipe) {
        if host.settings.prestart == Some(0) {
            return;
        }
        let host = Arc::downgrade(host);
        tokio::spawn(async move {
            // The finished run's answer goes out first.
            tokio::time::sleep(Duration::from_millis(2)).await;
            if let Some(host) = host.upgrade() {
                // The next run will meet the same error, and report it.
                _ = host.spares.refill(&host, &recipe).await;
            }
        });
    }

    pub(super) async fn refill(&self, host: &Shared, recipe: &Recipe) -> Result<(), Error> {
        let wanted = self.wanted.lock().await;
        lock(&self.ready).retain(|(from, _)| from == recipe);
        while lock(&self.ready).len() < *wanted {
            let started = recipe.start(host, Timing::Early).await?;
            lock(&self.ready).push_back((recipe.clone(), started));
        }
        Ok(())
    }

    pub(crate) async fn close(&self) {
        *self.wanted.lock().await = 0;
        let ready = std::mem::take(&mut *lock(&self.ready));
        for (_, mut started) in ready {
            started.group.kill();
            _ = started.group.wait().await;
        }
    }
}
