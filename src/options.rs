//! What can differ from one run to the next.

use std::any::Any;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use crate::selection::Fence;

/// Options for one run or one direct call.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub(crate) session_id: Option<Arc<str>>,
    pub(crate) fence: Fence,
    pub(crate) context: Option<Arc<dyn Any + Send + Sync>>,
    cancel: Option<Shared<BoxFuture<'static, ()>>>,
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
