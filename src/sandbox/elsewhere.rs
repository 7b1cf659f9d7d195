//! Platforms with no confinement.

use std::io;

use tokio::process::{Child, Command};

use super::{Inherited, MissingFeature, PROTECTIONS, SandboxPolicy};

pub(crate) struct Guard;

pub(super) fn gaps() -> Vec<MissingFeature> {
    vec![MissingFeature {
        reason: "confinement needs Linux",
        loses: &PROTECTIONS,
    }]
}

pub(crate) fn spawn(
    mut command: Command,
    _cage: Option<SandboxPolicy>,
    _inherit: Option<&Inherited>,
) -> io::Result<(Child, Guard)> {
    #[cfg(unix)]
    if let Some(fd) = _inherit.map(std::os::fd::AsRawFd::as_raw_fd) {
        // SAFETY: between fork and exec this only makes a system call.
        unsafe {
            command.pre_exec(move || {
                if libc::fcntl(fd, libc::F_SETFD, 0) < 0 {
                    Err(io::Error::last_os_error())
                } else {
                    Ok(())
                }
            })
        };
    }
    #[cfg(unix)]
    command.process_group(0);
    Ok((command.spawn()?, Guard))
}
