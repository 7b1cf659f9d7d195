//! Puts a tool's name, and its arguments', as its caller spells them.

use crate::registry::ToolEntry;
use crate::{ToolError, Via};

/// A script knows a tool by its function. A direct call knows it by its real names.
#[derive(Clone, Copy)]
pub(super) struct CallerNames<'a> {
    pub(super) entry: &'a ToolEntry,
    pub(super) via: Via,
}

impl<'a> CallerNames<'a> {
    pub(super) fn tool(self) -> &'a str {
        match self.via {
            Via::Ptc => self.entry.function_name(),
            Via::Direct => self.entry.name(),
        }
    }

    /// The error with the caller's name for the tool, if it starts with the real one and `then`.
    pub(super) fn in_error(self, error: ToolError, then: &str) -> ToolError {
        match error.message().strip_prefix(self.entry.name()) {
            Some(rest) if rest.starts_with(then) => {
                let renamed = ToolError::new(error.kind(), format!("{}{rest}", self.tool()));
                renamed.with_http(error.http().cloned())
            }
            _ => error,
        }
    }

    /// The problem with the caller's spelling of the argument that it starts with, if any.
    pub(super) fn in_problem(self, problem: &str) -> String {
        if self.via == Via::Ptc
            && let Some(path) = problem.strip_prefix('`')
        {
            for (in_schema, in_python) in self.entry.parameters() {
                if let Some(rest) = path.strip_prefix(in_schema)
                    && rest.starts_with(['`', '.', '['])
                {
                    return format!("`{in_python}{rest}");
                }
            }
        }
        problem.to_owned()
    }

    /// A handler's rejection, which has a line for each problem.
    pub(super) fn in_rejection(self, error: &ToolError) -> ToolError {
        let prefix = format!("{}: ", self.entry.name());
        let Some(problems) = error.message().strip_prefix(&prefix) else {
            return self.in_error(error.clone(), " ");
        };
        let problems = problems.split("\n  ");
        let problems: Vec<_> = problems.map(|line| self.in_problem(line)).collect();
        let message = format!("{}: {}", self.tool(), problems.join("\n  "));
        ToolError::new(error.kind(), message)
    }
}
