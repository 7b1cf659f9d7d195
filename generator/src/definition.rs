//! A tool as its source describes it.

use serde_json::Value;

use crate::diagnostic::Diagnostic;

/// Tools that wait for a person or start another agent. A script never gets them.
pub const NEVER_BRIDGED: [&str; 5] = ["ask_human", "request_user_input", "task", "task_batch", "execute_code"];

/// The read-only tools that a run gets unless told otherwise.
pub const DEFAULT_SET: [&str; 8] =
    ["read_file", "list_dir", "find_files", "search_files", "fetch_url", "web_search", "memory_recall", "current_time"];

/// A tool as its source describes it, with its schemas as written.
#[derive(Clone, Debug)]
pub struct Definition {
    /// The name in the catalog and on the wire.
    pub name: String,
    /// `builtin`, `host`, `python_tools`, `mcp:SERVER` or `file:PATH`.
    pub source: String,
    /// The name as its source spells it.
    pub source_name: String,
    pub description: String,
    pub input_schema: Value,
    pub output_schema: Option<Value>,
    /// Whether a result with no output schema is text, as MCP's are, rather than any JSON value.
    pub returns_text: bool,
    /// Whether its server marks it read-only.
    pub read_only: bool,
}

/// One of a definition's two schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Input,
    Output,
}

impl Definition {
    pub fn new(name: &str, source: &str, description: &str, input_schema: Value) -> Self {
        Self {
            name: name.to_owned(),
            source: source.to_owned(),
            source_name: name.to_owned(),
            description: description.to_owned(),
            input_schema,
            output_schema: None,
            returns_text: false,
            read_only: false,
        }
    }

    pub fn is_never_bridged(&self) -> bool {
        NEVER_BRIDGED.contains(&self.name.as_str()) || NEVER_BRIDGED.contains(&self.source_name.as_str())
    }

    /// A fault at `pointer` (a JSON pointer) inside one of the schemas as written.
    pub fn fault(&self, part: Part, pointer: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(format!("{}: {part:?} {pointer}: {}", self.name, message.into()))
    }
}
