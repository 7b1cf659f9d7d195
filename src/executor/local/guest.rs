//! A guest in a child process, which serves one run.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;

use super::channel::ControlChannel;
use super::process::{BridgedProcess, Spawner};
use crate::executor::{Ending, Guest, Job, JobHandler};
use crate::guest::{Attachment, BOOT, GuestMessage, HostMessage, SESSION};
use crate::interpreter::Interpreter;
use crate::process::TempFolder;
use crate::registry::Stub;
use crate::sandbox::SandboxPolicy;
use crate::{Error, Grants};

const STUB_MODULE: &str = "protoagent_tools";
const STUB_FILE: &str = "protoagent_tools.py";
/// Longer than any guest takes to write its files, and shorter than any cleaner leaves them alone.
const TIME_TO_WRITE_FILES: Duration = Duration::from_secs(60);

pub(super) struct LocalGuest {
    /// `None` once it has been given its script.
    process: Option<GuestProcess>,
    python: Arc<Interpreter>,
    granted: GrantedNow,
    stub: Option<Arc<Stub>>,
    /// Where it writes the files that it is sent.
    code_folder: PathBuf,
    started: Instant,
}

impl LocalGuest {
    pub(super) async fn start(spawner: &Spawner, python: Arc<Interpreter>) -> Result<Self, Error> {
        let grants = spawner.grants();
        let folder = TempFolder::new()?;
        let scratch = folder.subfolder("scratch")?;
        let code_folder = folder.subfolder("code")?;
        let mut policy = SandboxPolicy::new(&scratch, grants)?;
        python.allow_in(&mut policy);
        policy.write.push(code_folder.clone());

        let opened = ControlChannel::open().await;
        let (channel, stdin) = opened
            .map_err(|cause| Error::new(format!("can't open the control channel: {cause}")))?;
        let mut command = python.command(&scratch, grants);
        command
            .args(["-c", BOOT])
            .arg(&code_folder)
            .arg(SESSION.module);
        command.current_dir(&scratch).stdin(stdin);
        let granted = GrantedNow::of(grants);
        let process = spawner.spawn(command, policy, folder)?;

        channel.send(python.boot_message(&SESSION).await?);
        Ok(Self {
            process: Some(GuestProcess { process, channel }),
            python,
            granted,
            stub: None,
            code_folder,
            started: Instant::now(),
        })
    }

    /// Whether, after waiting, it is still as good as one that is started now.
    pub(super) fn is_usable(&mut self, spawner: &Spawner, python: &Arc<Interpreter>) -> bool {
        self.process
            .as_mut()
            .is_some_and(|guest| guest.process.is_running())
            && Arc::ptr_eq(&self.python, python)
            && self.granted == GrantedNow::of(spawner.grants())
            && self.has_its_files()
    }

    /// A cleaner of temporary files may have been by while it waited.
    fn has_its_files(&self) -> bool {
        if self.started.elapsed() < TIME_TO_WRITE_FILES {
            self.code_folder.exists()
        } else {
            self.code_folder.join(STUB_FILE).exists()
        }
    }

    /// Kills it, and waits until it has gone.
    pub(super) async fn end(self) {
        if let Some(guest) = self.process {
            guest.process.end().await;
        }
    }
}

impl Guest for LocalGuest {
    fn load(&mut self, stub: Arc<Stub>) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            let guest = self.process.as_ref().ok_or_else(already_used)?;
            if self.stub.as_ref() == Some(&stub) {
                return Ok(());
            }
            let bytecode = self.python.bytecode(STUB_FILE, &stub.source).await?;
            let files = [
                Attachment::new(STUB_FILE, stub.source.as_bytes()),
                Attachment::new(self.python.bytecode_path(STUB_MODULE), &bytecode),
                Attachment::new(format!("{STUB_MODULE}.json"), stub.signatures.as_bytes()),
            ];
            guest.channel.send(HostMessage::Load.encode(&files));
            self.stub = Some(stub);
            Ok(())
        })
    }

    fn run(&mut self, script: &str) -> Result<Box<dyn Job + '_>, Error> {
        let guest = self.process.take().ok_or_else(already_used)?;
        let message = HostMessage::Run {
            token: guest.token(),
        };
        let script = Attachment::new("script.py", script.as_bytes());
        guest.channel.send(message.encode(&[script]));
        Ok(Box::new(guest))
    }
}

fn already_used() -> Error {
    Error::new("this interpreter has served its one run")
}

/// Once it has been sent its script, it is the job.
struct GuestProcess {
    process: BridgedProcess,
    channel: ControlChannel,
}

impl Job for GuestProcess {
    fn token(&self) -> &str {
        self.process.token()
    }

    fn finish<'a>(self: Box<Self>, handler: &'a dyn JobHandler) -> BoxFuture<'a, Ending>
    where
        Self: 'a,
    {
        let Self {
            process,
            mut channel,
        } = *self;
        let done = async move {
            if let Some(GuestMessage::Done { status }) = channel.receive().await {
                return i32::from(status);
            }
            // The exit of the process is then the end, so the guest must not be left to wait for us.
            drop(channel);
            std::future::pending().await
        };
        Box::pin(process.serve(handler, done))
    }
}

/// The files and values that grants stand for at one moment. A process keeps those of its start.
#[derive(PartialEq)]
struct GrantedNow {
    /// The device and inode of each path.
    files: Vec<Option<(u64, u64)>>,
    variables: Vec<Option<OsString>>,
}

impl GrantedNow {
    fn of(grants: &Grants) -> Self {
        let paths = grants.read.iter().chain(&grants.write);
        Self {
            files: paths.map(|path| identity(path)).collect(),
            variables: grants.env.iter().map(std::env::var_os).collect(),
        }
    }
}

#[cfg(unix)]
fn identity(path: &std::path::Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;

    let metadata = path.metadata().ok()?;
    Some((metadata.dev(), metadata.ino()))
}

/// Nothing binds a grant to a file here.
#[cfg(not(unix))]
fn identity(_path: &std::path::Path) -> Option<(u64, u64)> {
    None
}
