//! Names the probe's answer in the user's cache, by all that it depends on.

use std::collections::BTreeSet;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::digest::digest;
use crate::sandbox::probing::machine_state;

/// Of the entry's format.
const VERSION: u32 = 1;

/// `None` if no other process's answer can be trusted to hold for this one.
pub(super) fn for_process(process_state: &str) -> Option<String> {
    // How a sandbox treats a file can depend on its file system, and runs' folders are here.
    let file_system = std::env::temp_dir().metadata().ok()?.dev().to_string();
    let parts = [process_state, &machine_state()?, &build()?, &file_system];
    let hash = digest(parts.map(str::as_bytes));
    Some(format!("probe-{VERSION}-{hash}"))
}

/// Tells this build from any other, even of the same version.
fn build() -> Option<String> {
    let mut files = BTreeSet::from([stamp(&program()?)?]);
    if let Some(library) = library() {
        files.insert(stamp(&library)?);
    }
    Some(format!("{} {files:?}", env!("CARGO_PKG_VERSION")))
}

fn stamp(file: &Path) -> Option<(u64, u64, u64, i64, i64)> {
    let metadata = file.metadata().ok()?;
    let (seconds, nanoseconds) = (metadata.mtime(), metadata.mtime_nsec());
    let (device, inode) = (metadata.dev(), metadata.ino());
    Some((device, inode, metadata.len(), seconds, nanoseconds))
}

fn program() -> Option<PathBuf> {
    if cfg!(target_os = "linux") {
        // This leads to the file that was started, even once another has taken its name.
        return Some("/proc/self/exe".into());
    }
    std::env::current_exe().ok()
}

/// The file that holds this code, which for the Python package isn't the program.
fn library() -> Option<PathBuf> {
    // SAFETY: zeroes are a valid `Dl_info`. The name that the call gives lives as long as this code.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(library as *const libc::c_void, &mut info) != 0;
        if !is_found || info.dli_fname.is_null() {
            return None;
        }
        CStr::from_ptr(info.dli_fname)
    };
    let path = Path::new(OsStr::from_bytes(name.to_bytes()));
    // For the program itself, this may be only the word that started it.
    path.is_absolute().then(|| path.to_owned())
}
