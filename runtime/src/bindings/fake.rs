//! Stand-ins for tools, for tests.

use std::collections::HashMap;
use std::sync::Arc;
use std::{fmt, future};

use serde_json::Value;

use super::calls::{ToolArguments, read_arguments, write_result};
use crate::frame::Reply;
use crate::{Client, Error};

/// Answers a client's calls with closures, with no host and so no policy or validation.
///
/// A call of a tool that it was given no answer for is an error.
#[derive(Clone, Default)]
#[must_use]
pub struct Fake(HashMap<&'static str, Arc<dyn Fn(Value) -> Reply<'static> + Send + Sync>>);

impl Fake {
    /// A fake with no tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers the tool whose arguments `answer` takes, in place of any earlier answer.
    pub fn on<A: ToolArguments<Output: Send>>(
        self,
        answer: impl Fn(A) -> Result<A::Output, Error> + Send + Sync + 'static,
    ) -> Self {
        self.on_async(move |arguments| future::ready(answer(arguments)))
    }

    /// The same, for an answer that has to wait.
    pub fn on_async<A: ToolArguments, F>(
        mut self,
        answer: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<A::Output, Error>> + Send + 'static,
    {
        let untyped = move |arguments| -> Reply<'static> {
            let started = read_arguments(arguments).map(&answer);
            Box::pin(async { write_result(started?.await?) })
        };
        self.0.insert(A::TOOL, Arc::new(untyped));
        self
    }

    /// A client of this fake, to give to a generated `Client::new`.
    pub fn client(self) -> Client {
        Client::in_process(move |tool, arguments| {
            let answer = self.0.get(tool.as_str()).cloned().ok_or_else(|| {
                Error::tool(format!("the fake has no `{tool}`: add it with `Fake::on`"))
            });
            Box::pin(async { answer?(arguments).await })
        })
    }
}

impl fmt::Debug for Fake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}
