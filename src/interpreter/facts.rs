//! Finds an interpreter, and asks it what it is.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::cache::Cache;
use super::helper::{communicate, last_line};
use crate::digest::digest;
use crate::guest::PROBE;
use crate::process::locate;
use crate::{Error, HostErrorKind};

const HELP: &str = "install Python 3.9 or later, or name an interpreter with `--python PATH` (the `python` setting)";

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
        let path = locate_python(named).map_err(|cause| {
            Error::new(cause)
                .with_help(HELP)
                .with_kind(HostErrorKind::Interpreter)
        })?;
        let key = digest([PROBE.as_bytes(), path.as_os_str().as_encoded_bytes()]);
        if let Some(stored) = cache.get(&key)
            && let Ok(facts) = serde_json::from_slice::<Self>(&stored)
            && facts.are_current()
        {
            return Ok(facts);
        }

        let facts = Self::probe(&path).await.map_err(|cause| {
            Error::new(format!(
                "`{}` is not a usable Python: {cause}",
                path.display()
            ))
            .with_help(HELP)
            .with_kind(HostErrorKind::Interpreter)
        })?;
        // A shim's answer can change at any time.
        if facts.executable == path {
            cache.put(&key, &serde_json::to_vec(&facts).unwrap_or_default());
        }
        Ok(facts)
    }

    async fn probe(path: &Path) -> Result<Self, String> {
        // This alone keeps the host's environment, from which a shim such as pyenv's chooses.
        let mut command = Command::new(path);
        command.args(["-I", "-B", "-c", PROBE]);
        let mut facts: Self = last_line(&communicate(command, &[]).await?)?;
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

fn locate_python(named: Option<&Path>) -> Result<PathBuf, String> {
    match named {
        Some(named) => {
            locate(named).ok_or_else(|| format!("there is no Python at `{}`", named.display()))
        }
        None => locate(Path::new("python3"))
            .or_else(|| locate(Path::new("python")))
            .ok_or_else(|| "there is no `python3` on PATH".to_owned()),
    }
}
