//! The environment that a script or a tool starts with.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::Grants;

/// What programs on Windows need to know of the machine. Without the first, no socket opens.
const WINDOWS_VARIABLES: [&str; 11] = [
    "SYSTEMROOT",
    "COMSPEC",
    "NUMBER_OF_PROCESSORS",
    "OS",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "PROGRAMFILES(X86)",
    "SYSTEMDRIVE",
    "WINDIR",
];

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
    if cfg!(windows) {
        add_windows_variables(&mut command, scratch);
    }

    if let Some(paths) = path_list(&grants.read) {
        command.env("PROTOAGENT_READ", paths);
    }
    if let Some(paths) = path_list(&grants.write) {
        command.env("PROTOAGENT_WRITE", paths);
    }
    command.envs(grants.variables());
    command
}

fn add_windows_variables(command: &mut Command, scratch: &Path) {
    for name in WINDOWS_VARIABLES {
        pass_on(name, command);
    }
    for name in ["TEMP", "TMP", "USERPROFILE"] {
        command.env(name, scratch);
    }
    // What is in a hidden folder isn't listed as the script's files.
    command.env("APPDATA", scratch.join(".config"));
    command.env("LOCALAPPDATA", scratch.join(".cache"));
    command.env("USERNAME", "sandbox");
    // What `LANG` does elsewhere, for any Python that we don't start ourselves.
    command.env("PYTHONUTF8", "1");
    // Under a host that has no console, it would open a window.
    #[cfg(windows)]
    command.creation_flags(windows_sys::Win32::System::Threading::CREATE_NO_WINDOW);
}

/// The program's own folder, then the system's.
fn search_path(program: &Path) -> OsString {
    let own = program.parent().map(Path::to_owned);
    let others = if cfg!(windows) {
        windows_folders(own.as_deref())
    } else {
        Vec::from(["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from))
    };
    let joined = std::env::join_paths(own.iter().chain(&others));
    joined
        .or_else(|_| std::env::join_paths(&others))
        .unwrap_or_default()
}

fn windows_folders(own: Option<&Path>) -> Vec<PathBuf> {
    // Where an installation of Python keeps its packages' commands, and conda their libraries.
    let installed = own.map(|own| ["Scripts", r"Library\bin"].map(|name| own.join(name)));
    let installed = installed.into_iter().flatten().filter(|path| path.is_dir());
    let root = std::env::var_os("SYSTEMROOT").unwrap_or_else(|| r"C:\Windows".into());
    let root = PathBuf::from(root);
    let system = [
        root.join("System32"),
        root.join(r"System32\WindowsPowerShell\v1.0"),
        root,
    ];
    installed.chain(system).collect()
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
