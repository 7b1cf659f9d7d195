//! `check SCRIPT…`.

use std::path::PathBuf;

use protoagent_generator::internal::Level;

use super::input;
use super::status::Status;
use super::terminal::{self, count};
use crate::run::SCRIPT_LIMIT;
use crate::typecheck::SavedScript;
use crate::{Error, Host};

pub(super) async fn check(host: &Host, paths: &[PathBuf]) -> Result<Status, Error> {
    let mut scripts = Vec::new();
    for path in paths {
        match input::read(path, SCRIPT_LIMIT, "a script") {
            Ok(source) => {
                let label = input::label(path).display().to_string();
                scripts.push(SavedScript::new(label, &source));
            }
            Err(error) => terminal::show_error(error),
        }
    }
    terminal::show(&host.skipped_tools().await?, Level::Warning);
    let report = host.check_scripts(&scripts).await?;
    for (level, finding) in &report.findings {
        terminal::show([finding], *level);
    }

    let (checked, faults) = (
        count(report.checked, "script"),
        count(report.faults, "fault"),
    );
    let mut summary = format!("{checked} checked, {faults}");
    for (number, noun) in [
        (report.unchecked, "place"),
        (paths.len() - report.checked, "script"),
    ] {
        if number > 0 {
            summary += &format!(", {} not checked", count(number, noun));
        }
    }
    terminal::print(&format!("{summary}\n"))?;
    if report.checked < paths.len() {
        return Ok(Status::Unusable);
    }
    Ok(Status::success_if(report.faults == 0))
}
