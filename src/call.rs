//! A call, as handlers, the policy hook and an outcome see it.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde_json::Value;

use crate::notices::Notices;
use crate::resources::Resources;
use crate::{ErrorKind, ToolError};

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
    pub(crate) context: Option<Arc<dyn Any + Send + Sync>>,
    /// What its caller calls the tool, and so what messages should.
    pub(crate) name_for_caller: String,
    /// Where a backend leaves word for the model.
    pub(crate) notices: Notices,
    /// The memory and threads that a backend's work counts against.
    pub(crate) resources: Resources,
    /// Why the handler's own parsing stopped the call short of the tool's function, if it did.
    pub(crate) rejection: Arc<OnceLock<ToolError>>,
}

impl Call {
    /// The value that the run was given with [`RunOptions::context`](crate::RunOptions::context).
    pub fn context<T: Any>(&self) -> Option<&T> {
        self.context.as_ref()?.downcast_ref()
    }

    /// Notes that the call ends with this error, and never reached the tool's function.
    ///
    /// The message starts with the tool's name, and has a line for each problem.
    pub(crate) fn reject(&self, error: ToolError) -> ToolError {
        self.rejection.get_or_init(|| error).clone()
    }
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
