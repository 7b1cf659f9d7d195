//! Notices edits by polling, which works on every file system and across an editor's renames.

use std::any::Any;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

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
        for entry in entries_under(paths) {
            (entry.path(), stamp_of(entry.path())).hash(&mut hasher);
        }
        Self(hasher.finish())
    }
}

/// A file's size and time.
type Stamp = (u64, Option<SystemTime>);

/// The same as a [`Fingerprint`], file by file, for a watcher that also writes.
#[derive(Default)]
pub(crate) struct FileStamps(HashMap<PathBuf, Stamp>);

impl FileStamps {
    pub(crate) async fn of(paths: &[PathBuf]) -> Self {
        let paths = paths.to_vec();
        let walking = tokio::task::spawn_blocking(move || {
            let mut stamps = Self::default();
            entries_under(&paths).for_each(|entry| stamps.add(entry.path()));
            stamps
        });
        walking.await.unwrap_or_default()
    }

    /// Notes a file as it is now, under a name that doesn't depend on how it was reached.
    pub(crate) fn add(&mut self, path: &Path) {
        if let Some(stamp) = stamp_of(path)
            && let Ok(path) = path.canonicalize()
        {
            self.0.insert(path, stamp);
        }
    }

    /// Whether a file has come, gone or changed by `now`, other than by the watcher's own writing.
    pub(crate) fn is_outdated_by(&self, now: &Self, written: &Self) -> bool {
        let is_expected = |(path, stamp): (&PathBuf, &Stamp)| {
            written.0.get(path).or(self.0.get(path)) == Some(stamp)
        };
        let has_gone = |path| !now.0.contains_key(path);
        !now.0.iter().all(is_expected) || self.0.keys().any(has_gone)
    }
}

fn entries_under(paths: &[PathBuf]) -> impl Iterator<Item = ignore::DirEntry> {
    paths.iter().flat_map(|path| {
        let mut walk = ignore::WalkBuilder::new(path);
        walk.standard_filters(false)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(|entry| !is_generated(entry));
        walk.build().flatten()
    })
}

fn stamp_of(path: &Path) -> Option<Stamp> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some((metadata.len(), metadata.modified().ok()))
}

/// Whether this is a folder that a program, and not a person, writes to.
fn is_generated(entry: &ignore::DirEntry) -> bool {
    if !entry.file_type().is_some_and(|kind| kind.is_dir()) {
        return false;
    }
    let names = ["__pycache__", ".git", ".mypy_cache"];
    names.iter().any(|name| entry.file_name() == *name) || entry.path().join("pyvenv.cfg").exists()
}
