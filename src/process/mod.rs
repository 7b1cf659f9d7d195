//! Child processes that end as a group, and what they leave on disk and in their pipes.

mod capture;
#[cfg_attr(not(unix), path = "claim_elsewhere.rs")]
mod claim;
mod folder;
mod folders;
mod group;
mod pause;
mod removal;
mod space;

use std::path::{Path, PathBuf};

pub(crate) use capture::{Capture, Captured, Cut};
pub(crate) use folder::TempFolder;
pub(crate) use folders::TempFolders;
pub(crate) use group::{PIPE_LIMIT, ProcessGroup, describe_exit};
pub(crate) use space::{check_space, is_empty, space_left_in};

/// The full path of the executable that a shell would run for `program`. Links are not resolved,
/// since a virtual environment's Python is one.
pub(crate) fn locate(program: &Path) -> Option<PathBuf> {
    std::path::absolute(which::which(program).ok()?).ok()
}
