//! Finds ty and runs it, away from anyone's configuration. All that we take from its wording is here.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use tokio::process::Command;

use super::rewrite::Position;
use crate::interpreter::Interpreter;
use crate::process::{TempFolder, describe_exit, locate};
use crate::sandbox::bare_command;
use crate::{Error, Grants, lock};

/// The major version whose wording we know.
///
/// Only ty's messages say which function and type are meant. With other words the checks would
/// silently stop firing, so another version is refused.
const KNOWN_VERSION: &str = "ty 1.";
const REQUIREMENT: &str = "'ty>=1,<2'";

const STUB_FILE: &str = "protoagent_tools.py";
/// A script's file is this and its number.
const SCRIPT_PREFIX: &str = "script_";

const TIME_LIMIT: Duration = Duration::from_secs(10);
const TIME_FOR_ANOTHER_SCRIPT: Duration = Duration::from_millis(100);
/// ty refuses a version of Python that is newer than itself.
const NEWEST_PYTHON_MINOR: u32 = 15;
/// The exit status of a Rust program that panicked.
const PANICKED: i32 = 101;

/// Remembers the ty whose version was last found good, by its path and time.
#[derive(Default)]
pub(super) struct TyFinder(Mutex<Option<(PathBuf, SystemTime)>>);

impl TyFinder {
    /// The ty beside the interpreter, or else the one on `PATH`.
    pub(super) async fn find(&self, python: &Interpreter) -> Result<Ty, Error> {
        let python = python.executable();
        let install = format!(
            "install it with `{} -m pip install {REQUIREMENT}`",
            python.display()
        );
        let beside = python.with_file_name(format!("ty{}", std::env::consts::EXE_SUFFIX));
        // Where pip puts it on Windows, outside a virtual environment.
        let in_scripts = || locate(&python.with_file_name("Scripts").join("ty.exe"));
        let Some(path) = locate(&beside)
            .or_else(in_scripts)
            .or_else(|| locate(Path::new("ty")))
        else {
            let python = python.display();
            let message =
                format!("type checking needs ty, which is neither beside {python} nor on PATH");
            return Err(Error::new(message).with_help(install));
        };
        let modified = path.metadata().and_then(|metadata| metadata.modified());
        let modified = modified.map_err(|cause| Error::io("can't read", &path, &cause))?;
        let identity = Some((path.clone(), modified));
        let ty = Ty(path);
        if *lock(&self.0) != identity {
            ty.check_version()
                .await
                .map_err(|error| error.with_help(install))?;
            *lock(&self.0) = identity;
        }
        Ok(ty)
    }
}

pub(super) struct Ty(PathBuf);

impl Ty {
    async fn check_version(&self) -> Result<(), Error> {
        let mut command = self.command(&std::env::temp_dir());
        let output = self.run(command.arg("--version"), TIME_LIMIT).await?;
        let said = output.map(|output| output.stdout).unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        if said.starts_with(KNOWN_VERSION) {
            return Ok(());
        }
        Err(Error::new(format!(
            "type checking needs version 1 of ty, but {} is {:?}",
            self.0.display(),
            said.lines().next().unwrap_or_default()
        )))
    }

    /// What ty finds in each script. The inner error says how it crashed or ran out of time.
    pub(super) async fn check(
        &self,
        scripts: &[&str],
        stub: &str,
        python: &Interpreter,
    ) -> Result<Result<Vec<Vec<TyDiagnostic>>, String>, Error> {
        let folder = TempFolder::new()?;
        for (number, script) in scripts.iter().enumerate() {
            folder.write(format!("{SCRIPT_PREFIX}{number}.py"), script)?;
        }
        folder.write(STUB_FILE, stub)?;
        // A file that is named takes the place of the project's and the user's.
        folder.write("ty.toml", "")?;
        let minor = python.minor_version().min(NEWEST_PYTHON_MINOR);
        let mut command = self.command(folder.path());
        command.args(["check", "--exclude", STUB_FILE, "--config-file=ty.toml"]);
        command.args(["--output-format=gitlab", "--no-respect-ignore-files"]);
        command.arg(format!("--python-version=3.{minor}"));
        let more_scripts = scripts.len().saturating_sub(1) as u32;
        let time_limit = TIME_LIMIT + TIME_FOR_ANOTHER_SCRIPT * more_scripts;
        match self.run(&mut command, time_limit).await? {
            Some(output) => self.read_report(&output, scripts.len()),
            None => Ok(Err(format!("ty took over {time_limit:?}"))),
        }
    }

    fn read_report(
        &self,
        output: &Output,
        script_count: usize,
    ) -> Result<Result<Vec<Vec<TyDiagnostic>>, String>, Error> {
        let ending = describe_exit(output.status);
        if output.status.code().is_none_or(|code| code == PANICKED) {
            return Ok(Err(format!("ty {ending}")));
        }
        let mut each: Vec<_> = (0..script_count).map(|_| Vec::new()).collect();
        if let Ok(entries) = serde_json::from_slice::<Vec<ReportEntry>>(&output.stdout) {
            for entry in entries {
                if let Some(found) = entry.script_number().and_then(|at| each.get_mut(at)) {
                    found.push(entry.into());
                }
            }
            return Ok(Ok(each));
        }
        if output.status.success() && output.stdout.trim_ascii().is_empty() {
            return Ok(Ok(each));
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let message = format!(
            "{} {ending} with no report: {:.500}",
            self.0.display(),
            said.trim()
        );
        Err(Error::new(message).with_help(format!(
            "upgrade it with `pip install --upgrade {REQUIREMENT}`"
        )))
    }

    fn command(&self, folder: &Path) -> Command {
        let mut command = bare_command(&self.0, folder, &Grants::default());
        command
            .current_dir(folder)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    /// `None` if it ran out of time.
    async fn run(&self, command: &mut Command, limit: Duration) -> Result<Option<Output>, Error> {
        let output = tokio::time::timeout(limit, command.output()).await.ok();
        output
            .transpose()
            .map_err(|cause| Error::io("can't start", &self.0, &cause))
    }
}

pub(super) struct TyDiagnostic {
    pub(super) rule: String,
    pub(super) message: String,
    pub(super) at: Position,
}

impl TyDiagnostic {
    pub(super) fn is_about_function(&self, name: &str) -> bool {
        self.message.contains(&format!("function `{name}`"))
    }

    /// Whether it says that nothing defines `name`.
    pub(super) fn is_unresolved(&self, name: &str) -> bool {
        let is_that_kind =
            self.rule.starts_with("unresolved-") || self.rule.starts_with("missing-");
        is_that_kind && self.message.contains(&format!("`{name}`"))
    }

    /// The type of an argument that it says is wrong.
    pub(super) fn found_type(&self) -> Option<&str> {
        let (_, found) = self.message.strip_suffix('`')?.rsplit_once("found `")?;
        Some(found)
    }
}

/// An entry of GitLab's Code Quality format.
#[derive(Deserialize)]
struct ReportEntry {
    check_name: String,
    description: String,
    location: serde_json::Value,
}

impl ReportEntry {
    fn script_number(&self) -> Option<usize> {
        let stem = Path::new(self.location["path"].as_str()?).file_stem()?;
        stem.to_str()?.strip_prefix(SCRIPT_PREFIX)?.parse().ok()
    }
}

impl From<ReportEntry> for TyDiagnostic {
    fn from(entry: ReportEntry) -> Self {
        let begin = &entry.location["positions"]["begin"];
        let number = |name: &str| begin[name].as_u64().unwrap_or(0) as usize;
        let message = entry
            .description
            .strip_prefix(&format!("{}: ", entry.check_name));
        Self {
            message: message.unwrap_or(&entry.description).to_owned(),
            at: (number("line"), number("column")),
            rule: entry.check_name,
        }
    }
}
