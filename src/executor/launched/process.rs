//! The launcher's own process, on this machine.

use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::guest::RELAY_COMMAND;
use crate::process::{Capture, PIPE_LIMIT, ProcessGroup, describe_exit, locate};
use crate::text::printable;
use crate::{Error, Launcher, Settings, lock};

/// How much is quoted of what a launcher printed.
pub(super) const QUOTED_CHARS: usize = 2000;
/// How long a launcher whose output has ended gets to exit and to say why.
const TIME_TO_EXIT: Duration = Duration::from_secs(2);
const TIME_TO_TERMINATE: Duration = Duration::from_secs(3);

/// Dropping it kills the launcher, with what that started on this machine.
pub(super) struct LauncherProcess {
    group: ProcessGroup,
    name: String,
    stderr: Arc<Mutex<Capture>>,
    stderr_reader: Option<AbortOnDropHandle<()>>,
}

impl LauncherProcess {
    /// It gets the host's environment, in which such programs find their keys and sockets.
    pub(super) fn start(
        launcher: &Launcher,
        settings: &Settings,
    ) -> Result<(Self, ChildStdin, ChildStdout), Error> {
        let name = launcher.program().display().to_string();
        let program = locate(launcher.program()).ok_or_else(|| {
            Error::new(format!(
                "the launcher can't start: there is no program `{name}`"
            ))
            .with_help(
                "the first word of `launcher` must be an executable file, or one on PATH. \
                 Nothing in it is expanded, and each item of a list is one word",
            )
        })?;
        let python = settings.scripts_python();
        let python = python.map_or("python3".into(), Path::to_string_lossy);
        let mut command = Command::new(&program);
        command
            .args(launcher.arguments_for(&[&python, "-I", "-c", RELAY_COMMAND]))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut group = ProcessGroup::spawn(command, None, None)
            .map_err(|cause| Error::io("can't start the launcher", &program, &cause))?;

        let leader = &mut group.leader;
        let pipes = (leader.stdin.take(), leader.stdout.take());
        let ((Some(stdin), Some(stdout)), Some(pipe)) = (pipes, leader.stderr.take()) else {
            return Err(Error::new("the launcher's pipes are missing"));
        };
        let stderr = Arc::new(Mutex::new(Capture::new(QUOTED_CHARS)));
        let reading = tokio::spawn(keep(pipe, Arc::clone(&stderr), settings.logs_servers));
        let process = Self {
            group,
            name,
            stderr,
            stderr_reader: Some(AbortOnDropHandle::new(reading)),
        };
        Ok((process, stdin, stdout))
    }

    pub(super) async fn exit(&mut self) {
        _ = self.group.wait().await;
    }

    /// Waits for it to exit. After `grace` it is asked to, and gets a little longer.
    pub(super) async fn stop_after(&mut self, grace: Duration) {
        if timeout(grace, self.exit()).await.is_err() {
            self.group.terminate();
            _ = timeout(TIME_TO_TERMINATE, self.exit()).await;
        }
    }

    /// How it exited, in words that follow its name, once its output has ended.
    pub(super) async fn how_it_ended(&mut self) -> String {
        let Ok(Ok(status)) = timeout(TIME_TO_EXIT, self.group.wait()).await else {
            return "closed its output".to_owned();
        };
        if let Some(reader) = self.stderr_reader.take() {
            _ = timeout(PIPE_LIMIT, reader).await;
        }
        describe_exit(status)
    }

    /// Says that the launcher `did` something, and quotes its stderr.
    pub(super) fn report(&self, did: &str) -> String {
        let stderr = quoted("Its stderr", &mut lock(&self.stderr));
        format!("the launcher `{}` {did}{stderr}", self.name)
    }
}

/// A sentence that follows another and quotes what was printed, unless nothing was.
pub(super) fn quoted(what: &str, printed: &mut Capture) -> String {
    let text = printed.text().text;
    let lines: Vec<_> = text.trim().lines().map(printable).collect();
    if lines.is_empty() {
        return String::new();
    }
    format!("\n{what}:\n  {}", lines.join("\n  "))
}

async fn keep(mut pipe: ChildStderr, kept: Arc<Mutex<Capture>>, is_logged: bool) {
    let mut chunk = [0; 4096];
    while let Ok(count @ 1..) = pipe.read(&mut chunk).await {
        lock(&kept).push(&chunk[..count]);
        if is_logged {
            for line in String::from_utf8_lossy(&chunk[..count]).lines() {
                crate::stderr::log(format!("[launcher] {}\n", printable(line)));
            }
        }
    }
}
