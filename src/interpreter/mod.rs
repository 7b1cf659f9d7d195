//! A real CPython: finding it, learning what it needs, and compiling for it.

mod cache;
mod facts;
mod helper;
mod module_cache;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use tokio::process::Command;

use self::cache::Cache;
use self::facts::Facts;
pub(crate) use self::helper::last_line;
use self::module_cache::{FOLDER_OPTION, ModuleCache};
use crate::digest::digest;
use crate::guest::{Attachment, COMPILE, HostMessage, Program, SourceFile, VERSION};
use crate::sandbox::{SandboxPolicy, bare_command};
use crate::warnings::Warnings;
use crate::{Error, Grants, Settings};

/// A host's interpreters, each found when first needed.
pub(crate) struct Interpreters {
    settings: Arc<Settings>,
    cache: Arc<Cache>,
    found: tokio::sync::Mutex<HashMap<Option<PathBuf>, Arc<Interpreter>>>,
}

impl Interpreters {
    pub(crate) fn new(settings: Arc<Settings>, warnings: Warnings) -> Self {
        Self {
            cache: Arc::new(Cache::new(Arc::clone(&settings), warnings)),
            settings,
            found: tokio::sync::Mutex::default(),
        }
    }

    pub(crate) async fn for_scripts(&self) -> Result<Arc<Interpreter>, Error> {
        self.get(self.settings.script_grants.python.as_deref())
            .await
    }

    /// The interpreter that a user tool's grants name, if they do.
    pub(crate) fn named_for_tool(&self, tool: &str) -> Option<&Path> {
        self.settings.grants.get(tool)?.python.as_deref()
    }

    /// The interpreter named, or else the host's. It is the same `Arc` until its files change.
    pub(crate) async fn get(&self, named: Option<&Path>) -> Result<Arc<Interpreter>, Error> {
        let named = named
            .or(self.settings.python.as_deref())
            .map(Path::to_owned);
        let mut found = self.found.lock().await;
        if let Some(known) = found.get(&named)
            && known.facts.are_current()
        {
            return Ok(Arc::clone(known));
        }
        let facts = Facts::find(named.as_deref(), &self.cache).await?;
        let interpreter = Arc::new(Interpreter {
            modules: ModuleCache::new(&self.cache, &facts),
            facts,
            settings: Arc::clone(&self.settings),
            cache: Arc::clone(&self.cache),
        });
        found.insert(named, Arc::clone(&interpreter));
        Ok(interpreter)
    }
}

pub(crate) struct Interpreter {
    facts: Facts,
    settings: Arc<Settings>,
    cache: Arc<Cache>,
    modules: Option<ModuleCache>,
}

impl Interpreter {
    pub(crate) fn executable(&self) -> &Path {
        &self.facts.executable
    }

    /// The 11 of Python 3.11.
    pub(crate) fn minor_version(&self) -> u32 {
        self.facts.version.1
    }

    /// The import names of the well-known packages that it has, in a fixed order.
    pub(crate) fn notable_packages(&self) -> &[String] {
        &self.facts.notable_packages
    }

    /// Where it looks for the bytecode of a top-level module, from the folder of the source.
    pub(crate) fn bytecode_path(&self, module: &str) -> String {
        format!("__pycache__/{module}.{}.pyc", self.facts.cache_tag)
    }

    /// This interpreter, isolated from the user's settings, and unbuffered so that a kill loses no output.
    pub(crate) fn command(&self, scratch: &Path, grants: &Grants) -> Command {
        let mut command = bare_command(self.executable(), scratch, grants);
        command.args(["-I", "-B", "-u", "-X", "utf8"]);
        if let Some(folder) = self.bytecode_folder() {
            let mut option = OsString::from(format!("{FOLDER_OPTION}="));
            option.push(folder);
            command.arg("-X").arg(option);
        }
        command
    }

    /// Lets a confined process read this interpreter, its packages and their cached bytecode.
    pub(crate) fn allow_in(&self, policy: &mut SandboxPolicy) {
        policy.read.extend_from_slice(&self.facts.read);
        policy.list.extend_from_slice(&self.facts.list);
        if let Some(folder) = self.bytecode_folder() {
            policy.read.push(folder.to_owned());
        }
    }

    fn bytecode_folder(&self) -> Option<&Path> {
        self.modules.as_ref()?.folder()
    }

    /// Caches the bytecode of the installed modules among those that a process says it compiled.
    ///
    /// The list is untrusted. A failure costs later runs only time.
    pub(crate) async fn cache_bytecode(&self, reported: Vec<PathBuf>) {
        if let Some(modules) = &self.modules
            && let Err(error) = modules.add(self, reported).await
        {
            tracing::debug!(%error, "couldn't cache bytecode");
        }
    }

    /// The `.pyc` file of one module.
    pub(crate) async fn bytecode(&self, name: &str, source: &str) -> Result<Vec<u8>, Error> {
        self.compile("module", &[(name, source)]).await
    }

    /// A zip of the files' bytecode, which it can import from.
    pub(crate) async fn archive(&self, files: &[SourceFile]) -> Result<Vec<u8>, Error> {
        self.compile("archive", files).await
    }

    /// The first message of a control channel, with `program` compiled for this interpreter.
    pub(crate) async fn boot_message(&self, program: &Program) -> Result<Vec<u8>, Error> {
        let archive = self.archive(program.files).await?;
        let archive = Attachment::new("guest.zip", &archive);
        Ok(HostMessage::Boot { version: VERSION }.encode(&[archive]))
    }

    /// What `compile.py` makes of the files. No process that runs a script has a hand in it.
    async fn compile(&self, form: &str, files: &[(&str, &str)]) -> Result<Vec<u8>, Error> {
        let texts = files.iter().flat_map(|(name, source)| [*name, *source]);
        let texts = [&self.facts.magic, COMPILE, form].into_iter().chain(texts);
        let key = digest(texts.map(str::as_bytes));
        if let Some(compiled) = self.cache.get(&key) {
            return Ok(compiled);
        }
        let request = Value::from_iter(files.iter().copied()).to_string();
        let compiled = self
            .run_helper(COMPILE, &[form.as_ref()], request.as_bytes())
            .await?;
        self.cache.put(&key, &compiled);
        Ok(compiled)
    }

    /// Runs one of our own programs, unconfined and without packages, and returns its output.
    pub(crate) async fn run_helper(
        &self,
        source: &str,
        arguments: &[&OsStr],
        input: &[u8],
    ) -> Result<Vec<u8>, Error> {
        let mut command = self.command(&std::env::temp_dir(), &Grants::default());
        command.args(["-S", "-c", source]).args(arguments);
        let output = helper::communicate(command, input).await;
        let executable = self.executable().display();
        output.map_err(|cause| Error::new(format!("`{executable}` failed: {cause}")))
    }
}
