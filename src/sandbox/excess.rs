//! Why a run was killed for what it used.

use std::fmt;

/// A limit that a run went over.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) enum Excess {
    Memory {
        limit_bytes: u64,
    },
    Scratch {
        limit_bytes: u64,
    },
    /// A process kept the host from seeing what it holds.
    Uncountable,
}

/// Words that follow a process's name.
impl fmt::Display for Excess {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = match self {
            Self::Memory { limit_bytes } => format!(
                "the run's processes used over {} MiB of memory (`max_memory`)",
                limit_bytes >> 20
            ),
            Self::Scratch { limit_bytes } => format!(
                "the run's files took over {} MiB (`max_scratch`)",
                limit_bytes >> 20
            ),
            Self::Uncountable => "what one of the run's processes holds couldn't be counted \
                                  (`max_memory`, `max_scratch`)"
                .to_owned(),
        };
        write!(formatter, "was killed, since {reason}")
    }
}
