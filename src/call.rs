//! A call, as handlers, the policy hook and an outcome see it.

use std::any::Any;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::Value;

use crate::notices::Notices;
use crate::resources::{HostResources, Resources};
use crate::{ErrorKind, Settings, ToolError, lock};

/// Which way a call came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Via {
    /// Over the bridge, from a script or a program: programmatic tool calling.
    Ptc,
    /// From [`Host::call`](crate::Host::call).
    Direct,
}

/// One call, as a handler or the policy hook sees it. Its arguments have been validated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    /// The tool's name.
    pub tool: String,
    /// A JSON object.
    pub arguments: Value,
    /// Which way it came.
    pub via: Via,
    /// The run that made it. A direct call has an id of its own.
    pub run_id: Arc<str>,
    /// The session that the run was given, or else the host's own.
    pub session_id: Arc<str>,
    /// Its number in that run, from 0, as in its audit row and its events.
    pub call_number: u64,
    /// Whether a person has said yes to it.
    pub approved: bool,
    pub(crate) context: Option<Arc<dyn Any + Send + Sync>>,
    /// What its caller calls the tool, and so what messages should.
    pub(crate) name_for_caller: String,
    /// Where a backend leaves word for the model.
    pub(crate) notices: Notices,
    /// `None` if nobody listens.
    pub(crate) progress: Option<ProgressReporter>,
    /// The memory and threads that a backend's work counts against.
    pub(crate) resources: Resources,
    /// Why the handler stopped the call short of the tool's function, if it did.
    pub(crate) rejection: Arc<Mutex<Option<Rejection>>>,
}

#[derive(Debug)]
pub(crate) enum Rejection {
    /// The handler's own parsing refused the arguments.
    Invalid(ToolError),
    /// The tool's framework wants a person's yes first. These are the call's arguments.
    NeedsApproval(Value),
}

impl Call {
    /// A direct call with ids of its own, for a test of a handler or a hook. Nothing validates it.
    pub fn new(tool: &str, arguments: Value) -> Self {
        Self {
            tool: tool.to_owned(),
            arguments,
            via: Via::Direct,
            run_id: new_id(),
            session_id: new_id(),
            call_number: 0,
            approved: false,
            context: None,
            name_for_caller: tool.to_owned(),
            notices: Notices::default(),
            progress: None,
            resources: HostResources::new(&Settings::default()).for_direct_call(),
            rejection: Arc::default(),
        }
    }

    /// The same call, as if its run had been given this context.
    #[must_use]
    pub fn with_context(mut self, value: impl Any + Send + Sync) -> Self {
        self.context = Some(Arc::new(value));
        self
    }

    /// The value that the run was given with [`RunOptions::context`](crate::RunOptions::context).
    pub fn context<T: Any>(&self) -> Option<&T> {
        self.context.as_ref()?.downcast_ref()
    }

    /// Notes that the call ends with this error, and never reached the tool's function.
    ///
    /// The message starts with the tool's name, and has a line for each problem.
    pub(crate) fn reject(&self, error: ToolError) -> ToolError {
        *lock(&self.rejection) = Some(Rejection::Invalid(error.clone()));
        error
    }

    /// Gives the call back to dispatch, which hands it over again if a person approves it.
    pub(crate) fn give_back_for_approval(self) -> ToolError {
        *lock(&self.rejection) = Some(Rejection::NeedsApproval(self.arguments));
        ToolError::new(ErrorKind::Blocked, "it needs a person's approval")
    }
}

/// Takes what a tool says of how far it is: how much is done, of how much, and its own words.
type ReportProgress = dyn Fn(f64, Option<f64>, Option<&str>) + Send + Sync;

/// Where a backend sends the progress of one call.
#[derive(Clone)]
pub(crate) struct ProgressReporter(pub(crate) Arc<ReportProgress>);

impl std::fmt::Debug for ProgressReporter {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("ProgressReporter")
    }
}

/// What came of asking a person about a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Approval {
    /// They said yes to it, or to its tool for the run.
    Approved,
    /// They said no.
    Declined,
    /// Nobody answered within `approval_timeout`.
    Expired,
}

/// One call of a run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CallRecord {
    /// The tool's name.
    pub tool: String,
    /// Whether the tool gave a result.
    pub success: bool,
    /// How long it took.
    pub duration_ms: f64,
    /// Why it failed. A call that was cut off has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ErrorKind>,
    /// What the caller calls the tool: a script knows it by its function.
    #[serde(skip)]
    pub(crate) name_for_caller: String,
    /// Whether it reached the tool. A tool can fail with any kind, even after it has had an effect.
    #[serde(skip)]
    pub(crate) was_admitted: bool,
}

/// A random id for a run, or for the runs that are given no `session_id`.
pub(crate) fn new_id() -> Arc<str> {
    uuid::Uuid::new_v4().simple().to_string().into()
}

/// An id that a model is to repeat: as short as it can be while nobody can guess it.
pub(crate) fn random_id(kind: &str) -> String {
    format!("{kind}_{}", &new_id()[..24])
}
