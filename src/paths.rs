//! Paths as people write them in configs.

use std::path::{Path, PathBuf};

/// The path under the home folder that a leading `~` stands for, if `path` has one.
pub(crate) fn expand_home(path: &Path) -> Option<PathBuf> {
    let rest = path.strip_prefix("~").ok()?;
    Some(std::env::home_dir()?.join(rest))
}

/// The folder in which calls in flight are noted for an audit file, under whatever name it is reached.
pub(crate) fn pending_folder(audit_file: &Path) -> PathBuf {
    let real = audit_file.canonicalize();
    let file = real.as_deref().unwrap_or(audit_file);
    file.with_added_extension("pending")
}
