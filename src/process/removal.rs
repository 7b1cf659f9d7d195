//! Removes a folder, whatever a process did inside it.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

/// A process that was killed a moment ago can still finish a system call that adds a file.
const REMOVAL_ATTEMPTS: usize = 32;
/// The most that can be removed in about a millisecond.
const FEW_ENTRIES: usize = 32;
const FEW_BYTES: u64 = 2 << 20;

pub(super) fn remove_folder(path: &Path) {
    for _ in 0..REMOVAL_ATTEMPTS {
        if remove_tree(path).is_ok() || !path.exists() {
            return;
        }
    }
    tracing::warn!(folder = %path.display(), "couldn't remove a temporary folder");
}

/// Whether so little is in the folder that any thread has time to remove it.
pub(super) fn is_quick_to_remove(path: &Path) -> io::Result<bool> {
    let mut folders = vec![path.to_owned()];
    let mut entries = 0;
    let mut bytes = 0_u64;
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir()? {
            let entry = entry?;
            let metadata = entry.metadata()?;
            entries += 1;
            bytes = bytes.saturating_add(metadata.len());
            if entries > FEW_ENTRIES || bytes > FEW_BYTES {
                return Ok(false);
            }
            if metadata.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    Ok(true)
}

/// Removes a folder and all that it holds.
///
/// `remove_dir_all` recurses, so a script could overflow the host's stack with a deep enough tree.
/// This lifts each folder to the top instead, and works through a handle so that no link leads out.
fn remove_tree(path: &Path) -> io::Result<()> {
    if let (Some(parent), Some(name)) = (path.parent(), path.file_name())
        && let Ok(parent) = Dir::open_ambient_dir(parent, cap_std::ambient_authority())
    {
        restore_access(&parent, name.as_ref());
    }
    let root = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
    let mut folders: Vec<PathBuf> = Vec::new();
    for entry in root.entries()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            folders.push(entry.file_name().into());
        } else {
            entry.remove_file()?;
        }
    }
    while let Some(name) = folders.pop() {
        if root.remove_dir(&name).is_ok() {
            continue;
        }
        restore_access(&root, &name);
        let folder = root.open_dir(&name)?;
        for entry in folder.entries()? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                let lifted = PathBuf::from(uuid::Uuid::new_v4().to_string());
                restore_access(&folder, entry.file_name().as_ref());
                folder.rename(entry.file_name(), &root, &lifted)?;
                folders.push(lifted);
            } else {
                entry.remove_file()?;
            }
        }
        root.remove_dir(&name)?;
    }
    std::fs::remove_dir(path)
}

/// Gives back the access that a process took away from a folder of its own.
fn restore_access(parent: &Dir, name: &Path) {
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;

    use cap_std::fs::PermissionsExt;

    let metadata = parent.symlink_metadata(name);
    if metadata.is_ok_and(|metadata| metadata.permissions().mode() & 0o700 == 0o700) {
        return;
    }
    let Ok(c_name) = std::ffi::CString::new(name.as_os_str().as_bytes()) else {
        return;
    };
    // rustix refuses this flag, which libc implements.
    let flags = libc::AT_SYMLINK_NOFOLLOW;
    // SAFETY: `c_name` ends with a zero byte, and outlives the call.
    let result = unsafe { libc::fchmodat(parent.as_raw_fd(), c_name.as_ptr(), 0o700, flags) };
    if result != 0 {
        // For glibc before 2.32. This way keeps three descriptors open for the rest of the process.
        _ = parent.set_permissions(name, PermissionsExt::from_mode(0o700));
    }
}
