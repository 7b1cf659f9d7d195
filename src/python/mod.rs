//! A real CPython: finding it, learning what it needs, and compiling for it.

mod cache;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use protoagent_templates::host::{COMPILE, PROBE};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

pub(crate) use cache::Cache;

use crate::process::{describe_exit, locate};
use crate::sandbox::{SandboxPolicy, bare_command};
use crate::{Error, Grants, Settings};

const HELP: &str = "install Python 3.9 or later, or name an interpreter with `--python PATH` (the `python` setting)";
const PATIENCE: Duration = Duration::from_secs(60);

/// A host's interpreters, each found when first needed.
pub(crate) struct Pythons {
    pub(crate) cache: Cache,
    settings: Arc<Settings>,
    found: tokio::sync::Mutex<HashMap<Option<PathBuf>, Arc<Interpreter>>>,
}

impl Pythons {
    pub(crate) fn new(settings: Arc<Settings>) -> Self {
        Self {
            cache: Cache::new(Arc::clone(&settings)),
            settings,
            found: tokio::sync::Mutex::default(),
        }
    }

    pub(crate) fn named_for_tool(&self, tool: &str) -> Option<&Path> {
        self.settings
            .grants
            .get(tool)
            .and_then(|grants| grants.python.as_deref())
    }

    /// The interpreter named, or else the host's.
    pub(crate) async fn get(&self, named: Option<&Path>) -> Result<Arc<Interpreter>, Error> {
        let named = named
            .or(self.settings.python.as_deref())
            .map(Path::to_owned);
        let mut found = self.found.lock().await;
        if let Some(known) = found.get(&named).filter(|known| known.is_current()) {
            return Ok(Arc::clone(known));
        }
        let interpreter = Arc::new(Interpreter::find(named.as_deref(), &self.cache).await?);
        found.insert(named, Arc::clone(&interpreter));
        Ok(interpreter)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Interpreter {
    pub(crate) executable: PathBuf,
    pub(crate) version: (u32, u32, u32),
    pub(crate) cache_tag: String,
    magic: String,
    read: Vec<PathBuf>,
    list: Vec<PathBuf>,
    /// When one of these changes, so may the rest.
    depends_on: Vec<PathBuf>,
    #[serde(default)]
    modified: Vec<Option<SystemTime>>,
}

impl Interpreter {
    async fn find(named: Option<&Path>, cache: &Cache) -> Result<Self, Error> {
        let found = match named {
            Some(named) => {
                locate(named).ok_or_else(|| format!("there is no Python at `{}`", named.display()))
            }
            None => ["python3", "python"]
                .iter()
                .find_map(|name| locate(Path::new(name)))
                .ok_or("there is no `python3` on PATH".into()),
        };
        let path = found.map_err(|message| Error::new(message).with_help(HELP))?;
        let key = Cache::key(&[PROBE.as_bytes(), path.as_os_str().as_encoded_bytes()]);
        let known = cache
            .get(&key)
            .and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        if let Some(known) = known.filter(Self::is_current) {
            return Ok(known);
        }

        // This alone keeps the host's environment, from which a shim such as pyenv's chooses its Python.
        let mut command = Command::new(&path);
        command.args(["-I", "-B", "-c", PROBE]);
        let unusable = |cause| {
            Error::new(format!(
                "`{}` is not a usable Python: {cause}",
                path.display()
            ))
            .with_help(HELP)
        };
        let mut found: Self =
            last_line(&converse(command, &[]).await.map_err(unusable)?).map_err(unusable)?;
        if found.version < (3, 9, 0) {
            return Err(unusable(format!(
                "it is version {}.{}",
                found.version.0, found.version.1
            )));
        }
        found.modified = found.modification_times();
        // A shim's answer can change at any time.
        if found.executable == path {
            cache.put(&key, &serde_json::to_vec(&found).unwrap_or_default());
        }
        Ok(found)
    }

    fn modification_times(&self) -> Vec<Option<SystemTime>> {
        self.depends_on
            .iter()
            .map(|path| {
                path.metadata()
                    .and_then(|metadata| metadata.modified())
                    .ok()
            })
            .collect()
    }

    fn is_current(&self) -> bool {
        self.modified == self.modification_times()
    }

    /// This interpreter, isolated from the user's settings, unbuffered so that a kill loses no output.
    pub(crate) fn command(&self, scratch: &Path, grants: &Grants) -> Command {
        let mut command = bare_command(&self.executable, scratch, grants);
        command.args(["-I", "-B", "-u", "-X", "utf8"]);
        command
    }

    pub(crate) fn admit_to(&self, cage: &mut SandboxPolicy) {
        cage.read.extend_from_slice(&self.read);
        cage.list.extend_from_slice(&self.list);
    }

    /// A `.pyc` file of our own source. No process that runs a script ever has a hand in it.
    pub(crate) async fn bytecode(
        &self,
        name: &str,
        source: &str,
        cache: &Cache,
    ) -> Result<Vec<u8>, Error> {
        let key = Cache::key(&[
            self.magic.as_bytes(),
            COMPILE.as_bytes(),
            name.as_bytes(),
            source.as_bytes(),
        ]);
        if let Some(bytecode) = cache.get(&key) {
            return Ok(bytecode);
        }
        let bytecode = self.ask(COMPILE, &[name], source.as_bytes()).await?;
        cache.put(&key, &bytecode);
        Ok(bytecode)
    }

    /// Runs one of our own programs, which needs no packages, and returns its output.
    pub(crate) async fn ask(
        &self,
        program: &str,
        arguments: &[&str],
        input: &[u8],
    ) -> Result<Vec<u8>, Error> {
        let mut command = self.command(&std::env::temp_dir(), &Grants::default());
        command.args(["-S", "-c", program]).args(arguments);
        converse(command, input)
            .await
            .map_err(|cause| Error::new(format!("`{}` failed: {cause}", self.executable.display())))
    }
}

async fn converse(mut command: Command, input: &[u8]) -> Result<Vec<u8>, String> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let mut child = command.spawn().map_err(|error| error.to_string())?;
    let stdin = child.stdin.take();
    let feed = async {
        if let Some(mut stdin) = stdin {
            _ = stdin.write_all(input).await;
        }
    };
    let finished = tokio::time::timeout(PATIENCE, async {
        tokio::join!(feed, child.wait_with_output()).1
    });
    let output = finished
        .await
        .map_err(|_| "it didn't answer".to_owned())?
        .map_err(|error| error.to_string())?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(format!(
            "it {}: {}",
            describe_exit(output.status),
            stderr.trim().lines().last().unwrap_or("no message")
        ));
    }
    Ok(output.stdout)
}

/// The JSON that ends a program's output; a `sitecustomize` may have printed before it.
pub(crate) fn last_line<T: DeserializeOwned>(output: &[u8]) -> Result<T, String> {
    let line = output
        .trim_ascii_end()
        .rsplit(|byte| *byte == b'\n')
        .next()
        .unwrap_or_default();
    serde_json::from_slice(line).map_err(|_| "it didn't answer as Python would".to_owned())
}
