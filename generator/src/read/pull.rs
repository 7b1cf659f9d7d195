//! The file that `pull` writes: MCP's definitions, with what MCP has no field for under `_meta`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::entry;
use super::fields::take;
use crate::definition::Definition;
use crate::diagnostic::{Diagnostic, Place};
use crate::json::{JsonObject, items, with_sorted_keys};
use crate::lock::Pinned;
use crate::source_id::SourceId;

/// The version of the format.
pub const PULL_VERSION: u64 = 1;
/// Our key in a tool's `_meta`: the field of [`Meta`].
const META_KEY: &str = "protoagent";

/// The text of a file that reads back as these definitions. The same tools give the same bytes, in
/// any order.
pub fn write_definitions(definitions: &[&Definition]) -> String {
    let mut definitions = definitions.to_vec();
    definitions.sort_by_key(|definition| (&definition.name, &definition.source));
    let file = PulledFile {
        version: PULL_VERSION,
        tools: definitions
            .into_iter()
            .map(|one| PulledTool::new(one, &one.source).with_names(&one.pinned))
            .collect(),
    };
    serde_json::to_string_pretty(&file).expect("every key is a string") + "\n"
}

/// Whether a document is a pulled file that we can read. One from a later release is an error.
pub fn is_pulled(document: &Value, place: &Place) -> Result<bool, Diagnostic> {
    let Some(version) = document["version"].as_u64() else {
        return Ok(false);
    };
    let Some(tools) = document.get("tools") else {
        return Ok(false);
    };
    // Other programs' manifests have versions of their own.
    let has_no_other_key = document.as_object().is_some_and(|fields| fields.len() == 2);
    let has_our_meta = |tool: &Value| tool["_meta"].get(META_KEY).is_some();
    let is_ours = has_no_other_key || items(tools).iter().any(has_our_meta);
    if is_ours && version > PULL_VERSION {
        let message = format!(
            "this file is in version {version} of the format, and this release reads version {PULL_VERSION}"
        );
        return Err(place
            .key("version")
            .fault(message)
            .with_help("upgrade protoagent-tools, or `pull` the file again"));
    }
    Ok(version == PULL_VERSION)
}

/// What `pull` kept beside a tool's MCP definition. A tool that someone added to the file has
/// nothing.
pub fn take_kept(fields: &mut JsonObject) -> Option<Value> {
    take(fields.get_mut("_meta")?.as_object_mut()?, META_KEY)
}

/// A tool of a pulled file, as it was in the source that `kept` names.
pub fn restore(
    fields: JsonObject,
    kept: &Value,
    place: &Place,
) -> Result<Definition, Vec<Diagnostic>> {
    let mut definition = entry::read_mcp(fields, place, &SourceId::Host)?;
    let kept = Kept::deserialize(kept).map_err(|error| {
        let fault = place.key("_meta").key(META_KEY).fault(error.to_string());
        let fault = fault.about_tool(&definition.name);
        vec![fault.with_help("`pull` the file again")]
    })?;
    definition.source = SourceId::from(kept.source.as_str());
    definition.source_name = kept.source_name;
    definition.pinned = kept.names;
    definition.returns_text = kept.result == UntypedResult::Text;
    Ok(definition)
}

#[derive(Serialize)]
struct PulledFile<'a> {
    version: u64,
    tools: Vec<PulledTool<'a>>,
}

/// One tool as a pulled file holds it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PulledTool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<Annotations>,
    #[serde(rename = "_meta")]
    meta: Meta,
}

/// The one hint that holds, since a read-only tool is never destructive.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Annotations {
    ReadOnlyHint(bool),
    DestructiveHint(bool),
}

#[derive(Serialize)]
struct Meta {
    protoagent: Kept,
}

#[derive(Serialize, Deserialize)]
#[serde(
    rename_all = "camelCase",
    expecting = "an object with `source`, `sourceName` and `result`"
)]
struct Kept {
    source: String,
    source_name: String,
    result: UntypedResult,
    #[serde(default, skip_serializing_if = "Pinned::is_empty")]
    names: Pinned,
}

/// What a call returns when the tool has no output schema.
#[derive(Serialize, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum UntypedResult {
    Text,
    Json,
}

impl<'a> PulledTool<'a> {
    /// A definition, as a tool of `source`.
    pub fn new(definition: &'a Definition, source: &SourceId) -> Self {
        let kept = Kept {
            source: source.to_string(),
            source_name: definition.source_name.clone(),
            result: if definition.returns_text {
                UntypedResult::Text
            } else {
                UntypedResult::Json
            },
            names: Pinned::default(),
        };
        let annotations = if definition.read_only {
            Some(Annotations::ReadOnlyHint(true))
        } else if definition.destructive {
            Some(Annotations::DestructiveHint(true))
        } else {
            None
        };
        Self {
            name: &definition.name,
            description: &definition.description,
            input_schema: with_sorted_keys(&definition.input_schema),
            output_schema: definition.output_schema.as_ref().map(with_sorted_keys),
            annotations,
            meta: Meta { protoagent: kept },
        }
    }

    fn with_names(mut self, names: &Pinned) -> Self {
        self.meta.protoagent.names.clone_from(names);
        self
    }
}
