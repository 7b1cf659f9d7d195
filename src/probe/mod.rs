//! Shows which protections hold on this machine, so that none is reported on trust.
//!
//! The probe sets up files, listeners and a process of its own. A child that is started as a run's
//! process would be then tries to reach them, and so does one that isn't confined. The child is a
//! copy of the host that only makes system calls, so the probe needs no Python or other program.

#[cfg_attr(
    any(target_os = "linux", target_os = "macos"),
    path = "confining/mod.rs"
)]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "macos")),
    path = "elsewhere.rs"
)]
mod platform;

pub(crate) use self::platform::Prober;
use crate::sandbox::{Confined, Findings};
use crate::{Confinement, Error, Sandbox};

impl Prober {
    /// What a process gets on this machine, or the refusal that `mode` calls for.
    pub(crate) async fn confinement(
        &self,
        mode: Sandbox,
        confined: Confined,
    ) -> Result<Confinement, Error> {
        let findings = match mode {
            Sandbox::Off => Findings::default(),
            _ => self.findings().await,
        };
        Confinement::under(mode, confined, &findings)
    }
}
