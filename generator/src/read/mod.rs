//! Files in, definitions out: bytes are decoded to text, text is parsed to values, and tools are found in those.

mod entry;
mod json;
mod pull;
mod shapes;
mod text;
mod user_tools;
mod values;
mod yaml;

use std::{io::Read, path::Path};

use serde_json::Value;

pub use json::parse_json;
pub use pull::write_definitions;
pub use text::{decode_text, read_text};
pub use user_tools::{FrozenFile, ToolFolder, UserTool, UserTools, find_user_tools};

use crate::{
    definition::Definition,
    diagnostic::{Diagnostic, Place, SourceFile},
    source_id::SourceId,
};

/// The most bytes in a file, or in a user tool's folder.
const MAX_BYTES: u64 = 64 << 20;
const MAX_BYTES_IN_WORDS: &str = "64 MiB";
/// The most arrays and objects inside one another.
const MAX_NESTING: usize = 128;

/// What a source holds.
#[derive(Clone, Debug, Default)]
pub struct Loaded {
    /// The usable tools, in the source's order.
    pub definitions: Vec<Definition>,
    /// What is wrong with the entries that were skipped.
    pub faults: Vec<Diagnostic>,
}

/// Reads a definitions file of any shape and encoding. An error means that none of it is usable.
pub fn read_file(path: &Path) -> Result<Loaded, Diagnostic> {
    read_definitions(&path.display().to_string(), read_text(path)?)
}

/// Reads definitions as [`read_file`] does, calling their file `label`.
pub fn read_stream(label: &str, reader: impl Read) -> Result<Loaded, Diagnostic> {
    read_definitions(label, text::read_all(label, reader, 0)?)
}

/// Reads the entries of a server's `tools/list` replies.
pub fn read_mcp_tools(server: &str, tools: Vec<Value>) -> Loaded {
    let source = SourceId::Mcp(server.to_owned());
    let list = Place::without_file(&source.to_string()).key("tools");
    let mut loaded = Loaded::default();
    for (index, tool) in tools.into_iter().enumerate() {
        let place = list.item(index);
        let definition = match tool {
            Value::Object(fields) => entry::read_mcp(fields, &place, &source),
            other => Err(vec![entry::not_an_object(&other, &place)]),
        };
        match definition {
            Ok(mut definition) => {
                definition.name = qualified(server, &definition.name);
                loaded.definitions.push(definition);
            }
            Err(faults) => loaded.faults.extend(faults),
        }
    }
    loaded
}

/// `GROUP_NAME`, unless the name starts that way already.
fn qualified(group: &str, name: &str) -> String {
    let is_qualified = name
        .strip_prefix(group)
        .is_some_and(|rest| rest.starts_with('_'));
    if is_qualified {
        name.to_owned()
    } else {
        format!("{group}_{name}")
    }
}

fn read_definitions(label: &str, text: String) -> Result<Loaded, Diagnostic> {
    let text = text::without_fence(text);
    let (documents, file) = match json_documents(label, &text) {
        Some(documents) => (documents?, SourceFile::new(label, text, json::find_spans)),
        None => (
            yaml::parse_documents(label, &text)?,
            SourceFile::new(label, text, yaml::find_spans),
        ),
    };
    if documents.iter().all(Value::is_null) {
        return Err(Diagnostic::new(format!("{label} is empty")).with_help(shapes::EXPECTED));
    }
    shapes::find_definitions(documents, &file, label)
}

/// The text as JSON, or `None` if it is YAML. Broken JSON is often valid YAML of another meaning, so text that opens
/// with a bracket is YAML only where something says so.
fn json_documents(label: &str, text: &str) -> Option<Result<Vec<Value>, Diagnostic>> {
    if !["{", "[", "//", "/*"]
        .iter()
        .any(|opening| text.trim_start().starts_with(opening))
    {
        return None;
    }
    let documents = json::parse_documents(label, text);
    let is_named_yaml = Path::new(label)
        .extension()
        .is_some_and(|end| end == "yaml" || end == "yml");
    (documents.is_ok() || !(is_named_yaml || opens_with_bare_key(text))).then_some(documents)
}

fn opens_with_bare_key(text: &str) -> bool {
    let key = text.trim_start_matches(|c: char| matches!(c, '[' | '{') || c.is_whitespace());
    let rest = key.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    // A JavaScript literal opens the same way, and YAML would take its comments for keys.
    rest.starts_with(": ") && !text.contains(" // ") && !text.contains("/* ")
}

fn too_deep() -> String {
    format!("values are nested deeper than the limit of {MAX_NESTING} levels")
}
