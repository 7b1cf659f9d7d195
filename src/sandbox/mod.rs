//! Confinement: what a process may reach, and what this machine can enforce.

#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(target_os = "linux"))]
#[path = "elsewhere.rs"]
mod platform;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::Serialize;
use tokio::process::Command;

pub(crate) use platform::{Guard, spawn};

use crate::{Error, Grants, Sandbox};

/// A descriptor that the child keeps under the same number.
#[cfg(unix)]
pub(crate) type Inherited = std::os::fd::OwnedFd;
#[cfg(not(unix))]
pub(crate) type Inherited = std::convert::Infallible;

const PROTECTIONS: [&str; 6] = [
    "files",
    "sockets",
    "host_process",
    "descendants",
    "process_count",
    "memory_and_file_size",
];

/// Which protections held for a process: `files`, `sockets`, `host_process`, `descendants`, `process_count` and
/// `memory_and_file_size`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Confinement {
    /// The protections that held.
    pub enforced: Vec<&'static str>,
    /// The rest.
    pub not_enforced: Vec<&'static str>,
    /// Why they didn't hold.
    pub reason: Option<String>,
}

/// Something that the platform lacks, and the protections that depend on it.
struct MissingFeature {
    reason: &'static str,
    loses: &'static [&'static str],
}

impl Confinement {
    /// What `mode` gives on this machine, or the refusal that `required` calls for.
    pub(crate) fn under(mode: Sandbox) -> Result<Self, Error> {
        let gaps = match mode {
            Sandbox::Off => vec![MissingFeature {
                reason: "the sandbox is off",
                loses: &PROTECTIONS,
            }],
            Sandbox::Auto | Sandbox::Required => platform::gaps(),
        };
        let (not_enforced, enforced) = PROTECTIONS
            .iter()
            .partition(|name| gaps.iter().any(|gap| gap.loses.contains(name)));
        let reason = gaps
            .iter()
            .map(|gap| gap.reason)
            .collect::<Vec<_>>()
            .join("; ");
        if mode == Sandbox::Required && !gaps.is_empty() {
            return Err(Error::new(format!("the sandbox is required, but {reason}")).with_help(
                "to run with what this machine can enforce, pass `--sandbox auto` or set `sandbox` to \"auto\"",
            ));
        }
        Ok(Self {
            enforced,
            not_enforced,
            reason: Some(reason).filter(|_| !gaps.is_empty()),
        })
    }

    /// What an operator who left the sandbox on should be told.
    pub(crate) fn warning(&self, mode: Sandbox) -> Option<String> {
        let reason = self.reason.as_ref().filter(|_| mode != Sandbox::Off)?;
        Some(format!(
            "the sandbox did not enforce: {} ({reason})",
            self.not_enforced.join(", ")
        ))
    }
}

/// What a confined process may reach, besides the system's programs and libraries.
#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) struct SandboxPolicy {
    pub(crate) read: Vec<PathBuf>,
    /// Folders whose names it may list, though not read their files.
    pub(crate) list: Vec<PathBuf>,
    pub(crate) write: Vec<PathBuf>,
    pub(crate) network: bool,
    /// Some runtimes reserve far more address space than they use, so only their data is bounded.
    pub(crate) reserves_addresses: bool,
}

impl SandboxPolicy {
    /// A scratch folder, and what the operator granted.
    pub(crate) fn new(scratch: &Path, grants: &Grants) -> Result<Self, Error> {
        for path in grants.read.iter().chain(&grants.write) {
            path.metadata().map_err(|cause| {
                Error::io("can't grant", path, &cause)
                    .with_help("a granted path must exist: create it, or grant its folder")
            })?;
        }
        let write = grants
            .write
            .iter()
            .cloned()
            .chain([scratch.to_owned()])
            .collect();
        Ok(Self {
            read: grants.read.clone(),
            write,
            network: grants.network,
            ..Self::default()
        })
    }
}

/// A command whose environment is built from nothing.
pub(crate) fn bare_command(program: &Path, scratch: &Path, grants: &Grants) -> Command {
    let system = ["/usr/local/bin", "/usr/bin", "/bin"].map(Path::new);
    let path = std::env::join_paths(program.parent().into_iter().chain(system))
        .unwrap_or_else(|_| OsString::from("/usr/bin"));
    let mut command = Command::new(program);
    command
        .env_clear()
        .env("PATH", path)
        .env("LANG", "C.UTF-8")
        .envs(["HOME", "TMPDIR"].map(|name| (name, scratch)));
    // With no password file to read, `getpass.getuser` has only this.
    command.env("USER", "sandbox");
    // Each arena and each BLAS thread reserves address space, of which a machine with many cores would leave none.
    command
        .env("MALLOC_ARENA_MAX", "2")
        .env("OMP_NUM_THREADS", "4");
    for (name, paths) in [
        ("PROTOAGENT_READ", &grants.read),
        ("PROTOAGENT_WRITE", &grants.write),
    ] {
        let joined = std::env::join_paths(
            paths
                .iter()
                .filter_map(|path| std::path::absolute(path).ok()),
        );
        command.envs(
            joined
                .ok()
                .filter(|joined| !joined.is_empty())
                .map(|joined| (name, joined)),
        );
    }
    let needed = cfg!(windows).then_some("SYSTEMROOT");
    for name in grants.env.iter().map(String::as_str).chain(needed) {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    command
}
