//! What the probe found, and whether that is enough for the settings.

use super::report::Check;
use crate::sandbox::{Confined, Findings};
use crate::{Confinement, Error, Sandbox, Settings};

/// A check for each protection. One that is missing fails only if the settings need it.
pub(super) fn each(settings: &Settings, findings: &Findings) -> Vec<Check> {
    let runs_code_here = settings.launcher.is_none() || !settings.tools_dir.is_empty();
    let mut checks = Vec::new();
    for (protection, reason) in findings.each() {
        let is_needed = runs_code_here && settings.sandbox().needs().contains(&protection);
        checks.push(match reason {
            None if settings.launcher.is_some() => {
                Check::new(protection, "holds for user tools, but not for scripts")
            }
            None => Check::new(protection, "holds on this machine"),
            Some(reason) if is_needed => Check::new(protection, reason).into_failure(),
            Some(reason) => Check::new(protection, reason).into_warning(),
        });
    }
    checks
}

/// Whether the mode that `serve` and the libraries would have lets scripts run.
pub(super) fn for_scripts(settings: &Settings, findings: &Findings) -> Check {
    let mode = settings.sandbox();
    let check = |detail: &str| Check::new("sandbox", format!("`{}` {detail}", name(mode)));
    match of_scripts(settings, mode, findings) {
        Err(refusal) => check("refuses to run scripts").failed(refusal),
        Ok(_) if settings.launcher.is_some() => {
            check("leaves scripts' protections and limits to the launcher")
        }
        Ok(_) if mode == Sandbox::Off => check("confines nothing").into_warning(),
        Ok(held) if held.not_enforced.is_empty() => check("runs scripts with every protection"),
        Ok(held) => {
            let rest = held.not_enforced.join(", ");
            check(&format!("runs scripts without {rest}")).into_warning()
        }
    }
}

/// User tools run on this machine even with a launcher, so they then need a check of their own.
pub(super) fn for_user_tools(settings: &Settings, findings: &Findings) -> Option<Check> {
    if settings.launcher.is_none() || settings.tools_dir.is_empty() {
        return None;
    }
    let mode = settings.sandbox();
    let check =
        |detail: &str| Check::new("user_tool_sandbox", format!("`{}` {detail}", name(mode)));
    Some(
        match Confinement::under(mode, Confined::UserTools, findings) {
            Ok(_) => check("runs user tools on this machine"),
            Err(refusal) => check("refuses to run user tools").failed(refusal),
        },
    )
}

/// The `sandbox` field of a run's outcome, or what it would be if the mode didn't refuse.
pub(super) fn as_in_a_run(settings: &Settings, findings: &Findings) -> Result<Confinement, Error> {
    of_scripts(settings, without_refusals(settings.sandbox()), findings)
}

/// The mode that confines as much as this one, and refuses nothing.
pub(super) fn without_refusals(mode: Sandbox) -> Sandbox {
    match mode {
        Sandbox::Off => Sandbox::Off,
        Sandbox::Auto | Sandbox::Isolated | Sandbox::Required => Sandbox::Auto,
    }
}

fn of_scripts(
    settings: &Settings,
    mode: Sandbox,
    findings: &Findings,
) -> Result<Confinement, Error> {
    match settings.launcher {
        Some(_) => Confinement::with_launcher(mode),
        None => Confinement::under(mode, Confined::Scripts, findings),
    }
}

fn name(mode: Sandbox) -> String {
    format!("{mode:?}").to_lowercase()
}
