//! Removes a folder on Windows, where no folder goes while a process has it open.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

/// A killed process takes a moment to let go, and so does a virus scanner.
const TIME_LIMIT: Duration = Duration::from_secs(3);
const RETRY_INTERVAL: Duration = Duration::from_millis(10);

pub(super) fn remove_folder(path: &Path) {
    let deadline = Instant::now() + TIME_LIMIT;
    // Here this neither recurses nor follows a link or a junction.
    while std::fs::remove_dir_all(path).is_err() && path.exists() {
        if Instant::now() > deadline {
            tracing::warn!(folder = %path.display(), "couldn't remove a temporary folder");
            return;
        }
        clear_read_only(path);
        std::thread::sleep(RETRY_INTERVAL);
    }
}

/// Any removal may have to wait.
pub(super) fn is_quick_to_remove(_path: &Path) -> io::Result<bool> {
    Ok(false)
}

/// Some file systems remove no file that is read-only, as git's are.
#[expect(clippy::permissions_set_readonly_false, reason = "it warns of Unix")]
fn clear_read_only(path: &Path) {
    let mut entries = ignore::WalkBuilder::new(path);
    for entry in entries.standard_filters(false).build().flatten() {
        if let Ok(metadata) = entry.metadata()
            && !metadata.is_symlink()
            && metadata.permissions().readonly()
        {
            let mut permissions = metadata.permissions();
            permissions.set_readonly(false);
            _ = std::fs::set_permissions(entry.path(), permissions);
        }
    }
}
