//! A private temporary folder that goes away whatever a process did inside it.

use std::path::{Path, PathBuf};

use tokio::runtime::Handle;
use tokio_util::task::TaskTracker;

use super::claim::{self, Claim};
use super::removal::{is_quick_to_remove, remove_folder};
use crate::Error;
use crate::blocking::off_thread;

/// Dropping it removes it: in the background, if that would hold up a runtime.
pub(crate) struct TempFolder {
    path: PathBuf,
    /// `None` only while it is dropped.
    removal: Option<Removal>,
    removals: TaskTracker,
}

/// Removes a folder when it is dropped, even by a runtime that shuts down before its turn.
struct Removal {
    path: PathBuf,
    _claim: Claim,
}

impl TempFolder {
    /// A folder whose removal nothing waits for. A run's comes from [`super::TempFolders`].
    pub(crate) fn new() -> Result<Self, Error> {
        Self::removed_under(TaskTracker::new())
    }

    pub(super) fn removed_under(removals: TaskTracker) -> Result<Self, Error> {
        let parent = std::env::temp_dir();
        let (path, claim) = std::path::absolute(&parent)
            .and_then(|parent| claim::create_claimed(&parent))
            .map_err(|cause| Error::io("can't create a temporary folder in", &parent, &cause))?;
        let removal = Removal {
            path: path.clone(),
            _claim: claim,
        };
        Ok(Self {
            path,
            removal: Some(removal),
            removals,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file, with the folders above it, and returns its path.
    pub(crate) fn write(
        &self,
        name: impl AsRef<Path>,
        content: impl AsRef<[u8]>,
    ) -> Result<PathBuf, Error> {
        let path = self.path.join(name);
        let failed = |cause| Error::io("can't write", &path, &cause);
        if let Some(parent) = path.parent()
            && parent != self.path
        {
            std::fs::create_dir_all(parent).map_err(failed)?;
        }
        std::fs::write(&path, content).map_err(failed)?;
        Ok(path)
    }

    /// Creates a folder inside this one, and returns its path.
    pub(crate) fn subfolder(&self, name: &str) -> Result<PathBuf, Error> {
        let path = self.path.join(name);
        std::fs::create_dir(&path).map_err(|cause| Error::io("can't create", &path, &cause))?;
        Ok(path)
    }

    /// Puts an empty folder in the place of one inside this one, and removes the old one.
    pub(crate) async fn renew(&self, subfolder: &Path) -> Result<(), Error> {
        // It is moved aside first, so that the new one is usable even if this future is dropped.
        let old = self.path.join(uuid::Uuid::new_v4().to_string());
        _ = std::fs::rename(subfolder, &old);
        std::fs::create_dir(subfolder)
            .map_err(|cause| Error::io("can't create", subfolder, &cause))?;
        off_thread(move || remove_folder(&old)).await
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        let removal = self.removal.take();
        if let Ok(runtime) = Handle::try_current()
            && !is_quick_to_remove(&self.path).unwrap_or(false)
        {
            self.removals
                .spawn_blocking_on(move || drop(removal), &runtime);
        }
    }
}

impl Drop for Removal {
    fn drop(&mut self) {
        remove_folder(&self.path);
    }
}
