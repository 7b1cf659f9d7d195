//! The report of which protections hold.

use serde::Serialize;

use super::platform;
use super::protection::{MissingFeature, PROTECTIONS};
use crate::{Error, HostErrorKind, Sandbox};

/// Which protections held for a process: `files`, `sockets`, `host_process`, `descendants`,
/// `process_count` and `memory_and_file_size`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Confinement {
    /// The protections that held.
    pub enforced: Vec<&'static str>,
    /// The rest.
    pub not_enforced: Vec<&'static str>,
    /// Why they didn't hold.
    pub reason: Option<String>,
}

impl Confinement {
    /// What `mode` gives on this machine, or the refusal that `required` calls for.
    pub(crate) fn under(mode: Sandbox) -> Result<Self, Error> {
        let missing = match mode {
            Sandbox::Off => vec![MissingFeature {
                reason: "the sandbox is off",
                loses: &PROTECTIONS,
            }],
            Sandbox::Auto | Sandbox::Required => platform::missing_features(),
        };
        let (not_enforced, enforced) = PROTECTIONS
            .iter()
            .partition(|name| missing.iter().any(|feature| feature.loses.contains(name)));
        let mut confinement = Self {
            enforced,
            not_enforced,
            reason: None,
        };
        if missing.is_empty() {
            return Ok(confinement);
        }

        let reasons: Vec<_> = missing.iter().map(|feature| feature.reason).collect();
        let reason = reasons.join("; ");
        if mode == Sandbox::Required {
            let help = "to run with what this machine can enforce, \
                        pass `--sandbox auto` or set `sandbox` to \"auto\"";
            let error = Error::new(format!("the sandbox is required, but {reason}"));
            return Err(error.with_help(help).with_kind(HostErrorKind::Sandbox));
        }
        confinement.reason = Some(reason);
        Ok(confinement)
    }

    /// The same for a process that a launcher starts, of which we enforce nothing.
    pub(crate) fn with_launcher(mode: Sandbox) -> Result<Self, Error> {
        let reason = "scripts run through the launcher, whose protections aren't ours to enforce";
        if mode == Sandbox::Required {
            let help = "to rely on the launcher, \
                        pass `--sandbox isolated` or set `sandbox` to \"isolated\"";
            let error = Error::new(format!("the sandbox is required, but {reason}"));
            return Err(error.with_help(help).with_kind(HostErrorKind::Sandbox));
        }
        Ok(Self {
            enforced: Vec::new(),
            not_enforced: PROTECTIONS.to_vec(),
            reason: Some(reason.to_owned()),
        })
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
