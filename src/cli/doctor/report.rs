//! What `doctor` found, for a person or as JSON.

use protoagent_generator::internal::{Diagnostic, Level};
use serde::Serialize;
use serde_json::{Value, json};

use super::super::terminal::one_line;
use crate::{Confinement, Error};

pub(super) struct Report {
    pub(super) checks: Vec<Check>,
    pub(super) sandbox: Confinement,
    pub(super) would_run: WouldRun,
}

/// Whether each would run a script under these settings.
#[derive(Serialize)]
pub(super) struct WouldRun {
    pub(super) serve: bool,
    pub(super) libraries: bool,
}

/// One thing that was tried.
pub(super) struct Check {
    name: &'static str,
    health: Health,
    detail: String,
    faults: Vec<(Health, Diagnostic)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Health {
    Ok,
    /// Something is amiss that the settings don't need.
    Warning,
    Failed,
}

impl Health {
    fn word(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Failed => "failed",
        }
    }
}

impl Check {
    pub(super) fn new(name: &'static str, detail: impl AsRef<str>) -> Self {
        Self {
            name,
            health: Health::Ok,
            detail: one_line(detail.as_ref()),
            faults: Vec::new(),
        }
    }

    pub(super) fn into_warning(mut self) -> Self {
        self.health = Health::Warning;
        self
    }

    pub(super) fn into_failure(mut self) -> Self {
        self.health = Health::Failed;
        self
    }

    pub(super) fn warned(self, faults: impl IntoIterator<Item = Diagnostic>) -> Self {
        self.with_faults(Health::Warning, faults)
    }

    pub(super) fn failed(self, error: Error) -> Self {
        self.with_faults(Health::Failed, error.into_faults())
    }

    fn with_faults(mut self, health: Health, faults: impl IntoIterator<Item = Diagnostic>) -> Self {
        for fault in faults {
            self.health = self.health.max(health);
            self.faults.push((health, fault));
        }
        self
    }

    /// Leaves out the faults that `earlier` checks show already, and keeps its health.
    pub(super) fn without_faults_in(mut self, earlier: &[Self]) -> Self {
        let shown = Vec::from_iter(earlier.iter().flat_map(|check| &check.faults));
        let count = self.faults.len();
        // A host's warning quotes the fault that it is about.
        let repeats =
            |fault: &Diagnostic, other: &Diagnostic| fault.message().contains(other.message());
        self.faults
            .retain(|(_, fault)| !shown.iter().any(|(_, other)| repeats(fault, other)));
        if self.faults.len() < count {
            self.detail += ": see above";
        }
        self
    }

    pub(super) fn has_failed(&self) -> bool {
        self.health == Health::Failed
    }

    fn to_json(&self) -> Value {
        let fault = |(_, fault): &(Health, Diagnostic)| json!({"message": fault.message(), "help": fault.help(), "text": fault.to_string()});
        json!({
            "name": self.name,
            "status": self.health.word(),
            "detail": self.detail,
            "faults": Vec::from_iter(self.faults.iter().map(fault)),
        })
    }
}

impl Report {
    pub(super) fn is_healthy(&self) -> bool {
        !self.checks.iter().any(Check::has_failed)
    }

    pub(super) fn to_json(&self) -> Value {
        json!({
            "ok": self.is_healthy(),
            "would_run": self.would_run,
            "sandbox": self.sandbox,
            "checks": Vec::from_iter(self.checks.iter().map(Check::to_json)),
        })
    }

    pub(super) fn to_text(&self) -> String {
        let width = self.checks.iter().map(|check| check.name.len()).max();
        let width = width.unwrap_or_default();
        let mut text = String::new();
        for check in &self.checks {
            let Check { name, detail, .. } = check;
            text += &format!("{:7}  {name:width$}  {detail}\n", check.health.word());
            for (health, fault) in &check.faults {
                let level = match health {
                    Health::Failed => Level::Error,
                    Health::Ok | Health::Warning => Level::Warning,
                };
                for line in fault.render(level, false).lines() {
                    text += &format!("         {line}\n");
                }
            }
        }
        let verdict = match (self.would_run.serve, self.would_run.libraries) {
            (true, true) => "`serve` and the libraries would run.",
            (true, false) => {
                "`serve` would run without the servers that are down. The libraries would not."
            }
            (false, _) => "`serve` and the libraries would not run.",
        };
        format!("{text}\n{verdict}\n")
    }
}
