//! Paths as people write them in configs, and the folders that a host keeps to itself.

use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

/// The path under the home folder that a leading `~` stands for, if `path` has one.
pub(crate) fn expand_home(path: &Path) -> Option<PathBuf> {
    let rest = path.strip_prefix("~").ok()?;
    Some(std::env::home_dir()?.join(rest))
}

/// The folder in which calls in flight are noted for an audit file, under whatever name it is reached.
pub(crate) fn pending_folder(audit_file: &Path) -> PathBuf {
    let real = audit_file.canonicalize();
    let file = real.as_deref().unwrap_or(audit_file);
    file.with_added_extension("pending")
}

/// The folder with the user's logins to MCP servers. It may not exist.
pub(crate) fn logins_folder() -> Option<PathBuf> {
    if cfg!(windows) && std::env::var_os("XDG_STATE_HOME").is_none() {
        // Beside the cache, which people feel free to delete.
        let local = etcetera::base_strategy::Windows::new().ok()?.cache_dir();
        return Some(local.join("protoagent-tools-logins"));
    }
    let state = etcetera::base_strategy::Xdg::new().ok()?.state_dir()?;
    Some(state.join("protoagent-tools").join("logins"))
}

/// The same with no links in it, as far as it exists.
pub(crate) fn real_logins_folder() -> Option<PathBuf> {
    let folder = logins_folder()?;
    folder.ancestors().find_map(|existing| {
        let mut real = existing.canonicalize().ok()?;
        real.extend(folder.strip_prefix(existing).ok()?);
        Some(real)
    })
}

/// Makes sure of a folder that no other user can write in.
#[cfg(unix)]
pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    std::fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let metadata = folder.metadata()?;
    let is_ours = metadata.uid() == rustix::process::geteuid().as_raw();
    if !is_ours || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("another user can write there"));
    }
    Ok(())
}

/// It inherits the permissions of the user's profile, which keep other users out.
#[cfg(windows)]
pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)
}
