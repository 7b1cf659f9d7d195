//! Bytecode for installed modules that have none of their own, which runs may read but not write.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use serde_json::Value;

use super::Interpreter;
use super::cache::{Cache, restore_folder};
use super::facts::Facts;
use crate::blocking::off_thread;
use crate::digest::digest;
use crate::guest::CACHE_BYTECODE;
use crate::{Error, Settings, lock};

/// The `-X` option that names the folder to `bytecode.py`.
pub(super) const FOLDER_OPTION: &str = "protoagent_bytecode";

// The bounds of one round of compiling. A later run reports what was left over.
const MAX_FILES: usize = 4096;
const MAX_SECONDS: u32 = 20;
const MAX_WRITTEN: u64 = 64 << 20;

const MAX_SOURCE_SIZE: u64 = 4 << 20;
/// Of all interpreters' folders together.
const MAX_CACHE_SIZE: u64 = 256 << 20;
/// What even a small file takes of a disk.
const BLOCK_SIZE: u64 = 4096;
/// An empty folder that is newer may be one that a run has just been given.
const EMPTY_FOLDER_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

/// One interpreter's part of the cache.
pub(super) struct ModuleCache {
    folder_name: String,
    /// What runs reported while a round of compiling was under way. The next round takes it all.
    waiting: Mutex<BTreeSet<PathBuf>>,
    round: tokio::sync::Mutex<()>,
}

impl ModuleCache {
    pub(super) fn new(facts: &Facts) -> Self {
        // Interpreters share a folder only if they may read the same sources.
        let paths = facts.read.iter().map(|path| path.as_os_str());
        let version = format!("{:?}", facts.version);
        let format = [CACHE_BYTECODE, &facts.magic, &version].map(str::as_bytes);
        let key = digest(paths.map(|path| path.as_encoded_bytes()).chain(format));
        Self {
            folder_name: key,
            waiting: Mutex::default(),
            round: tokio::sync::Mutex::default(),
        }
    }

    /// It is created each time, since a cleaner may have been by. `None` if the host has no cache.
    pub(super) fn folder(&self, cache: &Cache) -> Option<PathBuf> {
        let all_folders = cache.folder().ok()?.join("bytecode");
        restore_folder(&all_folders).ok()?;
        let folder = all_folders.join(&self.folder_name);
        restore_folder(&folder).ok()?;
        Some(folder)
    }

    /// Compiles those of the `reported` files that are `python`'s own. The list is untrusted.
    pub(super) async fn add(
        &self,
        python: &Interpreter,
        reported: Vec<PathBuf>,
    ) -> Result<(), Error> {
        self.enqueue(reported);
        let _round = self.round.lock().await;
        let reported = std::mem::take(&mut *lock(&self.waiting));
        if reported.is_empty() {
            return Ok(());
        }
        let Some(folder) = self.folder(&python.cache) else {
            return Ok(());
        };
        let installation = python.facts.read.clone();
        let writable = writable_paths(&python.settings);
        let sources = off_thread(move || installed_sources(reported, &installation, &writable));
        let sources = sources.await?;
        if sources.is_empty() {
            return Ok(());
        }

        let seconds = MAX_SECONDS.to_string();
        let size = MAX_WRITTEN.to_string();
        let arguments = [folder.as_os_str(), seconds.as_ref(), size.as_ref()];
        let request = Value::from_iter(sources).to_string();
        let compiled = python
            .run_helper(CACHE_BYTECODE, &arguments, request.as_bytes())
            .await;
        // A helper that failed may have written some.
        if let Some(all_folders) = folder.parent().map(Path::to_owned) {
            off_thread(move || remove_oldest(&all_folders, MAX_CACHE_SIZE)).await?;
        }
        compiled.map(drop)
    }

    fn enqueue(&self, reported: Vec<PathBuf>) {
        let mut waiting = lock(&self.waiting);
        let room = MAX_FILES - waiting.len();
        waiting.extend(reported.into_iter().take(room));
    }
}

/// Where a script or a tool may be able to write.
fn writable_paths(settings: &Settings) -> Vec<PathBuf> {
    let granted = settings.all_grants().flat_map(|grants| &grants.write);
    granted.cloned().collect()
}

/// The real paths of the `reported` files that are installed source, which no script can change.
fn installed_sources(
    reported: BTreeSet<PathBuf>,
    installation: &[PathBuf],
    writable: &[PathBuf],
) -> BTreeSet<String> {
    let installation = real_paths(installation);
    let mut writable = real_paths(writable);
    // Runs' own folders are in here. An installation may be too, which is then beside them.
    let temporary = real_paths(&[std::env::temp_dir()]).into_iter();
    writable.extend(temporary.filter(|folder| is_inside(folder, &installation)));

    let mut sources = BTreeSet::new();
    for path in reported {
        let Ok(real) = path.canonicalize() else {
            continue;
        };
        let is_installed = is_inside(&real, &installation) && !is_inside(&real, &writable);
        if is_installed && is_source_file(&real) {
            sources.extend(real.to_str().map(str::to_owned));
        }
    }
    sources
}

fn real_paths(paths: &[PathBuf]) -> Vec<PathBuf> {
    let real = |path: &PathBuf| path.canonicalize().ok();
    paths.iter().filter_map(real).collect()
}

fn is_inside(path: &Path, roots: &[PathBuf]) -> bool {
    roots.iter().any(|root| path.starts_with(root))
}

fn is_source_file(path: &Path) -> bool {
    let is_small_file = |file: std::fs::Metadata| file.is_file() && file.len() <= MAX_SOURCE_SIZE;
    path.extension() == Some("py".as_ref()) && path.metadata().is_ok_and(is_small_file)
}

/// Keeps the newest entries that fit in `room`. Another host may be removing the same ones.
fn remove_oldest(all_folders: &Path, room: u64) {
    let children = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
    let mut entries = Vec::new();
    for folder in children(all_folders) {
        let modified = folder.metadata().and_then(|metadata| metadata.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > EMPTY_FOLDER_LIFE)) {
            // This fails unless it is empty.
            _ = std::fs::remove_dir(folder.path());
        }
        for entry in children(&folder.path()) {
            if let Ok(metadata) = entry.metadata() {
                entries.push((metadata.modified().ok(), metadata.len(), entry.path()));
            }
        }
    }
    entries.sort();
    let mut total = 0;
    for (_, size, path) in entries.iter().rev() {
        total += size.next_multiple_of(BLOCK_SIZE);
        if total > room {
            _ = std::fs::remove_file(path);
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs::File;
    use std::os::unix::fs::symlink;
    use std::time::SystemTime;

    use super::*;

    fn create(path: &Path) -> File {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        File::create(path).unwrap()
    }

    #[test]
    fn only_installed_source_that_no_script_can_change_is_compiled() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().canonicalize().unwrap().join(name);
        let files = ["lib/a.py", "lib/b.txt", "lib/open/c.py", "library/d.py"];
        for name in files {
            create(&path(name));
        }
        let huge = create(&path("lib/huge.py"));
        huge.set_len(MAX_SOURCE_SIZE + 1).unwrap();
        std::fs::create_dir(path("lib/folder.py")).unwrap();
        symlink(path("library/d.py"), path("lib/leads_out.py")).unwrap();
        symlink(path("lib"), path("lib64")).unwrap();
        symlink(path("lib/open"), path("granted")).unwrap();

        let others = [
            "lib/huge.py",
            "lib/folder.py",
            "lib/leads_out.py",
            "lib/../library/d.py",
            "lib/missing.py",
            "lib/\0.py",
            "lib64/a.py",
        ];
        let reported = files.into_iter().chain(others).map(path).collect();
        let sources = installed_sources(reported, &[path("lib64")], &[path("granted")]);
        assert_eq!(
            Vec::from_iter(sources),
            [path("lib/a.py").to_str().unwrap()]
        );
    }

    #[test]
    fn runs_folders_are_not_compiled_even_inside_an_installation() {
        let file = tempfile::Builder::new().suffix(".py").tempfile().unwrap();
        let reported = BTreeSet::from([file.path().to_owned()]);
        assert!(installed_sources(reported, &["/".into()], &[]).is_empty());
    }

    #[test]
    fn what_waits_is_bounded() {
        let cache = ModuleCache {
            folder_name: String::new(),
            waiting: Mutex::default(),
            round: tokio::sync::Mutex::default(),
        };
        for run in ["a", "b", "c"] {
            let paths = (0..3000).map(|number| format!("{run}{number}").into());
            cache.enqueue(paths.collect());
        }
        assert_eq!(lock(&cache.waiting).len(), MAX_FILES);
    }

    #[test]
    fn the_oldest_entries_go_first_and_then_their_folders() {
        let all = tempfile::tempdir().unwrap();
        let path = |name: &str| all.path().join(name);
        let long_ago = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        let names = ["one/a", "two/b", "two/c", "three/d"];
        for (seconds, name) in (1..).zip(names) {
            let file = create(&path(name));
            file.set_len(1).unwrap();
            file.set_modified(long_ago(seconds)).unwrap();
        }
        remove_oldest(all.path(), 2 * BLOCK_SIZE);
        let kept = names.map(|name| path(name).exists());
        assert_eq!(kept, [false, false, true, true]);

        std::fs::create_dir(path("new")).unwrap();
        for name in ["one", "two"] {
            let folder = File::open(path(name)).unwrap();
            folder.set_modified(long_ago(1)).unwrap();
        }
        remove_oldest(all.path(), 2 * BLOCK_SIZE);
        let kept = ["one", "two", "new"].map(|name| path(name).exists());
        assert_eq!(kept, [false, true, true]);
    }
}
