//! Reads a tool's folder into memory, so that what was validated is what runs.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::file_names::{ONE_TOOL, TOOL_LIST};
use crate::diagnostic::Diagnostic;
use crate::read::limits::{self, MAX_BYTES};
use crate::read::text::unreadable;

/// The most files and folders in a tool's. Links between folders can multiply a few empty files
/// without end, which the limit in bytes would never notice.
const MAX_ENTRIES: usize = 50_000;

/// What other programs leave in a folder.
const LEFT_OUT: [&str; 13] = [
    ".DS_Store",
    ".git",
    ".hg",
    ".hypothesis",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".nox",
    ".pyre",
    ".pytest_cache",
    ".pytype",
    ".ruff_cache",
    ".tox",
    "__pycache__",
];

/// A file's content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrozenFile {
    /// All of it.
    pub bytes: Vec<u8>,
    /// Whether anyone may run it; never on Windows.
    pub executable: bool,
}

/// The folder's files, and what is wrong with it. If anything is, only its definition is read.
pub fn freeze(
    folder: &Path,
    real_folder: &Path,
) -> (BTreeMap<PathBuf, FrozenFile>, Vec<Diagnostic>) {
    let (mut paths, mut faults) = list(folder, real_folder);
    if !faults.is_empty() {
        paths.retain(|path| path == Path::new(ONE_TOOL) || path == Path::new(TOOL_LIST));
    }
    let mut files = BTreeMap::new();
    let mut room = MAX_BYTES;
    for relative in paths {
        let path = folder.join(&relative);
        match read(&path, room + 1) {
            Ok(file) if file.bytes.len() as u64 <= room => {
                room -= file.bytes.len() as u64;
                files.insert(relative, file);
            }
            // It grew after it was listed.
            Ok(_) => faults.push(too_large(folder)),
            Err(error) => faults.push(unreadable(&path.display().to_string(), &error)),
        }
    }
    (files, faults)
}

/// The relative paths of the files, found without opening any.
fn list(folder: &Path, real_folder: &Path) -> (Vec<PathBuf>, Vec<Diagnostic>) {
    let mut paths = Vec::new();
    let mut faults = Vec::new();
    let mut size = 0_u64;
    let mut walk = WalkDir::new(folder)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    for count in 0.. {
        let Some(entry) = walk.next() else { break };
        if count == MAX_ENTRIES {
            let message = format!(
                "{} holds more than the limit of {MAX_ENTRIES} files",
                folder.display()
            );
            faults.push(Diagnostic::new(message));
            break;
        }
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                if !error.path().is_some_and(is_left_out) {
                    faults.push(walk_fault(&error, folder));
                }
                continue;
            }
        };
        let is_dir = entry.file_type().is_dir();
        if !is_left_out(entry.path()) {
            match size_of(&entry, real_folder) {
                Ok(_) if is_dir => continue,
                Ok(bytes) => {
                    size = size.saturating_add(bytes);
                    if bytes <= MAX_BYTES {
                        paths.push(entry.relative_path().to_owned());
                    }
                }
                Err(fault) => faults.push(fault),
            }
        }
        // A folder that comes this far is left out or at fault.
        if is_dir {
            walk.skip_current_dir();
        }
    }
    if size > MAX_BYTES {
        faults.push(too_large(folder));
    }
    (paths, faults)
}

fn is_left_out(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // Emacs marks a file that is being edited with a dangling link, `.#NAME`.
    LEFT_OUT.contains(&&*name) || name.starts_with(".#") || path.join("pyvenv.cfg").is_file()
}

/// The size of an entry that may be frozen.
fn size_of(entry: &DirEntry, real_folder: &Path) -> Result<u64, Diagnostic> {
    if entry.path_is_symlink() {
        resolve_inside(entry.path(), real_folder)?;
    }
    if !entry.file_type().is_file() && !entry.file_type().is_dir() {
        let message = format!("{} is a pipe, a socket or a device", entry.path().display());
        let help = "a tool's folder holds only files and folders";
        return Err(Diagnostic::new(message).with_help(help));
    }
    entry
        .metadata()
        .map(|metadata| metadata.len())
        .map_err(|error| walk_fault(&error, entry.path()))
}

/// The real path of something that must lie inside `real_folder`.
pub fn resolve_inside(path: &Path, real_folder: &Path) -> Result<PathBuf, Diagnostic> {
    let label = path.display().to_string();
    let target = fs::canonicalize(path).map_err(|error| unreadable(&label, &error))?;
    if !target.starts_with(real_folder) {
        let message = format!("{label} is a link that leaves the folder");
        let help = format!("it leads to {}; put a copy in its place", target.display());
        return Err(Diagnostic::new(message).with_help(help));
    }
    Ok(target)
}

pub fn walk_fault(error: &walkdir::Error, fallback: &Path) -> Diagnostic {
    let label = error.path().unwrap_or(fallback).display().to_string();
    match error.io_error() {
        Some(error) => unreadable(&label, error),
        None => Diagnostic::new(format!("{label} is a link to a folder that holds it")),
    }
}

fn too_large(folder: &Path) -> Diagnostic {
    Diagnostic::new(limits::too_large(&folder.display().to_string()))
        .with_help("keep large data elsewhere, and grant the tool access to it")
}

fn read(path: &Path, most: u64) -> io::Result<FrozenFile> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    let mut bytes = Vec::with_capacity(metadata.len().min(most) as usize);
    file.take(most).read_to_end(&mut bytes)?;
    Ok(FrozenFile {
        bytes,
        executable: is_executable(&metadata),
    })
}

#[cfg(unix)]
fn is_executable(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o111 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Metadata) -> bool {
    false
}
