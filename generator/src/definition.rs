//! A tool as its source describes it.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;

use crate::components::Components;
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
    /// The schema of its arguments. An operation's may refer to components that it doesn't hold.
    pub input_schema: Value,
    /// The schema of its result, likewise.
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
    /// What it shares with the other operations of its API, if it is one.
    pub(crate) components: Option<Arc<Components>>,
    written_at: Option<WrittenAt>,
}

/// Where in a file a definition was written.
#[derive(Clone, Debug)]
pub(crate) enum WrittenAt {
    Entry {
        entry: Place,
        /// The paths from the entry to its schemas, which each provider spells differently.
        input: &'static str,
        output: &'static str,
    },
    /// An operation, whose schemas were put together from several parts of its document.
    Operation {
        document: Place,
        pointer: String,
        /// Pointers into each schema, with the pointer into the document that each stands for.
        origins: Vec<(Part, Vec<(String, String)>)>,
    },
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
            components: None,
            written_at: None,
        }
    }

    pub(crate) fn written_at(self, written_at: WrittenAt) -> Self {
        Self {
            written_at: Some(written_at),
            ..self
        }
    }

    /// Whether it is an operation of an API, be that live, in a document or in a pulled file.
    pub fn is_operation(&self) -> bool {
        self.components.is_some()
    }

    /// Whether either of its names is in [`NEVER_BRIDGED`].
    pub fn is_never_bridged(&self) -> bool {
        NEVER_BRIDGED.contains(&self.name.as_str())
            || NEVER_BRIDGED.contains(&self.source_name.as_str())
    }

    /// A fault at `pointer` (a JSON pointer) inside one of the schemas as written.
    pub fn fault(&self, part: Part, pointer: &str, message: impl Into<String>) -> Diagnostic {
        if let Some(place) = self.place_in_api(part, pointer) {
            return place.fault(message).about_tool(&self.name);
        }
        let schema = match (part, &self.written_at) {
            (Part::Input, Some(WrittenAt::Entry { input, .. })) => input,
            (Part::Output, Some(WrittenAt::Entry { output, .. })) => output,
            (Part::Input, _) => "inputSchema",
            (Part::Output, _) => "outputSchema",
        };
        self.fault_inside(&format!("/{schema}{pointer}"), message)
    }

    /// A fault of the tool as a whole, such as a name that is taken.
    pub fn name_fault(&self, message: impl Into<String>) -> Diagnostic {
        match self.written_at {
            Some(WrittenAt::Operation { .. }) => self.fault_inside("/operationId", message),
            _ => self.fault_inside("/name", message),
        }
    }

    /// The file or server that it was read from.
    pub(crate) fn read_from(&self) -> String {
        self.place().label().to_owned()
    }

    /// One of its schemas, as written.
    pub(crate) fn schema(&self, part: Part) -> Option<&Value> {
        match part {
            Part::Input => Some(&self.input_schema),
            Part::Output => self.output_schema.as_ref(),
        }
    }

    /// One of its schemas, with the components that it leads to.
    pub(crate) fn with_components<'a>(&self, schema: &'a Value) -> Cow<'a, Value> {
        match &self.components {
            Some(components) => Cow::Owned(components.added_to(schema.clone())),
            None => Cow::Borrowed(schema),
        }
    }

    fn fault_inside(&self, pointer: &str, message: impl Into<String>) -> Diagnostic {
        let place = self.place().join(pointer);
        place.fault(message).about_tool(&self.name)
    }

    fn place(&self) -> Place {
        match &self.written_at {
            Some(WrittenAt::Entry { entry, .. }) => entry.clone(),
            Some(WrittenAt::Operation {
                document, pointer, ..
            }) => document.join(pointer),
            None => Place::without_file(&self.source.to_string()),
        }
    }

    /// Where a part of a schema was written, if that is in a component or an API's document.
    fn place_in_api(&self, part: Part, pointer: &str) -> Option<Place> {
        if let Some(place) = self.components.as_ref()?.place_of(pointer) {
            return Some(place);
        }
        let WrittenAt::Operation {
            document, origins, ..
        } = self.written_at.as_ref()?
        else {
            return None;
        };
        let (_, origins) = origins.iter().find(|(of, _)| *of == part)?;
        let around = origins.iter().filter_map(|(start, written)| {
            let rest = pointer.strip_prefix(start.as_str())?;
            (rest.is_empty() || rest.starts_with('/')).then_some((written, rest))
        });
        let (written, rest) = around.min_by_key(|(_, rest)| rest.len())?;
        Some(document.join(written).join(rest))
    }
}

/// The positions of the operations among some definitions, for each API in the order of its first.
pub fn by_api<'a>(
    definitions: impl IntoIterator<Item = &'a Definition>,
) -> Vec<(&'a Arc<Components>, Vec<usize>)> {
    let mut apis = Vec::new();
    let mut known = HashMap::default();
    for (position, definition) in definitions.into_iter().enumerate() {
        let Some(components) = &definition.components else {
            continue;
        };
        let api = *known.entry(Arc::as_ptr(components)).or_insert_with(|| {
            apis.push((components, Vec::new()));
            apis.len() - 1
        });
        apis[api].1.push(position);
    }
    apis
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
            components,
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
            && self.components == *components
    }
}
