//! The protections that a sandbox can give, and what a platform may lack for them.

use crate::Sandbox;

pub(super) const PROTECTIONS: [&str; 6] = [
    "files",
    "sockets",
    "host_process",
    "descendants",
    "process_count",
    "memory_and_file_size",
];

/// Those that keep a process from all that it wasn't given. The rest bound what it uses.
pub(super) const ISOLATION: [&str; 3] = ["files", "sockets", "host_process"];

impl Sandbox {
    /// The protections without which this mode starts no process on this machine.
    pub(crate) fn needs(self) -> &'static [&'static str] {
        match self {
            Self::Required => &PROTECTIONS,
            Self::Isolated => &ISOLATION,
            Self::Auto | Self::Off => &[],
        }
    }
}

/// Something that the platform lacks.
pub(super) struct MissingFeature {
    pub(super) reason: &'static str,
    /// The protections that depend on it.
    pub(super) loses: &'static [&'static str],
}
