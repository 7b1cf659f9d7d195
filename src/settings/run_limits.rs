//! What one confined run may use of the machine.

use super::Settings;
use crate::Error;

/// Python doesn't start with much less.
const LEAST_MEMORY_MIB: usize = 32;

/// The limits of one script, session, program or call of a user tool.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) struct RunLimits {
    pub(crate) memory_bytes: u64,
    pub(crate) processes: usize,
    pub(crate) scratch_bytes: u64,
}

impl Settings {
    pub(crate) fn run_limits(&self) -> RunLimits {
        let bytes = |mib: usize| (mib as u64).saturating_mul(1 << 20);
        RunLimits {
            memory_bytes: bytes(self.max_memory.unwrap_or(4096)),
            processes: self.max_processes.unwrap_or(64),
            scratch_bytes: bytes(self.max_scratch.unwrap_or(1024)),
        }
    }

    /// Fails for a limit under which nothing could run.
    pub(crate) fn check_run_limits(&self) -> Result<(), Error> {
        for (name, value, least, unit) in [
            ("max_memory", self.max_memory, LEAST_MEMORY_MIB, " MiB"),
            ("max_processes", self.max_processes, 1, ""),
            ("max_scratch", self.max_scratch, 1, " MiB"),
        ] {
            if let Some(value) = value
                && value < least
            {
                let message =
                    format!("`{name}` is {value}, but a run needs at least {least}{unit}");
                return Err(Error::new(message).with_help("raise it, or leave it out"));
            }
        }
        Ok(())
    }
}
