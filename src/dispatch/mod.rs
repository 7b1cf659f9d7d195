//! The one way to a tool, for scripts and direct calls alike.

pub(crate) mod adapted_names;
mod admit;
mod asking;
mod caller_names;
mod checks;
mod hooks;
mod invoke;
mod limits;
mod scope;

use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use serde_json::Value;

use self::adapted_names::{find_tool, restore_keys};
use self::limits::RateLimiter;
pub(crate) use self::scope::CallScope;
use crate::approval::Approver;
use crate::audit::{AuditLog, Journal};
use crate::call::new_id;
use crate::events::{EventSender, Listeners};
use crate::registry::{LoadPurpose, Registry, Toolbox};
use crate::resources::{Held, HostResources, memory_of};
use crate::shapes::Shapes;
use crate::warnings::Warnings;
use crate::{
    Call, Error, Event, Output, PolicyVerdict, RunOptions, Settings, ToolError, Via, lock,
};

pub(crate) type PolicyHook = Arc<dyn Fn(Call) -> BoxFuture<'static, PolicyVerdict> + Send + Sync>;

/// A call's arguments, or why they couldn't be read.
pub(crate) type Arguments = Result<Held<Value>, String>;
/// How a call ended. Its memory counts until its caller has it.
pub(crate) type Answer = Held<Result<Output, ToolError>>;

/// An answer in our own few words.
pub(crate) fn failure(error: ToolError) -> Answer {
    Held::uncounted(Err(error), 0)
}

/// What all of a host's calls share: its policy and its record.
pub(crate) struct Dispatcher {
    settings: Arc<Settings>,
    hook: Mutex<Option<PolicyHook>>,
    approver: Mutex<Option<Approver>>,
    listeners: Mutex<Listeners>,
    rate_limiter: RateLimiter,
    audit: Arc<AuditLog>,
    shapes: Option<Arc<Shapes>>,
    resources: HostResources,
    warnings: Warnings,
    /// For runs that are given none.
    session_id: Arc<str>,
}

impl Dispatcher {
    pub(crate) fn new(
        settings: Arc<Settings>,
        audit: Arc<AuditLog>,
        shapes: Option<Arc<Shapes>>,
        resources: HostResources,
        warnings: Warnings,
    ) -> Self {
        Self {
            rate_limiter: RateLimiter::new(&settings),
            settings,
            hook: Mutex::default(),
            approver: Mutex::default(),
            listeners: Mutex::default(),
            audit,
            shapes,
            resources,
            warnings,
            session_id: new_id(),
        }
    }

    pub(crate) fn set_hook(&self, hook: PolicyHook) {
        *lock(&self.hook) = Some(hook);
    }

    pub(crate) fn set_approver(&self, approver: Approver) {
        *lock(&self.approver) = Some(approver);
    }

    pub(crate) fn add_listener(&self, listener: impl Fn(&Event) + Send + Sync + 'static) {
        lock(&self.listeners).add(listener);
    }

    /// Begins the calls of one run, or one direct call.
    pub(crate) fn open<'a>(
        &'a self,
        toolbox: &'a Arc<Toolbox>,
        options: &'a RunOptions,
        via: Via,
    ) -> Result<CallScope<'a>, Error> {
        let events = EventSender {
            listeners: lock(&self.listeners).and(&options.listeners),
            run_id: new_id(),
            session_id: Arc::clone(options.session_id.as_ref().unwrap_or(&self.session_id)),
        };
        let budget = options.limits(&self.settings).max_calls;
        let journal = Journal::open(&self.audit, &self.warnings, events, via, budget)?;
        // No error, since a subagent's list can serve many hosts.
        for word in toolbox.unknown_selectors(&options.fence) {
            let warning =
                format!("a run's fence names `{word}`, which matches no tool of this host");
            if self.warnings.is_new(&warning) {
                journal.warn(warning);
            }
        }
        Ok(CallScope::new(self, toolbox, options, journal))
    }

    /// Makes one direct call. The outer error means that it couldn't be attempted.
    pub(crate) async fn call_directly(
        &self,
        registry: &Registry,
        tool: &str,
        arguments: Value,
        options: &RunOptions,
    ) -> Result<Result<Output, ToolError>, Error> {
        let calling = async {
            let toolbox = registry.toolbox(LoadPurpose::Call).await?;
            self.recover_rows().await;
            let scope = self.open(&toolbox, options, Via::Direct)?;
            // Before dispatch, so that policy, the record and the tool see only real names.
            let (name, arguments) = match find_tool(&toolbox, tool) {
                Some(entry) => (entry.name(), restore_keys(entry, arguments)),
                None => (tool, Ok(arguments)),
            };
            let arguments = arguments.map(|value| {
                let bytes = memory_of(&value);
                Held::uncounted(value, bytes)
            });
            let answer = scope.dispatch(name.to_owned(), arguments).await;
            scope.save_shapes().await;
            Ok(answer.into_value())
        };
        match options.unless_cancelled(calling).await {
            Some(outcome) => outcome,
            None => Ok(Err(ToolError::tool(format!("{tool}: cancelled")))),
        }
    }

    /// Writes the audit rows that a killed host left unwritten, if it is time to look for them.
    pub(crate) async fn recover_rows(&self) {
        self.audit.recover(&self.warnings).await;
    }

    /// Writes what calls have taught about the shapes of results, if anything.
    pub(crate) async fn save_shapes(&self) -> Result<(), Error> {
        match &self.shapes {
            Some(shapes) => shapes.save().await,
            None => Ok(()),
        }
    }
}
