//! Finds the file that a program's name stands for.
//!
//! Links are not resolved, since a virtual environment's Python is one.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// What Windows can start. `PATHEXT` also lists files that only a shell opens, such as `.js`.
const WINDOWS_EXTENSIONS: [&str; 4] = ["exe", "com", "cmd", "bat"];

/// The full path of the executable that a shell would run for `program`.
pub(crate) fn locate(program: &Path) -> Option<PathBuf> {
    locate_all(program).next()
}

/// The same, followed by those that it hides.
pub(crate) fn locate_all(program: &Path) -> impl Iterator<Item = PathBuf> {
    startable(which::which_all(program))
}

/// The same for a shell that has this `PATH`, and is in `folder`.
pub(crate) fn locate_in(program: &Path, path: Option<&OsStr>, folder: &Path) -> Option<PathBuf> {
    startable(which::which_in_all(program, path, folder)).next()
}

fn startable(found: which::Result<impl Iterator<Item = PathBuf>>) -> impl Iterator<Item = PathBuf> {
    let found = found.into_iter().flatten().filter(|path| can_start(path));
    found.filter_map(|path| std::path::absolute(path).ok())
}

fn can_start(program: &Path) -> bool {
    let extension = program.extension().unwrap_or_default();
    let is_it = |known| extension.eq_ignore_ascii_case(known);
    !cfg!(windows) || WINDOWS_EXTENSIONS.into_iter().any(is_it)
}
