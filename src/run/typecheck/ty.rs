//! Finds ty and runs it, away from anyone's configuration.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;

use super::Position;
use crate::process::{TempFolder, describe_exit, locate};
use crate::python::Interpreter;
use crate::sandbox::bare_command;
use crate::{Error, Grants};

const TIME_LIMIT: Duration = Duration::from_secs(10);
/// ty refuses a version of Python that is newer than itself.
const NEWEST_MINOR: u32 = 14;
/// The exit status of a Rust program that panicked.
const PANICKED: i32 = 101;

/// One of ty's diagnostics.
pub(super) struct Doubt {
    pub(super) rule: String,
    pub(super) message: String,
    pub(super) at: Position,
}

pub(super) fn find(python: &Interpreter) -> Result<PathBuf, Error> {
    let beside = python
        .executable
        .with_file_name(format!("ty{}", std::env::consts::EXE_SUFFIX));
    locate(&beside)
        .or_else(|| locate(Path::new("ty")))
        .ok_or_else(|| {
            let python = python.executable.display();
            Error::new(format!(
                "type checking needs ty, which is neither beside {python} nor on PATH"
            ))
            .with_help(format!(
                "install it with `{python} -m pip install ty`, or leave `--typecheck` out"
            ))
        })
}

/// A script on which ty crashes or runs out of time has no doubts against it.
pub(super) async fn check(
    ty: &Path,
    script: &str,
    stub: &str,
    python: &Interpreter,
) -> Result<Vec<Doubt>, Error> {
    let folder = TempFolder::new()?;
    folder.write("script.py", script)?;
    folder.write("protoagent_tools.py", stub)?;
    // A file that is named takes the place of the project's and the user's.
    folder.write("ty.toml", "")?;
    let mut command = bare_command(ty, folder.path(), &Grants::default());
    command.args([
        "check",
        "script.py",
        "--config-file=ty.toml",
        "--output-format=gitlab",
        "--no-respect-ignore-files",
    ]);
    command.arg(format!(
        "--python-version=3.{}",
        python.version.1.min(NEWEST_MINOR)
    ));
    command
        .current_dir(folder.path())
        .stdin(Stdio::null())
        .kill_on_drop(true);

    let Ok(output) = tokio::time::timeout(TIME_LIMIT, command.output()).await else {
        tracing::warn!("the script runs unchecked, since ty took over {TIME_LIMIT:?}");
        return Ok(Vec::new());
    };
    let output = output.map_err(|cause| Error::io("can't start", ty, &cause))?;
    let ending = describe_exit(output.status);
    match serde_json::from_slice::<Vec<Reported>>(&output.stdout) {
        Ok(reported) => Ok(reported.into_iter().map(Doubt::from).collect()),
        Err(_) if output.status.success() && output.stdout.trim_ascii().is_empty() => {
            Ok(Vec::new())
        }
        Err(_) if output.status.code().is_none_or(|code| code == PANICKED) => {
            tracing::warn!("the script runs unchecked, since ty {ending}");
            Ok(Vec::new())
        }
        Err(_) => {
            let said = String::from_utf8_lossy(&output.stderr);
            Err(Error::new(format!(
                "{} {ending} with no report: {:.500}",
                ty.display(),
                said.trim()
            ))
            .with_help("upgrade it with `pip install --upgrade ty`, or leave `--typecheck` out"))
        }
    }
}

/// An entry of GitLab's Code Quality format.
#[derive(Deserialize)]
struct Reported {
    check_name: String,
    description: String,
    location: serde_json::Value,
}

impl From<Reported> for Doubt {
    fn from(
        Reported {
            check_name,
            description,
            location,
        }: Reported,
    ) -> Self {
        let number =
            |name: &str| location["positions"]["begin"][name].as_u64().unwrap_or(0) as usize;
        let message = description
            .strip_prefix(&format!("{check_name}: "))
            .unwrap_or(&description)
            .to_owned();
        Self {
            rule: check_name,
            message,
            at: (number("line"), number("column")),
        }
    }
}
