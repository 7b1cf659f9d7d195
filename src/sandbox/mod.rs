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

pub(crate) use command::bare_command;
pub use confinement::Confinement;
pub(crate) use excess::Excess;
pub(crate) use platform::{GroupGuard, space_taken, spawn};
pub(crate) use policy::{Inherited, Phase, SandboxPolicy, check_grants};
