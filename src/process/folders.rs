//! Makes a host's temporary folders, and clears away those of hosts that have died.

use std::sync::{Arc, Once};

use tokio_util::task::TaskTracker;

use super::claim;
use super::folder::TempFolder;
use super::removal::remove_folder;
use crate::Error;

const STACK_SIZE: usize = 256 << 10;

/// Clones share their work.
#[derive(Clone)]
pub(crate) struct TempFolders {
    clearing: Arc<Once>,
    removals: TaskTracker,
}

impl TempFolders {
    pub(crate) fn new() -> Self {
        Self {
            clearing: Arc::new(Once::new()),
            removals: TaskTracker::new(),
        }
    }

    pub(crate) fn create(&self) -> Result<TempFolder, Error> {
        let folder = TempFolder::removed_under(self.removals.clone());
        self.clear_abandoned();
        folder
    }

    /// Starts to remove dead hosts' folders, the first time that it is called.
    pub(crate) fn clear_abandoned(&self) {
        self.clearing.call_once(|| {
            let under_way = self.removals.token();
            let clear = move || {
                for (path, _claim) in claim::abandoned_in(&std::env::temp_dir()) {
                    remove_folder(&path);
                }
                drop(under_way);
            };
            // If it can't start, they are left to the next host.
            _ = std::thread::Builder::new()
                .stack_size(STACK_SIZE)
                .spawn(clear);
        });
    }

    /// Waits for the removals that are under way.
    pub(crate) async fn finish_removals(&self) {
        self.removals.close();
        self.removals.wait().await;
    }
}
