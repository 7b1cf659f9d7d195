//! Decides on each call of one run, makes it and records it.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::FutureExt;
use protoagent_generator::internal::{NEVER_BRIDGED, closest};
use serde_json::Value;
use tracing::Instrument;

use super::Dispatcher;
use super::caller_names::CallerNames;
use crate::audit::{Attempt, Journal};
use crate::notices::Notices;
use crate::options::Limits;
use crate::registry::{Refusal, ToolEntry, Toolbox};
use crate::secrets::Secrets;
use crate::sources::Backend;
use crate::validate::Spelling;
use crate::{Call, ErrorKind, Output, RunOptions, ToolError, Via, lock};

/// What the calls of one run share. A direct call has one of its own.
pub(crate) struct CallScope<'a> {
    dispatcher: &'a Dispatcher,
    toolbox: &'a Toolbox,
    options: &'a RunOptions,
    pub(crate) limits: Limits,
    pub(crate) journal: Journal<'a>,
    /// Those of every source, since any tool may come upon another's.
    secrets: Secrets,
    notices: Notices,
    calls_made: AtomicUsize,
}

impl<'a> CallScope<'a> {
    pub(super) fn new(
        dispatcher: &'a Dispatcher,
        toolbox: &'a Toolbox,
        options: &'a RunOptions,
        mut journal: Journal<'a>,
    ) -> Self {
        let settings = &dispatcher.settings;
        let mut secrets = dispatcher.audit.secrets.clone();
        for grants in settings.grants.values() {
            secrets.consider_grants(grants);
        }
        for grants in settings.all_grants() {
            journal.add_granted_secrets(grants);
        }
        Self {
            dispatcher,
            toolbox,
            options,
            limits: options.limits(settings),
            journal,
            secrets,
            notices: Notices::default(),
            calls_made: AtomicUsize::new(0),
        }
    }

    /// Decides on a call, makes it and records it. Dropping the future records it as cut off.
    ///
    /// `arguments` is an error if they couldn't be read.
    pub(crate) async fn dispatch(
        &self,
        name: String,
        arguments: Result<Value, String>,
    ) -> Result<Output, ToolError> {
        let entry = self.toolbox.get(&name);
        let mut attempt = match entry {
            Some(entry) => self
                .journal
                .begin(name, arguments.as_ref().ok(), entry.hash()),
            None => self.journal.begin_unknown(&name, arguments.as_ref().ok()),
        };
        let run_id = &*self.journal.run_id;
        let span = tracing::info_span!("tool_call", tool = attempt.tool(), run_id);
        let calling = async {
            let entry = entry.ok_or_else(|| self.unknown_tool(attempt.tool()))?;
            let (backend, call) = self.admit(entry, arguments).await?;
            self.invoke(entry, backend, call, &mut attempt).await
        };
        let outcome = calling.instrument(span).await;
        attempt.end(outcome.as_ref());
        outcome
    }

    /// Adds a sentence for the model to read after the run.
    pub(crate) fn add_notice(&self, notice: String) {
        self.notices.add(notice);
    }

    pub(crate) fn take_notices(&self, script: &str) -> Vec<String> {
        let notices = self.notices.take(script).into_iter();
        notices.map(|notice| self.secrets.hide(notice)).collect()
    }

    pub(crate) async fn save_shapes(&self) {
        if let Err(error) = self.dispatcher.save_shapes().await {
            self.journal.warn(error.to_string());
        }
    }

    /// Every check of docs/security.md, in its order.
    async fn admit<'t>(
        &self,
        entry: &'t ToolEntry,
        arguments: Result<Value, String>,
    ) -> Result<(&'t dyn Backend, Call), ToolError> {
        let name = self.names(entry).tool();
        let via = self.journal.via;
        let backend = entry
            .backend_for(via, &self.options.fence)
            .map_err(|refusal| refused(name, refusal))?;

        let invalid = |cause: String| {
            let cause = self.names(entry).in_problem(&cause);
            ToolError::new(ErrorKind::Arguments, format!("{name}: {cause}"))
        };
        let arguments = arguments.map_err(invalid)?;
        backend.check_size(&arguments).map_err(invalid)?;
        let checked = self.check_arguments(entry, &arguments);
        for warning in entry.validators().take_warnings() {
            self.journal.warn(warning);
        }
        checked?;
        if !entry.is_read_only() {
            self.secrets.refuse_masks(&arguments).map_err(invalid)?;
        }

        let budget = self.limits.max_calls;
        if via == Via::Ptc && self.calls_made.fetch_add(1, Ordering::Relaxed) >= budget {
            return Err(blocked(format!(
                "this run has used its budget of {budget} calls"
            )));
        }
        let call = Call {
            tool: entry.name().to_owned(),
            arguments,
            via,
            run_id: Arc::clone(&self.journal.run_id),
            session_id: Arc::clone(&self.journal.session_id),
            context: self.options.context.clone(),
            name_for_caller: name.to_owned(),
            notices: self.notices.clone(),
            rejection: Arc::default(),
        };
        self.ask_hook(&call).await.map_err(blocked)?;
        // Last, so that only calls that go ahead use up the window.
        let admitted = self.dispatcher.rate_limiter.admit(entry.name(), via);
        admitted.map_err(|reason| blocked(reason.replacen(entry.name(), name, 1)))?;
        Ok((backend, call))
    }

    fn names<'t>(&self, entry: &'t ToolEntry) -> CallerNames<'t> {
        let via = self.journal.via;
        CallerNames { entry, via }
    }

    fn check_arguments(&self, entry: &ToolEntry, arguments: &Value) -> Result<(), ToolError> {
        if self.journal.via == Via::Direct || entry.skips_validation() {
            return entry.check_arguments(arguments);
        }
        let python = self.toolbox.python();
        let spelling = Spelling::of_script(entry.tool(), python);
        let validators = entry.validators();
        validators.check_arguments_spelt(spelling, entry.tool(), arguments, python)
    }

    async fn ask_hook(&self, call: &Call) -> Result<(), String> {
        let Some(hook) = lock(&self.dispatcher.hook).clone() else {
            return Ok(());
        };
        // A direct call has no run whose end would cut the hook off. It gets no less time than a script's.
        let limit = self.limits.timeout.max(self.limits.call_timeout);
        let asking = AssertUnwindSafe(async { hook(call.clone()).await }).catch_unwind();
        match tokio::time::timeout(limit, asking).await {
            Ok(Ok(verdict)) => verdict,
            Ok(Err(_panic)) => Err("the policy hook panicked".to_owned()),
            Err(_) => Err(format!("the policy hook didn't answer within {limit:?}")),
        }
    }

    async fn invoke(
        &self,
        entry: &ToolEntry,
        backend: &dyn Backend,
        call: Call,
        attempt: &mut Attempt<'_>,
    ) -> Result<Output, ToolError> {
        let settings = &self.dispatcher.settings;
        let limit = match (backend.time_limit(), settings.call_timeout) {
            (Some(own), Some(set)) => own.min(set),
            (Some(own), None) => own,
            (None, _) => self.limits.call_timeout,
        };
        // A call that waits for its turn hasn't begun, and its time isn't running.
        let _permit = match backend.permits() {
            Some(permits) => permits.acquire().await.ok(),
            None => None,
        };
        let name = self.names(entry).tool();
        attempt.admit(name);
        let learning = self.dispatcher.shapes.as_ref();
        let learning = learning.map(|shapes| (shapes, call.arguments.clone()));
        let rejection = Arc::clone(&call.rejection);

        let Ok(outcome) = tokio::time::timeout(limit, backend.call(entry.tool(), call)).await
        else {
            let message =
                format!("{name} timed out after {limit:?}; it may have done part of its work");
            return Err(ToolError::new(ErrorKind::Timeout, message));
        };
        if let Some(error) = rejection.get() {
            attempt.withdraw();
            let error = self.names(entry).in_rejection(error);
            return self.secrets.hide_in_outcome(Err(error));
        }
        // Only a user tool's failure is always our sentence. Another's may just start with its name.
        let after_name = if entry.is_user_tool() { " " } else { ": " };
        let outcome = outcome.map_err(|error| self.names(entry).in_error(error, after_name));
        let checked = outcome.and_then(|output| {
            if backend.needs_result_checked() {
                let checked = entry.check_result(&output.result);
                checked.map_err(|error| self.names(entry).in_error(error, " "))?;
            }
            Ok(output)
        });
        let output = self.secrets.hide_in_outcome(checked)?;
        if let Some((shapes, arguments)) = learning {
            shapes.observe(entry.tool(), &arguments, &output);
        }
        Ok(output)
    }

    /// The error for a name that is no tool's. It suggests only what the caller could call.
    fn unknown_tool(&self, name: &str) -> ToolError {
        let via = self.journal.via;
        if via == Via::Ptc && NEVER_BRIDGED.contains(&name) {
            return refused(name, Refusal::NeverBridged);
        }
        if let Some(cause) = self.toolbox.why_missing(name, &self.options.fence) {
            return ToolError::tool(self.secrets.hide(cause));
        }
        let callable = || {
            let entries = self.toolbox.entries().iter();
            entries.filter(|entry| entry.refusal(via, &self.options.fence).is_none())
        };
        let near = match callable().find(|entry| entry.definition().source_name == name) {
            Some(unprefixed) => Some(unprefixed),
            None => closest(name, callable().map(ToolEntry::name))
                .and_then(|near| self.toolbox.get(near)),
        };
        // A program that sent a function's name has no stub to turn it into the tool's.
        let near = near.map(|entry| match self.names(entry).tool() {
            spelt if spelt == name => entry.name(),
            spelt => spelt,
        });
        blocked(match near {
            Some(near) => format!("`{name}` is not an available tool. Did you mean `{near}`?"),
            None => format!("`{name}` is not an available tool"),
        })
    }
}

fn refused(name: &str, refusal: Refusal) -> ToolError {
    let reason = format!("`{name}` is {}", refusal.reason());
    match refusal {
        // No policy refuses it, but callers already know it by this kind.
        Refusal::DefinitionOnly => ToolError::new(ErrorKind::Blocked, reason),
        _ => blocked(reason),
    }
}

fn blocked(reason: String) -> ToolError {
    ToolError::new(ErrorKind::Blocked, format!("Blocked by policy: {reason}"))
}
