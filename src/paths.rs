//! Paths as people write them in configs.

use std::path::{Path, PathBuf};

/// The path under the home folder that a leading `~` stands for, if `path` has one.
pub(crate) fn expand_home(path: &Path) -> Option<PathBuf> {
    let rest = path.strip_prefix("~").ok()?;
    Some(std::env::home_dir()?.join(rest))
}
