//! Finds an interpreter, and asks it what it is.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::cache::Cache;
use super::helper::{communicate, last_line};
use crate::digest::digest;
use crate::guest::PROBE;
use crate::process::locate_all;
use crate::settings::SERVE_TOKEN;
use crate::{Error, HostErrorKind};

const HELP: &str = "install Python 3.9 or later, or name an interpreter with `--python PATH` (the `python` setting)";

/// In the order that they are looked for. A virtual environment on Windows has no `python3`.
const USUAL_NAMES: &[&str] = if cfg!(windows) {
    &["python", "python3", "py"]
} else {
    &["python3", "python"]
};

/// What `probe.py` reports.
#[derive(Serialize, Deserialize)]
pub(super) struct Facts {
    pub(super) executable: PathBuf,
    pub(super) version: (u32, u32, u32),
    pub(super) cache_tag: String,
    /// Tells one format of bytecode from another.
    pub(super) magic: String,
    /// The files and folders that it must be able to read.
    pub(super) read: Vec<PathBuf>,
    /// The folders that it must be able to list.
    pub(super) list: Vec<PathBuf>,
    pub(super) notable_packages: Vec<String>,
    /// When one of these changes, so may the rest.
    depends_on: Vec<PathBuf>,
    #[serde(default)]
    modified: Vec<Option<SystemTime>>,
}

impl Facts {
    /// Those of the interpreter named, or else of the one on `PATH`.
    pub(super) async fn find(named: Option<&Path>, cache: &Cache) -> Result<Self, Error> {
        let mut failure = None;
        for path in candidates(named) {
            match Self::of(&path, cache).await {
                Ok(facts) => return Ok(facts),
                Err(cause) => {
                    failure = Some(format!(
                        "`{}` is not a usable Python: {cause}",
                        path.display()
                    ));
                }
            }
            if named.is_some() || !may_be_store_stub(&path) {
                break;
            }
        }
        let cause = failure.unwrap_or_else(|| match named {
            Some(named) => format!("there is no Python at `{}`", named.display()),
            None => format!("there is no `{}` on PATH", USUAL_NAMES[0]),
        });
        let error = Error::new(cause).with_help(HELP);
        Err(error.with_kind(HostErrorKind::Interpreter))
    }

    async fn of(path: &Path, cache: &Cache) -> Result<Self, String> {
        let key = digest([PROBE.as_bytes(), path.as_os_str().as_encoded_bytes()]);
        if let Some(stored) = cache.get(&key)
            && let Ok(facts) = serde_json::from_slice::<Self>(&stored)
            && facts.are_current()
        {
            return Ok(facts);
        }

        let facts = Self::probe(path).await?;
        // A shim's answer can change at any time.
        if facts.executable == path {
            cache.put(&key, &serde_json::to_vec(&facts).unwrap_or_default());
        }
        Ok(facts)
    }

    async fn probe(path: &Path) -> Result<Self, String> {
        // This alone keeps the host's environment, from which a shim such as pyenv's chooses.
        let mut command = Command::new(path);
        command.args(["-I", "-B"]).env_remove(SERVE_TOKEN);
        let mut input = "";
        // A shim on Windows is a batch file, whose arguments can't hold a line break.
        if cfg!(windows) {
            command.arg("-");
            input = PROBE;
        } else {
            command.args(["-c", PROBE]);
        }
        let mut facts: Self = last_line(&communicate(command, input.as_bytes()).await?)?;
        let (major, minor, _) = facts.version;
        if (major, minor) < (3, 9) {
            return Err(format!("it is version {major}.{minor}"));
        }
        facts.modified = facts.modification_times();
        Ok(facts)
    }

    pub(super) fn are_current(&self) -> bool {
        self.modified == self.modification_times()
    }

    fn modification_times(&self) -> Vec<Option<SystemTime>> {
        let modified = |path: &PathBuf| path.metadata().ok()?.modified().ok();
        self.depends_on.iter().map(modified).collect()
    }
}

fn candidates(named: Option<&Path>) -> impl Iterator<Item = PathBuf> + Send {
    let names = match named {
        Some(named) => vec![named],
        None => USUAL_NAMES.iter().map(Path::new).collect(),
    };
    names.into_iter().flat_map(locate_all)
}

/// Windows comes with a `python.exe` that only points to the Microsoft Store. The Store's real one
/// takes its place, so only running it tells them apart.
fn may_be_store_stub(program: &Path) -> bool {
    let folder = program.parent().and_then(Path::file_name);
    cfg!(windows) && folder.is_some_and(|name| name.eq_ignore_ascii_case("WindowsApps"))
}
