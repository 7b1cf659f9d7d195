//! Notices edits by polling, which works on every file system and across an editor's renames.

use std::any::Any;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// Tells a shared value from the one that replaces it, without keeping either.
#[derive(Default)]
pub(crate) struct Version(Option<Weak<dyn Any + Send + Sync>>);

impl Version {
    pub(crate) fn of(value: &Arc<impl Any + Send + Sync>) -> Self {
        Self(Some(Arc::downgrade(value) as _))
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        matches!((&self.0, &other.0), (Some(one), Some(other)) if one.ptr_eq(other))
    }
}

/// The names, sizes and times of some files and of everything under some folders.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Fingerprint(u64);

impl Fingerprint {
    pub(crate) const INTERVAL: Duration = Duration::from_millis(300);

    pub(crate) async fn of(paths: &[PathBuf]) -> Self {
        if paths.is_empty() {
            return Self::default();
        }
        let paths = paths.to_vec();
        let walking = tokio::task::spawn_blocking(move || Self::walk(&paths));
        walking.await.unwrap_or_default()
    }

    fn walk(paths: &[PathBuf]) -> Self {
        let mut hasher = DefaultHasher::new();
        for path in paths {
            let mut walk = ignore::WalkBuilder::new(path);
            walk.standard_filters(false)
                .sort_by_file_name(Ord::cmp)
                .filter_entry(|entry| !is_generated(entry));
            for entry in walk.build().flatten() {
                entry.path().hash(&mut hasher);
                if let Ok(metadata) = entry.path().metadata()
                    && metadata.is_file()
                {
                    (metadata.len(), metadata.modified().ok()).hash(&mut hasher);
                }
            }
        }
        Self(hasher.finish())
    }
}

/// Whether this is a folder that a program, and not a person, writes to.
fn is_generated(entry: &ignore::DirEntry) -> bool {
    if !entry.file_type().is_some_and(|kind| kind.is_dir()) {
        return false;
    }
    let names = ["__pycache__", ".git", ".mypy_cache"];
    names.iter().any(|name| entry.file_name() == *name) || entry.path().join("pyvenv.cfg").exists()
}
