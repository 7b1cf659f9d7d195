//! What the running kernel says that it can enforce.

use std::io;
use std::sync::OnceLock;

use super::{files, seccomp};
use crate::sandbox::protection::MissingFeature;

#[derive(Debug)]
pub(super) struct Kernel {
    /// Landlock's ABI version, or 0 without Landlock.
    pub(super) landlock_version: i64,
    pub(super) has_seccomp: bool,
    /// Whether a seccomp filter can put a system call to a supervisor.
    pub(super) has_notification: bool,
}

impl Kernel {
    /// It fails while the process is short of threads or descriptors, and that isn't remembered.
    pub(super) fn get() -> io::Result<&'static Self> {
        static KERNEL: OnceLock<Kernel> = OnceLock::new();
        if let Some(known) = KERNEL.get() {
            return Ok(known);
        }
        let has_notification = seccomp::can_notify()?;
        let kernel = Self {
            landlock_version: files::landlock_version(),
            has_seccomp: has_notification || seccomp::can_filter()?,
            has_notification,
        };
        Ok(KERNEL.get_or_init(|| kernel))
    }

    pub(super) fn missing_features(&self) -> Vec<MissingFeature> {
        let mut missing = Vec::new();
        if self.landlock_version == 0 {
            missing.push(MissingFeature {
                reason: "Landlock is unavailable \
                         (it needs Linux 5.13 or later, with Landlock enabled)",
                loses: &["files", "host_process"],
            });
        }
        if !self.has_seccomp {
            missing.push(MissingFeature {
                reason: "seccomp filters are unavailable",
                loses: &[
                    "files",
                    "sockets",
                    "host_process",
                    "descendants",
                    "process_count",
                ],
            });
        } else if !self.has_notification {
            missing.push(MissingFeature {
                reason: "seccomp's user notification is unavailable, \
                         or another supervisor holds it",
                loses: &["process_count"],
            });
        }
        missing
    }
}
