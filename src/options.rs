//! What can differ from one run to the next.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use crate::approval::Approver;
use crate::events::Listeners;
use crate::files::{InputContent, InputFile};
use crate::selection::Fence;
use crate::{Decision, Event, Question, Settings, Stream};

/// Options for one run or one direct call.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub(crate) session_id: Option<Arc<str>>,
    pub(crate) fence: Fence,
    pub(crate) context: Option<Arc<dyn Any + Send + Sync>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) max_calls: Option<usize>,
    pub(crate) output_truncate: Option<usize>,
    pub(crate) files: Vec<InputFile>,
    pub(crate) approver: Option<Approver>,
    pub(crate) listeners: Listeners,
    /// Set when a person runs the script as a command.
    pub(crate) command_line: Option<CommandLine>,
    cancel: Option<Shared<BoxFuture<'static, ()>>>,
}

/// What a run has when it is a person's command. No later run can read its output.
#[derive(Clone, Default)]
pub(crate) struct CommandLine {
    /// The name of the script's file, if it has one.
    pub(crate) script_name: Option<String>,
    pub(crate) arguments: Vec<String>,
    /// Gets the output as it comes, in place of the outcome, which then has no value either.
    pub(crate) on_output: Option<Arc<dyn OutputReceiver>>,
}

pub(crate) trait OutputReceiver: Send + Sync {
    fn receive(&self, stream: Stream, bytes: &[u8]);

    /// Completes when it can take more of the stream.
    fn room(&self, stream: Stream) -> BoxFuture<'_, ()>;
}

impl std::fmt::Debug for CommandLine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("CommandLine")
            .finish_non_exhaustive()
    }
}

/// What one run may use.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) timeout: Duration,
    /// For a call of a tool that has no limit of its own.
    pub(crate) call_timeout: Duration,
    pub(crate) max_calls: usize,
    pub(crate) output_truncate: usize,
}

impl RunOptions {
    /// Who the run is for. Audit rows name it, and only runs with the same id can read its kept
    /// output or use a session that a model started in it. By itself it keeps no variables.
    #[must_use]
    pub fn session_id(mut self, id: &str) -> Self {
        self.session_id = Some(id.into());
        self
    }

    /// Narrows the run to these tools, as for a subagent. It takes the same words as `allow`, and never adds a tool.
    #[must_use]
    pub fn fence(mut self, tools: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.fence = Fence::new(tools);
        self
    }

    /// A value that handlers and the policy hook get from [`Call::context`](crate::Call::context).
    #[must_use]
    pub fn context(mut self, value: impl Any + Send + Sync) -> Self {
        self.context = Some(Arc::new(value));
        self
    }

    /// Who is asked about this run's calls, in place of the [host's](crate::Host::set_approver).
    #[must_use]
    pub fn approver<F>(mut self, ask: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Decision> + Send + 'static,
    {
        self.approver = Some(Approver::infallible(ask));
        self
    }

    /// Adds a listener to this run's events, beside the [host's](crate::Host::on_event).
    #[must_use]
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.listeners.add(listener);
        self
    }

    /// Ends the run when `signal` completes. Dropping the run's future ends it too, but gives no outcome.
    #[must_use]
    pub fn cancel_on(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.cancel = Some(signal.boxed().shared());
        self
    }

    /// How long the run may take, in place of the setting. Unless `call_timeout` is set, one call
    /// may then take as long.
    #[must_use]
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// How many calls the run may make, in place of the setting.
    #[must_use]
    pub fn max_calls(mut self, budget: usize) -> Self {
        self.max_calls = Some(budget);
        self
    }

    /// How many characters of each output stream are kept, in place of the setting.
    #[must_use]
    pub fn output_truncate(mut self, characters: usize) -> Self {
        self.output_truncate = Some(characters);
        self
    }

    /// Copies a file into the scratch folder before the script starts, under its own name.
    #[must_use]
    pub fn file(self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let name = PathBuf::from(path.file_name().unwrap_or_default());
        self.with_file(name, InputContent::CopyOf(path))
    }

    /// Writes a file in the scratch folder before the script starts. `name` may have folders.
    #[must_use]
    pub fn file_content(self, name: impl Into<PathBuf>, content: impl AsRef<[u8]>) -> Self {
        self.with_file(name.into(), InputContent::Bytes(content.as_ref().into()))
    }

    pub(crate) fn with_file(mut self, name: PathBuf, content: InputContent) -> Self {
        self.files.push(InputFile { name, content });
        self
    }

    pub(crate) fn on_output(&self) -> Option<&dyn OutputReceiver> {
        self.command_line.as_ref()?.on_output.as_deref()
    }

    /// The same options, for a run that `signal` cancels too.
    pub(crate) fn also_cancelled_by(
        &self,
        signal: impl Future<Output = ()> + Send + 'static,
    ) -> Self {
        let own = self.clone();
        let either = async move { _ = own.unless_cancelled(signal).await };
        self.clone().cancel_on(either)
    }

    /// The limits that apply: these options', or else the settings'.
    pub(crate) fn limits(&self, settings: &Settings) -> Limits {
        let call_timeout = match (settings.call_timeout, self.timeout) {
            (None, Some(timeout)) => timeout.max(settings.call_timeout()),
            _ => settings.call_timeout(),
        };
        Limits {
            timeout: self.timeout.unwrap_or(settings.timeout()),
            call_timeout,
            max_calls: self.max_calls.unwrap_or(settings.max_calls()),
            output_truncate: self.output_truncate.unwrap_or(settings.output_truncate()),
        }
    }

    /// The most that a model may ask for. A time-out that is set here stands as the setting would.
    pub(crate) fn max_timeout(&self, settings: &Settings) -> Duration {
        let most = settings.max_timeout.or(self.timeout).or(settings.timeout);
        let most = most.unwrap_or(Duration::from_secs(600));
        most.max(self.limits(settings).timeout)
    }

    pub(crate) async fn cancelled(&self) {
        match self.cancel.clone() {
            Some(signal) => signal.await,
            None => std::future::pending().await,
        }
    }

    /// The work's result, or `None` if the run was cancelled first.
    pub(crate) async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.cancelled() => None,
            result = work => Some(result),
        }
    }
}
