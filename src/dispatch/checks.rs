//! The work on a call's arguments and its result, which may be slow, and so may be done on a thread.

use std::sync::Arc;

use serde_json::Value;

use super::Answer;
use super::caller_names::CallerNames;
use crate::registry::{ToolEntry, Toolbox};
use crate::resources::{Held, is_large, text_length};
use crate::secrets::Secrets;
use crate::shapes::Shapes;
use crate::sources::Backend;
use crate::validate::Spelling;
use crate::{ErrorKind, Output, ToolError, Via};

/// What that work needs of a run. A tool is given by its position in the toolbox.
pub(super) struct Checks {
    pub(super) toolbox: Arc<Toolbox>,
    pub(super) via: Via,
    /// Those of every source, since any tool may come upon another's.
    pub(super) secrets: Secrets,
    pub(super) shapes: Option<Arc<Shapes>>,
}

/// Arguments that fit their tool.
pub(super) struct Checked {
    pub(super) arguments: Held<Value>,
    /// Their hash, if the result's shape is to be learned.
    pub(super) hash: Option<u64>,
}

/// An answer that is fit for its caller.
pub(super) struct Finished {
    pub(super) answer: Answer,
    /// The bytes that a direct call would have put in the model's context.
    pub(super) result_bytes: u64,
}

impl Checks {
    pub(super) fn names<'t>(&self, entry: &'t ToolEntry) -> CallerNames<'t> {
        let via = self.via;
        CallerNames { entry, via }
    }

    pub(super) fn invalid(&self, entry: &ToolEntry, cause: &str) -> ToolError {
        let names = self.names(entry);
        let message = format!("{}: {}", names.tool(), names.in_problem(cause));
        ToolError::new(ErrorKind::Arguments, message)
    }

    pub(super) fn arguments(
        &self,
        position: usize,
        arguments: Held<Value>,
    ) -> Result<Checked, ToolError> {
        let entry = &self.toolbox.entries()[position];
        let value = arguments.get();
        let invalid = |cause: String| self.invalid(entry, &cause);
        entry.check_size(value).map_err(invalid)?;
        self.validate(entry, value)?;
        if !entry.is_read_only() {
            self.secrets.refuse_masks(value).map_err(invalid)?;
        }
        let shapes = self.shapes.as_ref();
        let hash = shapes.and_then(|shapes| shapes.hash_if_observed(entry.tool(), value));
        Ok(Checked { arguments, hash })
    }

    fn validate(&self, entry: &ToolEntry, arguments: &Value) -> Result<(), ToolError> {
        if self.via == Via::Direct || entry.skips_validation() {
            return entry.check_arguments(arguments);
        }
        let python = self.toolbox.python();
        let spelling = Spelling::of_script(entry.tool(), python);
        let validators = entry.validators();
        validators.check_arguments_spelt(spelling, entry.tool(), arguments, python)
    }

    /// Whether a result of `bytes`, though not large, may be slow to check or to learn from.
    pub(super) fn is_result_costly(&self, backend: &dyn Backend, bytes: usize) -> bool {
        backend.needs_result_checked() || (self.shapes.is_some() && is_large(bytes * 64))
    }

    pub(super) fn result(
        &self,
        position: usize,
        answer: Answer,
        arguments_hash: Option<u64>,
    ) -> Finished {
        let entry = &self.toolbox.entries()[position];
        let (outcome, memory) = answer.into_parts();
        let outcome = self.secrets.hide_in_outcome(self.checked(entry, outcome));
        let mut result_bytes = 0;
        if let Ok(output) = &outcome {
            if let (Some(shapes), Some(hash)) = (&self.shapes, arguments_hash) {
                shapes.observe(entry.tool(), hash, output, &mut memory.another());
            }
            result_bytes = match &output.result {
                Value::String(text) => text.len(),
                other => text_length(other),
            };
        }
        Finished {
            answer: Held::new(outcome, memory),
            result_bytes: result_bytes as u64,
        }
    }

    fn checked(
        &self,
        entry: &ToolEntry,
        outcome: Result<Output, ToolError>,
    ) -> Result<Output, ToolError> {
        let names = self.names(entry);
        // Only a user tool's failure is always our sentence. Another's may just start with its name.
        let after_name = if entry.is_user_tool() { " " } else { ": " };
        let output = outcome.map_err(|error| names.in_error(error, after_name))?;
        let checked = entry.check_result(&output.result);
        checked.map_err(|error| names.in_error(error, " "))?;
        Ok(output)
    }
}
