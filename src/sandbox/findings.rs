//! What is known of each protection on this machine.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::platform;
use super::protection::PROTECTIONS;

/// A verdict for each protection. One that has none doesn't count as holding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Findings(BTreeMap<String, Verdict>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    /// The probe has shown it.
    Holds,
    /// It doesn't hold, for this reason, and trying again would change nothing.
    Lacking(String),
    /// The probe couldn't tell, for this reason, which may pass.
    Unknown(String),
}

impl Findings {
    /// The verdicts that need no probe: on protections for which the platform lacks something.
    pub(crate) fn of_missing_features() -> Self {
        let mut findings = Self::default();
        for feature in platform::missing_features() {
            for protection in feature.loses {
                findings.add(protection, Verdict::Lacking(feature.reason.to_owned()));
            }
        }
        findings
    }

    /// Gives a protection its verdict, unless it has one.
    pub(crate) fn add(&mut self, protection: &str, verdict: Verdict) {
        self.0.entry(protection.to_owned()).or_insert(verdict);
    }

    /// Each protection, with the reason if it can't be counted on.
    pub(crate) fn each(&self) -> impl Iterator<Item = (&'static str, Option<&str>)> {
        PROTECTIONS.into_iter().map(|protection| {
            let reason = match self.0.get(protection) {
                Some(Verdict::Holds) => None,
                Some(Verdict::Lacking(reason) | Verdict::Unknown(reason)) => Some(reason.as_str()),
                None => Some("it wasn't probed"),
            };
            (protection, reason)
        })
    }

    /// Whether another probe could give the protection another verdict.
    pub(crate) fn may_change(&self, protection: &str) -> bool {
        matches!(self.0.get(protection), None | Some(Verdict::Unknown(_)))
    }

    /// The protections among `wanted` that can't be counted on.
    pub(super) fn lacking(&self, wanted: &[&str]) -> Vec<&'static str> {
        let lacking = self.each().filter(|(_, reason)| reason.is_some());
        let names = lacking.map(|(protection, _)| protection);
        names.filter(|name| wanted.contains(name)).collect()
    }

    /// Why those can't, with each reason given once.
    pub(super) fn reasons(&self, wanted: &[&str]) -> String {
        let mut reasons = Vec::new();
        for (protection, reason) in self.each() {
            if let Some(reason) = reason
                && wanted.contains(&protection)
                && !reasons.contains(&reason)
            {
                reasons.push(reason);
            }
        }
        reasons.join("; ")
    }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
impl Findings {
    /// The protections that have no verdict yet.
    pub(crate) fn open_questions(&self) -> Vec<&'static str> {
        let is_open = |protection: &&str| !self.0.contains_key(*protection);
        PROTECTIONS.into_iter().filter(is_open).collect()
    }

    /// Whether another probe would find the same.
    pub(crate) fn are_settled(&self) -> bool {
        !PROTECTIONS.iter().any(|name| self.may_change(name))
    }
}
