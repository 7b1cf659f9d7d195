//! Takes each call of one run through `admit` and `invoke`, and records it.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use protoagent_generator::internal::{NEVER_BRIDGED, closest};
use serde_json::Value;
use tracing::Instrument;

use super::asking::Questions;
use super::caller_names::CallerNames;
use super::checks::{Checks, Finished};
use super::{Answer, Arguments, Dispatcher, failure};
use crate::audit::{Attempt, Journal};
use crate::clock::RunClock;
use crate::notices::Notices;
use crate::options::Limits;
use crate::registry::{Refusal, ToolEntry, Toolbox};
use crate::resources::{Held, Resources};
use crate::{Call, ErrorKind, RunOptions, ToolError, Via, lock};

/// What the calls of one run share. A direct call has one of its own.
pub(crate) struct CallScope<'a> {
    pub(super) dispatcher: &'a Dispatcher,
    toolbox: &'a Arc<Toolbox>,
    pub(super) options: &'a RunOptions,
    pub(crate) limits: Limits,
    pub(crate) journal: Journal<'a>,
    pub(crate) resources: Resources,
    pub(crate) clock: RunClock,
    pub(super) checks: Arc<Checks>,
    /// `None` if there is nobody to ask.
    pub(super) questions: Option<Questions>,
    notices: Notices,
    pub(super) calls_made: AtomicUsize,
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
        let approver = options.approver.clone();
        let approver = approver.or_else(|| lock(&dispatcher.approver).clone());
        Self {
            dispatcher,
            toolbox,
            options,
            limits: options.limits(settings),
            journal,
            resources,
            clock: RunClock::new(),
            checks: Arc::new(checks),
            questions: approver.map(|each| Questions::new(each, settings.approval_timeout())),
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
            let admitted = self.admit(entry, arguments, &mut attempt).await?;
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

    /// The call as hooks and backends see it.
    pub(super) fn call_of(&self, entry: &ToolEntry, arguments: Value, attempt: &Attempt) -> Call {
        Call {
            tool: entry.name().to_owned(),
            arguments,
            via: self.journal.via,
            run_id: Arc::clone(&self.journal.run_id),
            session_id: Arc::clone(&self.journal.session_id),
            call_number: attempt.number(),
            approved: false,
            context: self.options.context.clone(),
            name_for_caller: self.names(entry).tool().to_owned(),
            notices: self.notices.clone(),
            progress: attempt.progress_reporter(),
            resources: self.resources.clone(),
            rejection: Arc::default(),
        }
    }

    pub(super) fn names<'t>(&self, entry: &'t ToolEntry) -> CallerNames<'t> {
        self.checks.names(entry)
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

pub(super) fn refused(name: &str, refusal: Refusal) -> ToolError {
    let reason = format!("`{name}` is {}", refusal.reason());
    match refusal {
        // No policy refuses it, but callers already know it by this kind.
        Refusal::DefinitionOnly => ToolError::new(ErrorKind::Blocked, reason),
        _ => blocked(reason),
    }
}

pub(super) fn blocked(reason: String) -> ToolError {
    ToolError::new(ErrorKind::Blocked, format!("Blocked by policy: {reason}"))
}
