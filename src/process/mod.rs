//! Child processes that end as a group, and what they leave on disk and in their pipes.

mod capture;
mod folder;
mod group;
mod pause;

use std::path::{Path, PathBuf};

pub(crate) use capture::{Capture, Captured, Cut};
pub(crate) use folder::TempFolder;
pub(crate) use group::{PIPE_LIMIT, ProcessGroup, describe_exit};

/// The full path of the executable that a shell would run for `program`. Links are not resolved,
/// since a virtual environment's Python is one.
pub(crate) fn locate(program: &Path) -> Option<PathBuf> {
    std::path::absolute(which::which(program).ok()?).ok()
}
