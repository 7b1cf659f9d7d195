//! What a confined process is given.

use std::path::{Path, PathBuf};

use crate::{Error, Grants};

/// A descriptor that the child keeps under the same number.
#[cfg(unix)]
pub(crate) type Inherited = std::os::fd::OwnedFd;
#[cfg(not(unix))]
pub(crate) type Inherited = std::convert::Infallible;

/// What a confined process may reach, besides the system's programs and libraries.
#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) struct SandboxPolicy {
    pub(crate) read: Vec<PathBuf>,
    /// Folders whose names it may list, though not read their files.
    pub(crate) list: Vec<PathBuf>,
    pub(crate) write: Vec<PathBuf>,
    pub(crate) network: bool,
    /// Whether to bound its data instead of its address space. Some runtimes reserve far more
    /// addresses than they use.
    pub(crate) reserves_addresses: bool,
}

/// Fails for a granted path that doesn't exist.
pub(crate) fn check_grants(grants: &Grants) -> Result<(), Error> {
    for path in grants.read.iter().chain(&grants.write) {
        if let Err(cause) = path.metadata() {
            let help = "a granted path must exist: create it, or grant its folder";
            return Err(Error::io("can't grant", path, &cause).with_help(help));
        }
    }
    Ok(())
}

impl SandboxPolicy {
    /// A scratch folder, and what the operator granted.
    pub(crate) fn new(scratch: &Path, grants: &Grants) -> Result<Self, Error> {
        check_grants(grants)?;
        let mut write = grants.write.clone();
        write.push(scratch.to_owned());
        Ok(Self {
            read: grants.read.clone(),
            write,
            network: grants.network,
            ..Self::default()
        })
    }
}
