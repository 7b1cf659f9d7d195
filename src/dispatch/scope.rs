//! Decides on each call of one run, makes it and records it.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::FutureExt;
use protoagent_generator::internal::{NEVER_BRIDGED, closest};
use serde_json::Value;
use tracing::Instrument;

use super::caller_names::CallerNames;
use super::checks::{Checked, Checks, Finished};
use super::{Answer, Arguments, Dispatcher, PolicyHook, failure};
use crate::audit::{Attempt, Journal};
use crate::notices::Notices;
use crate::options::Limits;
use crate::registry::{Refusal, ToolEntry, Toolbox};
use crate::resources::{Held, Resources, memory_of};
use crate::sources::Backend;
use crate::{Call, ErrorKind, Output, RunOptions, ToolError, Via, lock, nesting};

/// What the calls of one run share. A direct call has one of its own.
pub(crate) struct CallScope<'a> {
    dispatcher: &'a Dispatcher,
    toolbox: &'a Arc<Toolbox>,
    options: &'a RunOptions,
    pub(crate) limits: Limits,
    pub(crate) journal: Journal<'a>,
    pub(crate) resources: Resources,
    checks: Arc<Checks>,
    notices: Notices,
    calls_made: AtomicUsize,
}

/// A call that has passed every check.
struct Admitted<'t> {
    backend: &'t dyn Backend,
    call: Held<Call>,
    arguments_hash: Option<u64>,
}

impl<'a> CallScope<'a> {
    pub(super) fn new(
        dispatcher: &'a Dispatcher,
        toolbox: &'a Arc<Toolbox>,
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
        let resources = match journal.via {
            Via::Ptc => dispatcher.resources.for_calls(),
            Via::Direct => dispatcher.resources.for_direct_call(),
        };
        let checks = Checks {
            toolbox: Arc::clone(toolbox),
            via: journal.via,
            secrets,
            shapes: dispatcher.shapes.clone(),
        };
        Self {
            dispatcher,
            toolbox,
            options,
            limits: options.limits(settings),
            journal,
            resources,
            checks: Arc::new(checks),
            notices: Notices::default(),
            calls_made: AtomicUsize::new(0),
        }
    }

    /// Decides on a call, makes it and records it. Dropping the future records it as cut off.
    pub(crate) async fn dispatch(&self, name: String, arguments: Arguments) -> Answer {
        self.journal.room_for_rows().await;
        let entry = self.toolbox.get(&name);
        let given = arguments.as_ref().ok().map(Held::get);
        let mut attempt = match entry {
            Some(entry) => self.journal.begin(name, given, entry.hash()),
            None => self.journal.begin_unknown(&{ name }, given),
        };
        let run_id = &*self.journal.run_id;
        let span = tracing::info_span!("tool_call", tool = attempt.tool(), run_id);
        let calling = async {
            let entry = entry.ok_or_else(|| self.unknown_tool(attempt.tool()))?;
            let admitted = self.admit(entry, arguments).await?;
            self.invoke(entry, admitted, &mut attempt).await
        };
        let finished = calling.instrument(span).await;
        let Finished {
            answer,
            result_bytes,
        } = finished.unwrap_or_else(|error| Finished {
            answer: failure(error),
            result_bytes: 0,
        });
        attempt.end(answer.get().as_ref(), result_bytes);
        answer
    }

    /// Adds a sentence for the model to read after the run.
    pub(crate) fn add_notice(&self, notice: String) {
        self.notices.add(notice);
    }

    pub(crate) fn take_notices(&self, script: &str) -> Vec<String> {
        let notices = self.notices.take(script).into_iter();
        notices
            .map(|notice| self.checks.secrets.hide(notice))
            .collect()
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
        arguments: Arguments,
    ) -> Result<Admitted<'t>, ToolError> {
        let name = self.names(entry).tool();
        let via = self.journal.via;
        let backend = entry
            .backend_for(via, &self.options.fence)
            .map_err(|refusal| refused(name, refusal))?;

        let arguments = arguments.map_err(|cause| self.checks.invalid(entry, &cause))?;
        let checked = self.check_arguments(entry, arguments).await;
        for warning in entry.validators().take_warnings() {
            self.journal.warn(warning);
        }
        let Checked { arguments, hash } = checked?;

        let budget = self.limits.max_calls;
        if via == Via::Ptc && self.calls_made.fetch_add(1, Ordering::Relaxed) >= budget {
            return Err(blocked(format!(
                "this run has used its budget of {budget} calls"
            )));
        }
        let call = arguments.map(|arguments| Call {
            tool: entry.name().to_owned(),
            arguments,
            via,
            run_id: Arc::clone(&self.journal.run_id),
            session_id: Arc::clone(&self.journal.session_id),
            context: self.options.context.clone(),
            name_for_caller: name.to_owned(),
            notices: self.notices.clone(),
            resources: self.resources.clone(),
            rejection: Arc::default(),
        });
        let hook = lock(&self.dispatcher.hook).clone();
        let call = match hook {
            Some(hook) => Box::pin(self.ask_hook(hook, call)).await?,
            None => call,
        };
        // Last, so that only calls that go ahead use up the window.
        let admitted = self.dispatcher.rate_limiter.admit(entry.name(), via);
        admitted.map_err(|reason| blocked(reason.replacen(entry.name(), name, 1)))?;
        Ok(Admitted {
            backend,
            call,
            arguments_hash: hash,
        })
    }

    fn names<'t>(&self, entry: &'t ToolEntry) -> CallerNames<'t> {
        self.checks.names(entry)
    }

    async fn check_arguments(
        &self,
        entry: &ToolEntry,
        arguments: Held<Value>,
    ) -> Result<Checked, ToolError> {
        let is_costly = !entry.skips_validation() && entry.validators().may_be_slow();
        let may_be_slow = is_costly || arguments.is_large();
        let (checks, position) = (Arc::clone(&self.checks), entry.position());
        let checking = move || checks.arguments(position, arguments);
        self.resources.work(may_be_slow, checking).await?
    }

    /// Gives the call back if the hook allows it.
    async fn ask_hook(&self, hook: PolicyHook, call: Held<Call>) -> Result<Held<Call>, ToolError> {
        let is_large = call.is_large();
        let copying = move || (call.get().clone(), call);
        let (copy, call) = self.resources.work(is_large, copying).await?;
        // A direct call has no run whose end would cut the hook off. It gets no less time than a script's.
        let limit = self.limits.timeout.max(self.limits.call_timeout);
        let asking = nesting::inside_run(async { hook(copy).await });
        let asking = AssertUnwindSafe(asking).catch_unwind();
        let reason = match tokio::time::timeout(limit, asking).await {
            Ok(Ok(Ok(()))) => return Ok(call),
            Ok(Ok(Err(reason))) => reason,
            Ok(Err(_panic)) => "the policy hook panicked".to_owned(),
            Err(_) => format!("the policy hook didn't answer within {limit:?}"),
        };
        Err(blocked(reason))
    }

    async fn invoke(
        &self,
        entry: &ToolEntry,
        admitted: Admitted<'_>,
        attempt: &mut Attempt<'_>,
    ) -> Result<Finished, ToolError> {
        let Admitted {
            backend,
            call,
            arguments_hash,
        } = admitted;
        let settings = &self.dispatcher.settings;
        let limit = match (backend.time_limit(), settings.call_timeout) {
            (Some(own), Some(set)) => own.min(set),
            (Some(own), None) => own,
            (None, _) => self.limits.call_timeout,
        };
        // A call that waits for its turn hasn't begun, and its time isn't running.
        let permit = match backend.permits() {
            Some(permits) => permits.acquire().await.ok(),
            None => None,
        };
        let name = self.names(entry).tool();
        attempt.admit(name).map_err(blocked)?;
        let rejection = Arc::clone(&call.get().rejection);

        let Ok(outcome) = tokio::time::timeout(limit, backend.call(entry.tool(), call)).await
        else {
            let message =
                format!("{name} timed out after {limit:?}; it may have done part of its work");
            return Err(ToolError::new(ErrorKind::Timeout, message));
        };
        drop(permit);
        if let Some(error) = rejection.get() {
            attempt.withdraw();
            let error = self.names(entry).in_rejection(error);
            return Err(self.checks.secrets.hide_in_error(&error));
        }

        let bytes = memory_of_outcome(&outcome);
        let answer = self.resources.hold(outcome, bytes);
        let answer = answer.map_err(|no_room| {
            ToolError::tool(format!("{name}: {}", no_room.words_for_lost_result()))
        })?;
        let may_be_slow = answer.is_large() || self.checks.is_result_costly(backend, bytes);
        let (checks, position) = (Arc::clone(&self.checks), entry.position());
        let checking = move || checks.result(position, answer, arguments_hash);
        self.resources.work(may_be_slow, checking).await
    }

    /// The error for a name that is no tool's. It suggests only what the caller could call.
    fn unknown_tool(&self, name: &str) -> ToolError {
        let via = self.journal.via;
        if via == Via::Ptc && NEVER_BRIDGED.contains(&name) {
            return refused(name, Refusal::NeverBridged);
        }
        if let Some(cause) = self.toolbox.why_missing(name, &self.options.fence) {
            return ToolError::tool(self.checks.secrets.hide(cause));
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

fn memory_of_outcome(outcome: &Result<Output, ToolError>) -> usize {
    match outcome {
        Ok(output) => {
            let values = output.blocks.iter().chain(&output.structured);
            values.chain([&output.result]).map(memory_of).sum()
        }
        Err(error) => error.message().len(),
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
