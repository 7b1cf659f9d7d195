//! Starts launchers, and processes on their far sides, under a host's settings.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use super::frames::{Given, Request};
use super::link::Link;
use crate::interpreter::PythonSummary;
use crate::secrets::Secrets;
use crate::{Error, HostErrorKind, Launcher, Settings, lock};

/// A deadline must be a time that the clock can show.
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

/// Clones share what they learn, and their clean-up.
#[derive(Clone)]
pub(super) struct Starter {
    pub(super) settings: Arc<Settings>,
    launcher: Launcher,
    /// What is masked in all that a launcher prints.
    secrets: Arc<Secrets>,
    latest_python: Arc<Mutex<Option<PythonSummary>>>,
    /// Waiting for launchers to exit, which no outcome needs to wait for.
    cleanup_tasks: TaskTracker,
}

impl Starter {
    pub(super) fn new(launcher: Launcher, settings: Arc<Settings>, mut secrets: Secrets) -> Self {
        secrets.consider_arguments(&launcher.arguments_for(&[]));
        // A launcher inherits these, and `sh -x` or `ssh -v` may print them.
        for (name, value) in std::env::vars_os() {
            secrets.consider(&name.to_string_lossy(), &value.to_string_lossy());
        }
        Self {
            secrets: Arc::new(secrets),
            settings,
            launcher,
            latest_python: Arc::default(),
            cleanup_tasks: TaskTracker::new(),
        }
    }

    pub(super) fn latest_python(&self) -> Option<PythonSummary> {
        lock(&self.latest_python).clone()
    }

    pub(super) async fn open_link(&self) -> Result<(Link, PythonSummary), Error> {
        let (link, python) = Link::open(
            &self.launcher,
            &self.settings,
            &self.secrets,
            &self.cleanup_tasks,
        )
        .await?;
        *lock(&self.latest_python) = Some(python.clone());
        Ok((link, python))
    }

    /// Has the relay start a process, which an error calls `name`.
    pub(super) async fn start_process(
        &self,
        link: &mut Link,
        request: &Request<'_>,
        name: &str,
    ) -> Result<(), Error> {
        let id = link.request(request);
        let deadline = Instant::now() + self.settings.launcher_timeout().min(A_YEAR);
        let answer = link.answer_by(id, deadline).await?;
        // Any word of an exit so far was of the process before.
        link.process_has_exited = false;
        answer.map_err(|cause| {
            let message = format!("can't start {name} on the launcher's far side: {cause}");
            Error::new(message)
                .with_help("programs and granted paths must be there, as in its image or a mount")
        })
    }

    /// What `script_grants` stands for now.
    pub(super) fn given(&self) -> Result<Given, Error> {
        let grants = &self.settings.script_grants;
        let paths = |paths: &[PathBuf]| -> Result<Vec<String>, Error> {
            let text_of = |path: &PathBuf| as_text(path.as_os_str(), "a granted path");
            paths.iter().map(text_of).collect()
        };
        let variables = grants.variables().map(|(name, value)| {
            let value = as_text(&value, &format!("the variable `{name}`"))?;
            Ok((name.clone(), value))
        });
        Ok(Given {
            read: paths(&grants.read)?,
            write: paths(&grants.write)?,
            variables: variables.collect::<Result<_, Error>>()?,
            inherited: grants.env.clone(),
        })
    }

    pub(super) async fn finish_cleanup(&self) {
        self.cleanup_tasks.close();
        self.cleanup_tasks.wait().await;
    }
}

/// Only text goes to the far side as a name, a word or a value.
pub(super) fn as_text(given: &OsStr, what: &str) -> Result<String, Error> {
    let text = given.to_str().map(str::to_owned);
    text.ok_or_else(|| {
        Error::new(format!(
            "{what} isn't UTF-8, so it can't go through a launcher"
        ))
        .with_kind(HostErrorKind::Input)
    })
}
