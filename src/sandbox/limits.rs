//! The resource limits that work on both Linux and macOS.

use std::io;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::policy::SandboxPolicy;

const FILE_SIZE_LIMIT: u64 = 256 << 20;

/// What bounds each file that a process writes.
pub(super) fn file_limits(policy: &SandboxPolicy) -> [(Resource, u64); 2] {
    let file_size = policy.limits.scratch_bytes.min(FILE_SIZE_LIMIT);
    [(Resource::Fsize, file_size), (Resource::Core, 0)]
}

/// Lowers a limit to `most`, unless it is lower already, so that it can't be raised again.
pub(super) fn lower_limit(resource: Resource, most: u64) -> io::Result<()> {
    let current = getrlimit(resource).current.unwrap_or(u64::MAX);
    let lowered = Some(current.min(most));
    let limit = Rlimit {
        current: lowered,
        maximum: lowered,
    };
    Ok(setrlimit(resource, limit)?)
}
