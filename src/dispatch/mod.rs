//! The one way to a tool, for scripts and direct calls alike.

mod effort;
mod limits;
pub(crate) mod validation;
pub(crate) mod wording;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use protoagent_generator::internal::{self as generator, NEVER_BRIDGED, closest};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

pub(crate) use limits::RateLimiter;

use crate::host::Shared;
use crate::observe::Journal;
use crate::sources::Backend;
use crate::toolbox::{Entry, Refusal, Toolbox};
use crate::{Call, Error, ErrorKind, Output, RunOptions, ToolError, Via, lock};

pub(crate) type Hook = Arc<dyn Fn(Call) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

const DEFAULT_CALL_TIMEOUT: Duration = Duration::from_secs(60);
const USER_ARGUMENTS_LIMIT: usize = 64 << 10;

/// What the calls of one run share. A direct call has one of its own.
pub(crate) struct Dispatcher<'a> {
    host: &'a Shared,
    toolbox: &'a Toolbox,
    options: &'a RunOptions,
    pub(crate) journal: Journal<'a>,
    calls_made: AtomicUsize,
}

impl<'a> Dispatcher<'a> {
    pub(crate) fn new(
        host: &'a Shared,
        toolbox: &'a Toolbox,
        options: &'a RunOptions,
        via: Via,
    ) -> Result<Self, Error> {
        toolbox.strays_in(&options.fence).for_each(|word| {
            host.warn_once(Some(format!(
                "a run's fence names `{word}`, which matches no tool of this host"
            )));
        });
        let session_id = options
            .session_id
            .clone()
            .unwrap_or_else(|| Arc::clone(&host.session_id));
        Ok(Self {
            host,
            toolbox,
            options,
            journal: Journal::open(host, session_id, via)?,
            calls_made: AtomicUsize::new(0),
        })
    }

    /// Decides on a call, makes it and records it. Dropping the future records it as cut off.
    pub(crate) async fn dispatch(
        &self,
        name: String,
        arguments: Result<Value, String>,
    ) -> Result<Output, ToolError> {
        let found = self.toolbox.get(&name);
        let attempt = self.journal.begin(
            &name,
            arguments.as_ref().ok(),
            found.map(|(_, entry)| entry),
        );
        let span = tracing::info_span!(
            "tool_call",
            tool = attempt.tool(),
            run_id = &*self.journal.run_id
        );
        let outcome = async {
            let (tool, entry) = found.ok_or_else(|| self.unknown(attempt.tool()))?;
            let call = self.admit(tool, entry, arguments).await?;
            attempt.admit();
            self.invoke(tool, entry, call).await
        };
        let outcome = outcome.instrument(span).await;
        attempt.end(outcome.as_ref());
        outcome
    }

    async fn admit(
        &self,
        tool: &generator::Tool,
        entry: &Entry,
        arguments: Result<Value, String>,
    ) -> Result<Call, ToolError> {
        let (name, via) = (&tool.definition().name, self.journal.via);
        if let Some(refusal) = entry.refusal(tool.definition(), via, &self.options.fence) {
            return Err(blocked(format!("`{name}` is {}", refusal.reason())));
        }

        let invalid = |cause| ToolError::new(ErrorKind::Arguments, format!("{name}: {cause}"));
        let arguments = arguments.map_err(invalid)?;
        if matches!(entry.backend, Backend::User(_))
            && arguments.to_string().len() > USER_ARGUMENTS_LIMIT
        {
            return Err(invalid(
                "the arguments are over a user tool's limit of 64 KiB".to_owned(),
            ));
        }
        entry
            .validators
            .check_arguments(tool, &arguments, &self.toolbox.catalog)?;

        let budget = self.host.settings.max_calls();
        if via == Via::Ptc && self.calls_made.fetch_add(1, Ordering::Relaxed) >= budget {
            return Err(blocked(format!(
                "this run has used its budget of {budget} calls"
            )));
        }
        let (run_id, session_id) = (
            Arc::clone(&self.journal.run_id),
            Arc::clone(&self.journal.session_id),
        );
        let call = Call {
            tool: name.clone(),
            arguments,
            via,
            run_id,
            session_id,
            context: self.options.context.clone(),
        };
        let hook = lock(&self.host.hook).clone();
        if let Some(hook) = hook {
            let verdict = AssertUnwindSafe(async { hook(call.clone()).await })
                .catch_unwind()
                .await;
            verdict
                .unwrap_or_else(|_| Err("the policy hook panicked".to_owned()))
                .map_err(blocked)?;
        }
        // Last, so that only calls that go ahead use up the window.
        self.host.limiter.admit(name, via).map_err(blocked)?;
        Ok(call)
    }

    async fn invoke(
        &self,
        tool: &generator::Tool,
        entry: &Entry,
        call: Call,
    ) -> Result<Output, ToolError> {
        let name = &tool.definition().name;
        let limit = match (&entry.backend, self.host.settings.call_timeout) {
            (Backend::User(user_tool), set) => {
                set.map_or(user_tool.timeout, |set| set.min(user_tool.timeout))
            }
            (_, set) => set.unwrap_or(DEFAULT_CALL_TIMEOUT),
        };
        let running = async {
            match &entry.backend {
                Backend::Builtin(handler) => handler(call)
                    .await
                    .map_err(|error| ToolError::new(error.kind(), format!("{name}: {error}"))),
                // On a task of its own, so that a handler that panics or blocks takes only its own call with it.
                Backend::Host { handler, .. } => {
                    let handler = Arc::clone(handler);
                    let task = AbortOnDropHandle::new(tokio::spawn(
                        async move { handler(call).await }.in_current_span(),
                    ));
                    task.await.unwrap_or_else(|_| {
                        Err(ToolError::tool(format!("{name}: the tool panicked")))
                    })
                }
                Backend::Mcp(server) => Box::pin(server.call(tool, call.arguments)).await,
                Backend::User(user_tool) => {
                    let result = Box::pin(user_tool.call(&call.arguments, self.host)).await;
                    let result =
                        result.map_err(|cause| ToolError::tool(format!("{name} {cause}")))?;
                    entry
                        .validators
                        .check_result(tool, &result)
                        .map(|()| result.into())
                }
                Backend::DefinitionOnly => Err(blocked(format!(
                    "`{name}` is {}",
                    Refusal::DefinitionOnly.reason()
                ))),
            }
        };
        let timed_out = |_| {
            ToolError::new(
                ErrorKind::Timeout,
                format!("{name} timed out after {limit:?}; it may have done part of its work"),
            )
        };
        let output = tokio::time::timeout(limit, running)
            .await
            .map_err(timed_out)??;
        if let Some(shapes) = &self.host.shapes {
            shapes.observe(tool, &output.result);
        }
        Ok(output)
    }

    /// Suggests only what the caller could call.
    fn unknown(&self, name: &str) -> ToolError {
        if NEVER_BRIDGED.contains(&name) && self.journal.via == Via::Ptc {
            return blocked(format!("`{name}` is {}", Refusal::NeverBridged.reason()));
        }
        let callable = self
            .toolbox
            .all()
            .map(|(tool, entry)| (tool.definition(), entry));
        let callable: Vec<_> = callable
            .filter(|(tool, entry)| {
                entry
                    .refusal(tool, self.journal.via, &self.options.fence)
                    .is_none()
            })
            .map(|(tool, _)| tool)
            .collect();
        let unprefixed = callable
            .iter()
            .find(|tool| tool.source_name == name)
            .map(|tool| tool.name.as_str());
        let near =
            unprefixed.or_else(|| closest(name, callable.iter().map(|tool| tool.name.as_str())));
        blocked(format!(
            "`{name}` is not an available tool{}",
            near.map(|near| format!(". Did you mean `{near}`?"))
                .unwrap_or_default()
        ))
    }
}

fn blocked(reason: String) -> ToolError {
    ToolError::new(ErrorKind::Blocked, format!("Blocked by policy: {reason}"))
}
