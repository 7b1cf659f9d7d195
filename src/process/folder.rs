//! A private temporary folder that goes away whatever a process did inside it.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Error;

pub(crate) struct Folder(PathBuf);

impl Folder {
    pub(crate) fn new() -> Result<Self, Error> {
        let create = || {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            std::path::absolute(builder.prefix("protoagent-").tempdir()?.keep())
        };
        create()
            .map(Self)
            .map_err(|cause| Error::io("can't create a temporary folder in", &std::env::temp_dir(), &cause))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// Writes a file, with the folders above it, and returns its path.
    pub(crate) fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<PathBuf, Error> {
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

impl Drop for Folder {
    fn drop(&mut self) {
        // A process that was killed a moment ago may still be adding a file.
        for _ in 0..5 {
            match std::fs::remove_dir_all(&self.0) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => unlock(&self.0),
                Err(_) if self.0.exists() => std::thread::sleep(Duration::from_millis(2)),
                _ => return,
            }
        }
        tracing::warn!(folder = %self.0.display(), "couldn't remove a temporary folder");
    }
}

/// Gives back the access that a process took away from its own folders.
fn unlock(root: &Path) {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        #[cfg(unix)]
        let _ = std::fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
        folders.extend(
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()),
        );
    }
}
