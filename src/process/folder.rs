//! A private temporary folder that goes away whatever a process did inside it.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use crate::Error;

/// A process that was killed a moment ago can still finish a system call that adds a file.
const REMOVAL_ATTEMPTS: usize = 32;

pub(crate) struct TempFolder(PathBuf);

impl TempFolder {
    pub(crate) fn new() -> Result<Self, Error> {
        create_private_folder().map(Self).map_err(|cause| {
            let parent = std::env::temp_dir();
            Error::io("can't create a temporary folder in", &parent, &cause)
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// Writes a file, with the folders above it, and returns its path.
    pub(crate) fn write(
        &self,
        name: impl AsRef<Path>,
        content: impl AsRef<[u8]>,
    ) -> Result<PathBuf, Error> {
        let path = self.0.join(name);
        let failed = |cause| Error::io("can't write", &path, &cause);
        if let Some(parent) = path.parent()
            && parent != self.0
        {
            std::fs::create_dir_all(parent).map_err(failed)?;
        }
        std::fs::write(&path, content).map_err(failed)?;
        Ok(path)
    }

    /// Creates a folder inside this one, and returns its path.
    pub(crate) fn subfolder(&self, name: &str) -> Result<PathBuf, Error> {
        let path = self.0.join(name);
        std::fs::create_dir(&path).map_err(|cause| Error::io("can't create", &path, &cause))?;
        Ok(path)
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        for _ in 0..REMOVAL_ATTEMPTS {
            if remove_tree(&self.0).is_ok() || !self.0.exists() {
                return;
            }
        }
        tracing::warn!(folder = %self.0.display(), "couldn't remove a temporary folder");
    }
}

fn create_private_folder() -> io::Result<PathBuf> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("protoagent-");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    std::path::absolute(builder.tempdir()?.keep())
}

/// Removes a folder and all that it holds.
///
/// `remove_dir_all` recurses, so a script could overflow the host's stack with a deep enough tree.
/// This lifts each folder to the top instead, and works through a handle so that no link leads out.
fn remove_tree(path: &Path) -> io::Result<()> {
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
    // Windows doesn't remove a folder that is open.
    drop(root);
    std::fs::remove_dir(path)
}

/// Gives back the access that a process took away from a folder of its own.
#[cfg(unix)]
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

#[cfg(not(unix))]
fn restore_access(_parent: &Dir, _name: &Path) {}
