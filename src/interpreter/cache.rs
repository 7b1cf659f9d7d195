//! Bytecode and facts about interpreters, kept between processes. Losing it costs only time.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use etcetera::BaseStrategy;

use crate::paths::create_private;
use crate::warnings::Warnings;
use crate::{Settings, lock};

const MAX_FILES: usize = 128;
const MAX_IN_MEMORY: usize = 32;
/// A larger file is taken for a damaged one.
const MAX_ENTRY_BYTES: u64 = 128 << 20;

pub(super) struct Cache {
    settings: Arc<Settings>,
    warnings: Warnings,
    folder: OnceLock<Result<PathBuf, String>>,
    /// What couldn't be stored in the folder, oldest first.
    in_memory: Mutex<VecDeque<(String, Vec<u8>)>>,
}

impl Cache {
    pub(super) fn new(settings: Arc<Settings>, warnings: Warnings) -> Self {
        Self {
            settings,
            warnings,
            folder: OnceLock::new(),
            in_memory: Mutex::default(),
        }
    }

    pub(super) fn get(&self, key: &str) -> Option<Vec<u8>> {
        if let Some((_, content)) = lock(&self.in_memory).iter().find(|(known, _)| known == key) {
            return Some(content.clone());
        }
        read_entry(self.folder().ok()?, key)
    }

    pub(super) fn put(&self, key: &str, content: &[u8]) {
        let stored = self.folder().and_then(|folder| {
            write_entry(folder, key, content)
                .map_err(|cause| format!("can't write in {}: {}", folder.display(), cause.kind()))
        });
        let Err(cause) = stored else { return };
        self.warnings.add_once(format!(
            "nothing is cached between processes, so the first run of each is slow: {cause}"
        ));
        let mut in_memory = lock(&self.in_memory);
        if in_memory.len() == MAX_IN_MEMORY {
            in_memory.pop_front();
        }
        in_memory.push_back((key.to_owned(), content.to_owned()));
    }

    /// The user's cache, unless a script, a tool or another user could write to it.
    ///
    /// It is checked each time, and made again if it has gone.
    pub(super) fn folder(&self) -> Result<&Path, String> {
        if self.folder.get().is_none() {
            // A failure here isn't remembered, since it may be mended while the host lives.
            let created = create_users_folder()?;
            _ = self.folder.set(unless_granted(created, &self.settings));
        }
        let folder = self.folder.wait().as_deref().map_err(String::clone)?;
        restore_folder(folder).map_err(|cause| unusable(folder, cause))?;
        Ok(folder)
    }
}

/// Gives its real path. A file of that name is left, since it may never have been ours.
fn create_users_folder() -> Result<PathBuf, String> {
    let folder = users_caches().map_err(|cause| cause.to_string())?;
    let folder = folder.join("protoagent-tools");
    let real = create_private(&folder).and_then(|()| folder.canonicalize());
    real.map_err(|cause| unusable(&folder, cause))
}

fn users_caches() -> Result<PathBuf, etcetera::HomeDirError> {
    if cfg!(windows) && std::env::var_os("XDG_CACHE_HOME").is_none() {
        return Ok(etcetera::base_strategy::Windows::new()?.cache_dir());
    }
    Ok(etcetera::base_strategy::Xdg::new()?.cache_dir())
}

fn unless_granted(folder: PathBuf, settings: &Settings) -> Result<PathBuf, String> {
    for granted in settings.all_grants().flat_map(|grants| &grants.write) {
        if granted
            .canonicalize()
            .is_ok_and(|root| folder.starts_with(&root) || root.starts_with(&folder))
        {
            return Err(unusable(&folder, "a grant allows writing there"));
        }
    }
    Ok(folder)
}

fn unusable(folder: &Path, cause: impl std::fmt::Display) -> String {
    format!("can't use {}: {cause}", dunce::simplified(folder).display())
}

/// Makes sure of a folder of ours, in place of any file that has taken its name.
pub(super) fn restore_folder(folder: &Path) -> io::Result<()> {
    if !folder.is_dir() {
        // There may be none, or another host may have been first.
        _ = std::fs::remove_file(folder);
    }
    create_private(folder)
}

/// An entry ends with its checksum, since a power cut can leave a renamed file short or with holes.
fn read_entry(folder: &Path, key: &str) -> Option<Vec<u8>> {
    let path = folder.join(key);
    let metadata = path.metadata().ok()?;
    // Reading anything but a file could wait for ever.
    if !metadata.is_file() || metadata.len() > MAX_ENTRY_BYTES {
        return None;
    }
    let mut content = std::fs::read(path).ok()?;
    let stored = content.split_off(content.len().checked_sub(8)?);
    let is_whole = !content.is_empty() && stored == checksum(key, &content);
    is_whole.then_some(content)
}

/// Fast, since every guest's start reads an entry. Another build's may differ, which costs a miss.
fn checksum(key: &str, content: &[u8]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    hasher.write(key.as_bytes());
    hasher.write(content);
    hasher.finish().to_le_bytes()
}

fn write_entry(folder: &Path, key: &str, content: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.write_all(&checksum(key, content))?;
    let path = folder.join(key);
    if path.is_dir() {
        std::fs::remove_dir_all(&path)?;
    }
    file.persist(path)?;
    remove_oldest(folder)
}

fn remove_oldest(folder: &Path) -> io::Result<()> {
    let mut entries = Vec::new();
    for entry in std::fs::read_dir(folder)?.flatten() {
        if let Ok(modified) = entry.metadata().and_then(|metadata| metadata.modified()) {
            entries.push((modified, entry.path()));
        }
    }
    entries.sort();
    for (_, path) in entries.iter().rev().skip(MAX_FILES) {
        // Another host may have removed it first.
        _ = std::fs::remove_file(path);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_folder_entries_are_kept_in_memory_and_one_warning_says_why() {
        let warnings = Warnings::default();
        let cache = Cache::new(Arc::default(), warnings.clone());
        cache.folder.set(Err("no room".to_owned())).unwrap();
        for number in 0..=MAX_IN_MEMORY {
            cache.put(&number.to_string(), b"content");
        }
        assert_eq!(cache.get("0"), None);
        assert_eq!(cache.get("1").unwrap(), b"content");
        assert!(matches!(&warnings.take_all()[..], [only] if only.ends_with("no room")));
    }

    #[test]
    fn the_folder_keeps_a_bounded_number_of_entries() {
        let folder = tempfile::tempdir().unwrap();
        for number in 0..MAX_FILES + 10 {
            write_entry(folder.path(), &number.to_string(), b"content").unwrap();
        }
        assert_eq!(folder.path().read_dir().unwrap().count(), MAX_FILES);
    }

    #[test]
    fn an_entry_that_was_cut_short_or_damaged_is_missing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        write_entry(folder.path(), "key", b"some content").unwrap();
        assert_eq!(read_entry(folder.path(), "key").unwrap(), b"some content");
        let mut entry = std::fs::read(&path).unwrap();
        std::fs::write(&path, &entry[..10]).unwrap();
        assert_eq!(read_entry(folder.path(), "key"), None);
        entry[3] = 0;
        std::fs::write(&path, entry).unwrap();
        assert_eq!(read_entry(folder.path(), "key"), None);
    }
}
