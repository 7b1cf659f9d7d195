//! What the running kernel can enforce.

use std::sync::LazyLock;

use super::{files, seccomp};
use crate::sandbox::protection::MissingFeature;

pub(super) static KERNEL: LazyLock<Kernel> = LazyLock::new(Kernel::probe);

pub(super) struct Kernel {
    /// Landlock's ABI version, or 0 without Landlock.
    pub(super) landlock_version: i64,
    pub(super) has_seccomp: bool,
    /// Whether a seccomp filter can put a system call to a supervisor.
    pub(super) has_notification: bool,
}

impl Kernel {
    fn probe() -> Self {
        let has_notification = seccomp::can_notify();
        Self {
            landlock_version: files::landlock_version(),
            has_seccomp: has_notification || seccomp::can_filter(),
            has_notification,
        }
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
                loses: &["files", "host_process", "process_count"],
            });
        }
        missing
    }
}
