//! Starts a run's process, with its own folder, token and cage.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use protoagent_runtime::server::Bridge;
use protoagent_runtime::{BRIDGE_VARIABLE, TOKEN_VARIABLE};
use protoagent_templates::host::{EXPLAINERS, LAUNCHER};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::host::Shared;
use crate::process::{ProcessGroup, TempFolder, locate};
use crate::python::Interpreter;
use crate::sandbox::{Inherited, SandboxPolicy, bare_command};
use crate::{Error, Grants, Sandbox, Transport};

pub(super) struct Started {
    pub(super) group: ProcessGroup,
    pub(super) bridge: Bridge,
    pub(super) folder: TempFolder,
}

/// One that is started early has time to load what only some scripts need.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Timing {
    Early,
    OnDemand,
}

/// All that an interpreter is started from. One started from an equal recipe can take the run.
#[derive(Clone)]
pub(super) struct Recipe {
    pub(super) stub: Arc<str>,
    pub(super) python: Arc<Interpreter>,
    granted: Granted,
}

/// A grant binds the file and the value that were there when the process started.
#[derive(Clone, PartialEq)]
struct Granted {
    files: Vec<Option<(u64, u64)>>,
    variables: Vec<Option<OsString>>,
}

impl Granted {
    fn now(grants: &Grants) -> Self {
        #[cfg(unix)]
        let identity = |metadata: std::fs::Metadata| {
            use std::os::unix::fs::MetadataExt;
            (metadata.dev(), metadata.ino())
        };
        #[cfg(not(unix))]
        let identity = |_| (0, 0);
        Self {
            files: grants
                .read
                .iter()
                .chain(&grants.write)
                .map(|path| path.metadata().ok().map(identity))
                .collect(),
            variables: grants.env.iter().map(std::env::var_os).collect(),
        }
    }
}

impl PartialEq for Recipe {
    fn eq(&self, other: &Self) -> bool {
        let same_stub = Arc::ptr_eq(&self.stub, &other.stub) || self.stub == other.stub;
        same_stub && Arc::ptr_eq(&self.python, &other.python) && self.granted == other.granted
    }
}

impl Recipe {
    pub(super) fn new(host: &Shared, stub: Arc<str>, python: Arc<Interpreter>) -> Self {
        Self {
            stub,
            python,
            granted: Granted::now(&host.settings.script_grants),
        }
    }

    pub(super) async fn start(&self, host: &Shared, timing: Timing) -> Result<Started, Error> {
        self.furnish(host, boot(host, &self.python, timing).await?)
            .await
    }

    /// Gives an interpreter from [`boot`] its stub. It imports that, and waits for its script.
    pub(super) async fn furnish(
        &self,
        host: &Shared,
        mut booted: Started,
    ) -> Result<Started, Error> {
        let (python, folder) = (&self.python, &booted.folder);
        let bytecode = python
            .bytecode("protoagent_tools.py", &self.stub, &host.pythons.cache)
            .await?;
        folder.write("protoagent_tools.py", &*self.stub)?;
        folder.write(
            format!("__pycache__/protoagent_tools.{}.pyc", python.cache_tag),
            bytecode,
        )?;
        EXPLAINERS
            .iter()
            .try_for_each(|(name, source)| folder.write(name, source).map(drop))?;
        booted.proceed().await;
        crate::dispatch::validation::warm_up();
        Ok(booted)
    }
}

impl Started {
    /// Tells the launcher that its next file is there.
    async fn proceed(&mut self) {
        if let Some(stdin) = &mut self.group.leader.stdin {
            // If the interpreter has died, its stderr will say why.
            _ = stdin.write_all(b"\n").await;
        }
    }

    pub(super) async fn begin(&mut self, script: &str) -> Result<(), Error> {
        self.folder.write("script.py", script)?;
        self.proceed().await;
        self.group.leader.stdin = None;
        Ok(())
    }
}

/// Starts a confined interpreter. It needs no tools yet, so they can be gathered while it starts.
pub(super) async fn boot(
    host: &Shared,
    python: &Interpreter,
    timing: Timing,
) -> Result<Started, Error> {
    let (launcher, grants) = (
        python
            .bytecode("launcher.py", LAUNCHER, &host.pythons.cache)
            .await?,
        &host.settings.script_grants,
    );
    let folder = TempFolder::new()?;
    let launcher = folder.write("launcher.pyc", launcher)?;
    let scratch = folder.subfolder("scratch")?;

    let mut cage = SandboxPolicy::new(&scratch, grants)?;
    python.admit_to(&mut cage);
    cage.read.push(folder.path().to_owned());
    let mut command = python.command(&scratch, grants);
    command
        .arg(launcher)
        .arg(folder.path())
        .current_dir(&scratch)
        .stdin(Stdio::piped());
    command.args((timing == Timing::Early).then_some("--early"));
    // Where a script can affect the outside, Python's teardown must still flush what it left open.
    let is_confined = crate::Confinement::under(host.settings.sandbox())?
        .not_enforced
        .is_empty();
    if is_confined && grants.write.is_empty() && !grants.network {
        command.arg("--skip-teardown");
    }
    launch(host, command, cage, folder)
}

/// Any program. It keeps the operator's working folder, and may read the files that its command line names.
pub(super) async fn program(host: &Shared, words: &[OsString]) -> Result<Started, Error> {
    let (program, arguments) = words
        .split_first()
        .ok_or_else(|| Error::new("no program was named"))?;
    let missing = || {
        Error::new(format!("there is no program `{}`", program.display()))
            .with_help("give its path, or put it on PATH")
    };
    let mut program = locate(Path::new(program)).ok_or_else(missing)?;
    let folder = TempFolder::new()?;
    let (scratch, grants) = (folder.subfolder("scratch")?, &host.settings.script_grants);
    let mut cage = SandboxPolicy {
        reserves_addresses: true,
        ..SandboxPolicy::new(&scratch, grants)?
    };
    let version = program
        .file_name()
        .and_then(|name| name.to_str()?.strip_prefix("python"));
    if version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.')) {
        let python = host.pythons.get(Some(&program)).await?;
        python.admit_to(&mut cage);
        program.clone_from(&python.executable);
    }
    cage.read.extend(
        arguments
            .iter()
            .map(PathBuf::from)
            .filter(|path| path.is_file())
            .chain([program.clone()]),
    );
    let mut command = bare_command(&program, &scratch, grants);
    command.args(arguments).stdin(Stdio::null());
    launch(host, command, cage, folder)
}

fn launch(
    host: &Shared,
    mut command: Command,
    cage: SandboxPolicy,
    folder: TempFolder,
) -> Result<Started, Error> {
    let (bridge, inherited) = bridge(host.settings.transport)
        .map_err(|cause| Error::new(format!("can't open the bridge: {cause}")))?;
    command
        .env(TOKEN_VARIABLE, bridge.token())
        .env(BRIDGE_VARIABLE, bridge.address());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let program = PathBuf::from(command.as_std().get_program());
    let group = ProcessGroup::spawn(
        command,
        (host.settings.sandbox() != Sandbox::Off).then_some(cage),
        inherited.as_ref(),
    );
    Ok(Started {
        group: group.map_err(|cause| Error::io("can't start", &program, &cause))?,
        bridge,
        folder,
    })
}

fn bridge(transport: Option<Transport>) -> std::io::Result<(Bridge, Option<Inherited>)> {
    match transport {
        #[cfg(unix)]
        None | Some(Transport::Fd) => Bridge::pair().map(|(bridge, theirs)| (bridge, Some(theirs))),
        #[cfg(not(unix))]
        Some(Transport::Fd) => Err(std::io::Error::other("the fd transport needs Unix")),
        _ => Ok((Bridge::tcp()?, None)),
    }
}
