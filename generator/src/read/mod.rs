//! Files in, definitions out: bytes are decoded to text, text is parsed to values, and tools are
//! found in those.

mod entry;
mod entry_keys;
mod envelopes;
mod fields;
mod format;
mod json;
mod limits;
mod loaded;
pub mod openapi;
mod pull;
mod text;
mod user_tools;
mod yaml;

use std::io::Read;
use std::path::Path;

use serde_json::Value;

pub use self::json::parse_json;
pub use self::limits::MAX_BYTES as MAX_FILE_BYTES;
pub use self::loaded::{Loaded, qualified};
pub use self::pull::write_definitions;
pub(crate) use self::pull::{PulledFile, PulledTool};
pub use self::text::{decode_text, read_text};
pub use self::user_tools::{FrozenFile, ToolFolder, UserTool, UserTools, find_user_tools};
use crate::diagnostic::{Diagnostic, Place};
use crate::source_id::SourceId;

/// Reads a definitions file of any provider. An error means that none of it is usable.
pub fn read_file(path: &Path) -> Result<Loaded, Diagnostic> {
    read_definitions(&path.display().to_string(), read_text(path)?)
}

/// Reads definitions as [`read_file`] does, calling their file `label`.
pub fn read_stream(label: &str, reader: impl Read) -> Result<Loaded, Diagnostic> {
    read_definitions(label, text::read_all(label, reader)?)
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

fn read_definitions(label: &str, text: String) -> Result<Loaded, Diagnostic> {
    let (documents, file) = format::parse_documents(label, text)?;
    envelopes::find_definitions(documents, &file, label)
}
