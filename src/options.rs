//! What can differ from one run to the next.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use crate::Settings;
use crate::selection::Fence;

/// Options for one run or one direct call.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub(crate) session_id: Option<Arc<str>>,
    pub(crate) fence: Fence,
    pub(crate) context: Option<Arc<dyn Any + Send + Sync>>,
    timeout: Option<Duration>,
    max_calls: Option<usize>,
    output_truncate: Option<usize>,
    cancel: Option<Shared<BoxFuture<'static, ()>>>,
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
    /// The session that audit rows name.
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
