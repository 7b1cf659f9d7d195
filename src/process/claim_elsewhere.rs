//! Platforms on which a folder can't be locked, so that none is ever taken for a dead host's.

use std::io;
use std::path::{Path, PathBuf};

pub(super) struct Claim;

pub(super) fn create_claimed(parent: &Path) -> io::Result<(PathBuf, Claim)> {
    let mut builder = tempfile::Builder::new();
    let folder = builder.prefix("protoagent-").tempdir_in(parent)?;
    Ok((folder.keep(), Claim))
}

pub(super) fn abandoned_in(_parent: &Path) -> impl Iterator<Item = (PathBuf, Claim)> {
    std::iter::empty()
}
