//! Keeps the folder of logins out of what a confined process is granted.
//!
//! Landlock can't take anything back from a granted folder. So a folder above the logins is
//! granted piece by piece: all that is in it now, but for the way down to them.

use std::path::{Path, PathBuf};

use super::policy::SandboxPolicy;
use crate::paths::real_logins_folder;
use crate::{Error, Grants, HostErrorKind};

impl SandboxPolicy {
    /// The logins needn't exist yet.
    pub(crate) fn without_logins(mut self) -> Self {
        let Some(logins) = real_logins_folder() else {
            return self;
        };
        for path in std::mem::take(&mut self.read) {
            match path.canonicalize() {
                Ok(real) if real.starts_with(&logins) => {}
                Ok(real) if logins.starts_with(&real) => {
                    self.read.extend(all_but(&logins, &real));
                    self.list.push(real);
                }
                _ => self.read.push(path),
            }
        }
        self
    }
}

/// The fewest paths that cover `granted` and leave `hidden` out.
fn all_but(hidden: &Path, granted: &Path) -> Vec<PathBuf> {
    let way_down = hidden.ancestors().skip(1);
    let way_down = way_down.take_while(|folder| folder.starts_with(granted));
    let entries = way_down.flat_map(Path::read_dir).flatten().flatten();
    // Granting a link would grant its target, which the folder's own grant never did.
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    let paths = entries.map(|entry| entry.path());
    paths.filter(|path| !hidden.starts_with(path)).collect()
}

/// Whether what these grants give depends on when their process starts.
pub(crate) fn reach_around_logins(grants: &Grants) -> bool {
    let mut granted = grants
        .read
        .iter()
        .chain(&grants.write)
        .flat_map(|path| path.canonicalize());
    granted.any(|real| real_logins_folder().is_some_and(|logins| logins.starts_with(real)))
}

/// Fails for a grant that would open the logins. A writable folder can't be granted in pieces,
/// since nothing could then be made in it.
pub(super) fn check(grants: &Grants) -> Result<(), Error> {
    if grants.read.is_empty() && grants.write.is_empty() {
        return Ok(());
    }
    let Some(logins) = real_logins_folder().filter(|folder| folder.exists()) else {
        return Ok(());
    };
    let is_inside = |path: &&PathBuf| {
        path.canonicalize()
            .is_ok_and(|real| real.starts_with(&logins))
    };
    let is_above = |path: &&PathBuf| {
        path.canonicalize()
            .is_ok_and(|real| logins.starts_with(real))
    };
    let inside = grants.read.iter().chain(&grants.write).find(is_inside);
    let Some(path) = inside.or(grants.write.iter().find(is_above)) else {
        return Ok(());
    };
    let (path, logins) = (path.display(), dunce::simplified(&logins).display());
    Err(Error::new(format!(
        "can't grant {path}: it would open the logins in {logins}"
    ))
    .with_help("grant a narrower folder, or keep logins elsewhere with XDG_STATE_HOME")
    .with_kind(HostErrorKind::Settings))
}
