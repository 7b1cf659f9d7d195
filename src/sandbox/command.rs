//! The environment that a script or a tool starts with.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::Grants;

/// A command whose environment is built from nothing.
pub(crate) fn bare_command(program: &Path, scratch: &Path, grants: &Grants) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .env("PATH", search_path(program))
        .env("LANG", "C.UTF-8")
        .env("HOME", scratch)
        .env("TMPDIR", scratch);
    // With no password file to read, `getpass.getuser` has only this. `compat.py` has it too.
    command.env("USER", "sandbox");
    // Each arena and each BLAS thread reserves address space. With many cores, none would be left.
    command.env("MALLOC_ARENA_MAX", "2");
    command.env("OMP_NUM_THREADS", "4");

    if let Some(paths) = path_list(&grants.read) {
        command.env("PROTOAGENT_READ", paths);
    }
    if let Some(paths) = path_list(&grants.write) {
        command.env("PROTOAGENT_WRITE", paths);
    }
    command.envs(grants.variables());
    if cfg!(windows) {
        pass_on("SYSTEMROOT", &mut command);
    }
    command
}

/// The program's own folder, then the system's.
fn search_path(program: &Path) -> OsString {
    let system = ["/usr/local/bin", "/usr/bin", "/bin"].map(Path::new);
    let folders = program.parent().into_iter().chain(system);
    std::env::join_paths(folders).unwrap_or_else(|_| OsString::from("/usr/bin"))
}

/// The paths in full, joined as in `PATH`. `None` if there are none, or they can't be joined.
fn path_list(paths: &[PathBuf]) -> Option<OsString> {
    let absolute = paths
        .iter()
        .filter_map(|path| std::path::absolute(path).ok());
    let joined = std::env::join_paths(absolute).ok();
    joined.filter(|joined| !joined.is_empty())
}

/// Gives `command` one of the host's variables, if it is set.
fn pass_on(name: &str, command: &mut Command) {
    if let Some(value) = std::env::var_os(name) {
        command.env(name, value);
    }
}
