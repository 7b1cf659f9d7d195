//! A private temporary folder that goes away whatever a process did inside it.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cap_std::fs::Dir;

use crate::Error;

pub(crate) struct TempFolder(PathBuf);

impl TempFolder {
    pub(crate) fn new() -> Result<Self, Error> {
        let create = || {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            std::path::absolute(builder.prefix("protoagent-").tempdir()?.keep())
        };
        create().map(Self).map_err(|cause| {
            Error::io(
                "can't create a temporary folder in",
                &std::env::temp_dir(),
                &cause,
            )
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
        let parent = path.parent().filter(|parent| *parent != self.0);
        parent
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&path, content))
            .map_err(|cause| Error::io("can't write", &path, &cause))?;
        Ok(path)
    }

    pub(crate) fn subfolder(&self, name: &str) -> Result<PathBuf, Error> {
        let path = self.0.join(name);
        std::fs::create_dir(&path).map_err(|cause| Error::io("can't create", &path, &cause))?;
        Ok(path)
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        // A process that was killed a moment ago may still be adding a file.
        for _ in 0..5 {
            if empty(&self.0)
                .and_then(|()| std::fs::remove_dir(&self.0))
                .is_ok()
                || !self.0.exists()
            {
                return;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        tracing::warn!(folder = %self.0.display(), "couldn't remove a temporary folder");
    }
}

/// `remove_dir_all` recurses, so a script could overflow the host's stack with a deep enough tree. This lifts each
/// folder to the top instead, and works through a handle so that no link leads out.
fn empty(root: &Path) -> io::Result<()> {
    let root = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
    let mut folders: Vec<PathBuf> = Vec::new();
    for entry in root.entries()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            folders.push(entry.file_name().into())
        } else {
            entry.remove_file()?
        }
    }
    while let Some(name) = folders.pop() {
        if root.remove_dir(&name).is_ok() {
            continue;
        }
        unlock(&root, &name);
        let folder = root.open_dir(&name)?;
        for entry in folder.entries()? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                let lifted = PathBuf::from(uuid::Uuid::new_v4().to_string());
                unlock(&folder, entry.file_name().as_ref());
                folder.rename(entry.file_name(), &root, &lifted)?;
                folders.push(lifted);
            } else {
                entry.remove_file()?;
            }
        }
        root.remove_dir(&name)?;
    }
    Ok(())
}

/// Gives back the access that a process took away from a folder of its own.
#[cfg(unix)]
fn unlock(parent: &Dir, name: &Path) {
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;

    use cap_std::fs::PermissionsExt;

    if parent
        .symlink_metadata(name)
        .is_ok_and(|found| found.permissions().mode() & 0o700 == 0o700)
    {
        return;
    }
    let Ok(text) = std::ffi::CString::new(name.as_os_str().as_bytes()) else {
        return;
    };
    // SAFETY: `text` ends with a zero byte, and outlives the call.
    if unsafe {
        libc::fchmodat(
            parent.as_raw_fd(),
            text.as_ptr(),
            0o700,
            libc::AT_SYMLINK_NOFOLLOW,
        )
    } != 0
    {
        // For glibc before 2.32. This way keeps three descriptors open for the rest of the process.
        _ = parent.set_permissions(name, PermissionsExt::from_mode(0o700));
    }
}

#[cfg(not(unix))]
fn unlock(_parent: &Dir, _name: &Path) {}
