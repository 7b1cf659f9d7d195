//! Notices edits by polling, which works on every file system and across an editor's renames.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::Duration;

/// The names, sizes and times of some files and of everything under some folders.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Fingerprint(u64);

impl Fingerprint {
    pub(crate) const INTERVAL: Duration = Duration::from_millis(300);

    pub(crate) fn of(paths: &[PathBuf]) -> Self {
        let mut hasher = DefaultHasher::new();
        let is_generated = |entry: &ignore::DirEntry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            is_folder
                && (["__pycache__", ".git", ".mypy_cache"]
                    .iter()
                    .any(|name| entry.file_name() == *name)
                    || entry.path().join("pyvenv.cfg").exists())
        };
        for path in paths {
            let mut walk = ignore::WalkBuilder::new(path);
            walk.standard_filters(false)
                .sort_by_file_name(Ord::cmp)
                .filter_entry(move |entry| !is_generated(entry));
            for entry in walk.build().flatten() {
                let file = entry
                    .path()
                    .metadata()
                    .ok()
                    .filter(std::fs::Metadata::is_file);
                (
                    entry.path(),
                    file.map(|file| (file.len(), file.modified().ok())),
                )
                    .hash(&mut hasher);
            }
        }
        Self(hasher.finish())
    }
}
