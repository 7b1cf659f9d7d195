//! The process behind an MCP server on stdio.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::lock;
use crate::process::{ProcessGroup, describe_exit};

/// Set for every server that we start, so that a `serve` among them knows not to go round again.
pub(crate) const NESTING_MARK: &str = "PROTOAGENT_TOOLS_UPSTREAM";

const STDERR_TAIL_BYTES: usize = 16 << 10;
const STDERR_TAIL_LINES: usize = 15;
const GRACE: Duration = Duration::from_millis(500);

type Ending = Result<ExitStatus, ErrorKind>;

pub(super) struct ServerProcess {
    ending: watch::Receiver<Option<Ending>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    terminate: CancellationToken,
    /// Owns the process group.
    _watcher: AbortOnDropHandle<()>,
}

impl ServerProcess {
    pub(super) fn start(
        program: &str,
        args: &[String],
        env: &BTreeMap<String, String>,
        cwd: Option<&Path>,
    ) -> Result<(Self, ChildStdout, ChildStdin), String> {
        let mut command = Command::new(program);
        command
            .args(args)
            .env_clear()
            .envs(env)
            .env(NESTING_MARK, "1");
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(cwd) = cwd {
            cwd.metadata()
                .map_err(|cause| format!("can't start it in {}: {cause}", cwd.display()))?;
            command.current_dir(cwd);
        }
        let mut group = ProcessGroup::spawn(command, None, None).map_err(|cause| {
            format!(
                "can't run `{program}`: {cause}. Install it, or give its full path as `command`"
            )
        })?;
        let leader = &mut group.leader;
        let (Some(stdin), Some(stdout), Some(errors)) = (
            leader.stdin.take(),
            leader.stdout.take(),
            leader.stderr.take(),
        ) else {
            return Err("its pipes are missing".to_owned());
        };

        let (stderr, terminate) = (Arc::default(), CancellationToken::new());
        let (report, ending) = watch::channel(None);
        let watcher = tokio::spawn(watch_over(
            group,
            errors,
            Arc::clone(&stderr),
            terminate.clone(),
            report,
        ));
        let process = Self {
            ending,
            stderr,
            terminate,
            _watcher: AbortOnDropHandle::new(watcher),
        };
        Ok((process, stdout, stdin))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ending.borrow().is_some()
    }

    pub(super) async fn ended(&self) {
        _ = self.ending.clone().wait_for(Option::is_some).await;
    }

    /// How it ended (or else `cause`), and its last words.
    pub(super) async fn post_mortem(&self, cause: &str) -> String {
        _ = timeout(GRACE, self.ended()).await;
        let ending = *self.ending.borrow();
        self.with_last_words(match ending {
            // A clean exit may only be its answer to our closing its stdin.
            Some(Ok(status)) if status.success() => {
                format!("{cause}; it {}", describe_exit(status))
            }
            Some(Ok(status)) => format!("it {}", describe_exit(status)),
            Some(Err(_)) | None => cause.to_owned(),
        })
    }

    pub(super) fn with_last_words(&self, ending: String) -> String {
        let stderr = String::from_utf8_lossy(&lock(&self.stderr)).into_owned();
        // A full tail starts in mid-word, and half a secret wouldn't be masked.
        let is_cut = stderr.len() >= STDERR_TAIL_BYTES;
        let stderr = stderr
            .split_once(char::is_whitespace)
            .filter(|_| is_cut)
            .map_or(&*stderr, |(_, rest)| rest);
        let mut lines: Vec<&str> = stderr
            .trim_end()
            .lines()
            .rev()
            .take(STDERR_TAIL_LINES)
            .collect();
        lines.reverse();
        if lines.is_empty() {
            ending
        } else {
            format!("{ending}. The end of its stderr:\n{}", lines.join("\n"))
        }
    }

    /// Lets it notice that its stdin has closed, then asks it to stop. Dropping this kills what is left.
    pub(super) async fn stop(&self) {
        if timeout(GRACE, self.ended()).await.is_err() {
            self.terminate.cancel();
            _ = timeout(GRACE, self.ended()).await;
        }
    }
}

async fn watch_over(
    mut group: ProcessGroup,
    mut errors: ChildStderr,
    tail: Arc<Mutex<Vec<u8>>>,
    terminate: CancellationToken,
    report: watch::Sender<Option<Ending>>,
) {
    let mut drain = AbortOnDropHandle::new(tokio::spawn(async move {
        let mut chunk = [0; 4096];
        while let Ok(count @ 1..) = errors.read(&mut chunk).await {
            let mut tail = lock(&tail);
            tail.extend(&chunk[..count]);
            let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
            tail.drain(..excess);
        }
    }));
    let status = match terminate.run_until_cancelled(group.wait()).await {
        Some(status) => status,
        None => {
            group.terminate();
            group.wait().await
        }
    };
    // Also gives a last reply, written just before the exit, time to be read.
    _ = timeout(Duration::from_millis(100), &mut drain).await;
    tokio::time::sleep(Duration::from_millis(2)).await;
    _ = report.send(Some(status.map_err(|error| error.kind())));
}
