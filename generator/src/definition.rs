//! A tool as its source describes it.

use serde_json::Value;

use crate::diagnostic::{Diagnostic, Place};
use crate::lock::Pinned;
use crate::reserved_names::NEVER_BRIDGED;
use crate::source_id::SourceId;

/// A tool as its source describes it, with its schemas as written.
#[derive(Clone, Debug)]
pub struct Definition {
    /// The name in the catalog and on the wire.
    pub name: String,
    /// Where it comes from.
    pub source: SourceId,
    /// The name as its source spells it.
    pub source_name: String,
    /// What it does; empty when its source doesn't say.
    pub description: String,
    /// The schema of its arguments.
    pub input_schema: Value,
    /// The schema of its result.
    pub output_schema: Option<Value>,
    /// Whether a result with no output schema is text, as MCP's are, rather than any JSON value.
    pub returns_text: bool,
    /// Whether its server marks it read-only.
    pub read_only: bool,
    /// Whether its server says that it may delete or overwrite data. MCP assumes so of any tool
    /// that isn't read-only, but a mark on nearly every tool would tell a model nothing.
    pub destructive: bool,
    /// The generated names that its pulled file holds for it.
    pub(crate) pinned: Pinned,
    written_at: Option<WrittenAt>,
}

/// Where in a file a definition was written.
#[derive(Clone, Debug)]
pub(crate) struct WrittenAt {
    pub entry: Place,
    /// The paths from the entry to its schemas, which each provider spells differently.
    pub input: &'static str,
    pub output: &'static str,
}

/// One of a definition's two schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// The schema of the arguments.
    Input,
    /// The schema of the result.
    Output,
}

impl Definition {
    /// A tool with no output schema, whose result is any JSON value.
    pub fn new(name: &str, source: SourceId, description: &str, input_schema: Value) -> Self {
        Self {
            name: name.to_owned(),
            source,
            source_name: name.to_owned(),
            description: description.to_owned(),
            input_schema,
            output_schema: None,
            returns_text: false,
            read_only: false,
            destructive: false,
            pinned: Pinned::default(),
            written_at: None,
        }
    }

    pub(crate) fn written_at(self, written_at: WrittenAt) -> Self {
        Self {
            written_at: Some(written_at),
            ..self
        }
    }

    /// Whether either of its names is in [`NEVER_BRIDGED`].
    pub fn is_never_bridged(&self) -> bool {
        NEVER_BRIDGED.contains(&self.name.as_str())
            || NEVER_BRIDGED.contains(&self.source_name.as_str())
    }

    /// A fault at `pointer` (a JSON pointer) inside one of the schemas as written.
    pub fn fault(&self, part: Part, pointer: &str, message: impl Into<String>) -> Diagnostic {
        let schema = match (part, &self.written_at) {
            (Part::Input, Some(written_at)) => written_at.input,
            (Part::Output, Some(written_at)) => written_at.output,
            (Part::Input, None) => "inputSchema",
            (Part::Output, None) => "outputSchema",
        };
        self.fault_inside(&format!("/{schema}{pointer}"), message)
    }

    /// A fault of the tool as a whole, such as a name that is taken.
    pub fn name_fault(&self, message: impl Into<String>) -> Diagnostic {
        self.fault_inside("/name", message)
    }

    /// The file or server that it was read from.
    pub(crate) fn read_from(&self) -> String {
        match &self.written_at {
            Some(written_at) => written_at.entry.label().to_owned(),
            None => self.source.to_string(),
        }
    }

    /// One of its schemas, as written.
    pub(crate) fn schema(&self, part: Part) -> Option<&Value> {
        match part {
            Part::Input => Some(&self.input_schema),
            Part::Output => self.output_schema.as_ref(),
        }
    }

    fn fault_inside(&self, pointer: &str, message: impl Into<String>) -> Diagnostic {
        let place = match &self.written_at {
            Some(written_at) => written_at.entry.join(pointer),
            None => Place::without_file(&self.source.to_string()).join(pointer),
        };
        place.fault(message).about_tool(&self.name)
    }
}

/// Two definitions are equal wherever they were written.
impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        let Self {
            name,
            source,
            source_name,
            description,
            input_schema,
            output_schema,
            returns_text,
            read_only,
            destructive,
            pinned,
            written_at: _,
        } = other;
        self.name == *name
            && self.source == *source
            && self.source_name == *source_name
            && self.description == *description
            && self.input_schema == *input_schema
            && self.output_schema == *output_schema
            && self.returns_text == *returns_text
            && self.read_only == *read_only
            && self.destructive == *destructive
            && self.pinned == *pinned
    }
}
