//! Bytecode and facts about interpreters, kept between processes. Losing it costs only time.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};

use crate::Settings;

const MAX_ENTRIES: usize = 128;

pub(crate) struct Cache {
    settings: Arc<Settings>,
    folder: OnceLock<Option<PathBuf>>,
}

impl Cache {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            folder: OnceLock::new(),
        }
    }

    fn folder(&self) -> Option<&Path> {
        self.folder
            .get_or_init(|| Self::choose_folder(&self.settings))
            .as_deref()
    }

    /// The user's cache, or none if a script, a tool or another user could write to it.
    fn choose_folder(settings: &Settings) -> Option<PathBuf> {
        let base = std::env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .filter(|base| base.is_absolute());
        let folder = base
            .or_else(|| Some(std::env::home_dir()?.join(".cache")))
            .map(|base| base.join("protoagent-tools"));
        let grants = settings.grants.values().chain([&settings.script_grants]);
        let writable: Vec<_> = grants
            .flat_map(|grants| &grants.write)
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        private(&folder?).filter(|folder| !writable.iter().any(|root| folder.starts_with(root)))
    }

    /// A hash in hex that tells its parts apart.
    pub(crate) fn key(parts: &[&[u8]]) -> String {
        let mut hash = Sha256::new();
        for part in parts {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        hash.finalize()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }

    pub(crate) fn get(&self, key: &str) -> Option<Vec<u8>> {
        let mut content = std::fs::read(self.folder()?.join(key)).ok()?;
        // A power cut can leave a renamed file short.
        let length = content.split_off(content.len().checked_sub(8)?);
        (length == (content.len() as u64).to_le_bytes() && !content.is_empty()).then_some(content)
    }

    pub(crate) fn put(&self, key: &str, content: &[u8]) {
        let Some(folder) = self.folder() else { return };
        let store = || {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&[content, &(content.len() as u64).to_le_bytes()].concat())?;
            file.persist(folder.join(key))?;
            let entries = std::fs::read_dir(folder)?.flatten();
            let mut entries: Vec<_> = entries
                .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
                .collect();
            entries.sort();
            entries
                .iter()
                .rev()
                .skip(MAX_ENTRIES)
                .try_for_each(|(_, path)| std::fs::remove_file(path))
        };
        if let Err(error) = store() {
            tracing::debug!(%error, "couldn't write to the cache");
        }
    }
}

#[cfg(unix)]
fn private(folder: &Path) -> Option<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    std::fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .ok()?;
    let metadata = folder.metadata().ok()?;
    // SAFETY: takes no arguments.
    (metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0)
        .then(|| folder.canonicalize().ok())?
}

#[cfg(not(unix))]
fn private(folder: &Path) -> Option<PathBuf> {
    std::fs::create_dir_all(folder)
        .and_then(|()| folder.canonicalize())
        .ok()
}
