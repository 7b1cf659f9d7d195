//! The report of which protections hold.

use serde::Serialize;

use super::findings::Findings;
use super::protection::PROTECTIONS;
use super::refusal::{self, Confined};
use crate::{Error, Sandbox};

/// Which protections held for a process: `files`, `sockets`, `host_process`, `descendants`,
/// `process_count` and `memory_and_file_size`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Confinement {
    /// The protections that held. A probe has shown each to hold on this machine.
    pub enforced: Vec<&'static str>,
    /// The rest.
    pub not_enforced: Vec<&'static str>,
    /// Why they didn't hold.
    pub reason: Option<String>,
}

impl Confinement {
    /// What a process gets on this machine, or the refusal that `mode` calls for.
    pub(crate) fn under(
        mode: Sandbox,
        confined: Confined,
        findings: &Findings,
    ) -> Result<Self, Error> {
        if mode == Sandbox::Off {
            return Ok(Self::none("the sandbox is off"));
        }
        refusal::check(mode, confined, findings)?;
        let not_enforced = findings.lacking(&PROTECTIONS);
        let mut enforced = PROTECTIONS.to_vec();
        enforced.retain(|protection| !not_enforced.contains(protection));
        let reason = (!not_enforced.is_empty()).then(|| findings.reasons(&PROTECTIONS));
        Ok(Self {
            enforced,
            not_enforced,
            reason,
        })
    }

    /// The same for a process that a launcher starts, of which we enforce nothing.
    pub(crate) fn with_launcher(mode: Sandbox) -> Result<Self, Error> {
        let reason = "scripts run through the launcher, whose protections aren't ours to enforce";
        if mode == Sandbox::Required {
            return Err(refusal::of_launcher(reason));
        }
        Ok(Self::none(reason))
    }

    fn none(reason: &str) -> Self {
        Self {
            enforced: Vec::new(),
            not_enforced: PROTECTIONS.to_vec(),
            reason: Some(reason.to_owned()),
        }
    }

    /// What an operator who left the sandbox on should be told.
    pub(crate) fn warning(&self, mode: Sandbox) -> Option<String> {
        if mode == Sandbox::Off {
            return None;
        }
        let reason = self.reason.as_ref()?;
        let lost = self.not_enforced.join(", ");
        Some(format!("the sandbox did not enforce: {lost} ({reason})"))
    }
}
