//! Confinement: what a process may reach, and what this machine can enforce.

mod command;
mod confinement;
mod excess;
#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(target_os = "linux"))]
#[path = "elsewhere.rs"]
mod platform;
mod policy;
mod protection;
#[cfg(windows)]
mod windows;

pub(crate) use command::bare_command;
pub use confinement::Confinement;
pub(crate) use excess::Excess;
pub(crate) use platform::space_taken;
#[cfg(unix)]
pub(crate) use platform::{GroupGuard, spawn};
pub(crate) use policy::{Inherited, Phase, SandboxPolicy, check_grants};
#[cfg(all(windows, feature = "cli"))]
pub(crate) use windows::end_descendants_with_this_process;
#[cfg(windows)]
pub(crate) use windows::{GroupGuard, named_event, spawn};
