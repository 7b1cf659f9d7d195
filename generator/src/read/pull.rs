//! The file that `pull` writes: MCP's definitions, with what MCP has no field for under `_meta`.

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::{
    entry,
    values::{Object, sorted, take},
};
use crate::{
    definition::Definition,
    diagnostic::{Diagnostic, Place},
    source_id::SourceId,
};

const VERSION: u64 = 1;
/// Our key in a tool's `_meta`: the field of [`Meta`].
const META_KEY: &str = "protoagent";

/// The text of a file that reads back as these definitions. The same tools give the same bytes, in any order.
pub fn write_definitions(definitions: &[&Definition]) -> String {
    let mut definitions = definitions.to_vec();
    definitions.sort_by_key(|definition| (&definition.name, &definition.source));
    let file = File {
        version: VERSION,
        tools: definitions.into_iter().map(Tool::new).collect(),
    };
    serde_json::to_string_pretty(&file).expect("every key is a string") + "\n"
}

/// Whether a document is a pulled file that we can read. One from a later release is an error.
pub(super) fn is_pulled(document: &Value, place: &Place) -> Result<bool, Diagnostic> {
    let Some(version) = document["version"].as_u64() else {
        return Ok(false);
    };
    let Some(tools) = document.get("tools") else {
        return Ok(false);
    };
    // Other programs' manifests have versions of their own.
    let is_ours = document.as_object().is_some_and(|fields| fields.len() == 2)
        || tools.as_array().is_some_and(|tools| {
            tools
                .iter()
                .any(|tool| tool["_meta"].get(META_KEY).is_some())
        });
    if is_ours && version > VERSION {
        let message = format!(
            "this file is in version {version} of the format, and this release reads version {VERSION}"
        );
        return Err(place
            .key("version")
            .fault(message)
            .with_help("upgrade protoagent-tools, or `pull` the file again"));
    }
    Ok(version == VERSION)
}

/// What `pull` kept beside a tool's MCP definition. A tool that someone added to the file has nothing.
pub(super) fn take_kept(fields: &mut Object) -> Option<Value> {
    take(fields.get_mut("_meta")?.as_object_mut()?, META_KEY)
}

pub(super) fn restore(
    fields: Object,
    kept: &Value,
    place: &Place,
) -> Result<Definition, Vec<Diagnostic>> {
    let mut definition = entry::read_mcp(fields, place, &SourceId::Host)?;
    let kept = Kept::deserialize(kept).map_err(|error| {
        let fault = place.key("_meta").key(META_KEY).fault(error.to_string());
        vec![
            fault
                .about_tool(&definition.name)
                .with_help("`pull` the file again"),
        ]
    })?;
    definition.source = SourceId::from(kept.source.as_str());
    definition.source_name = kept.source_name;
    definition.returns_text = kept.result == ResultKind::Text;
    Ok(definition)
}

#[derive(Serialize)]
struct File<'a> {
    version: u64,
    tools: Vec<Tool<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: Sorted<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<Sorted<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<Annotations>,
    #[serde(rename = "_meta")]
    meta: Meta,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Annotations {
    read_only_hint: bool,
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
    result: ResultKind,
}

/// What a call returns when the tool has no output schema.
#[derive(Serialize, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum ResultKind {
    Text,
    Json,
}

impl<'a> Tool<'a> {
    fn new(definition: &'a Definition) -> Self {
        let kept = Kept {
            source: definition.source.to_string(),
            source_name: definition.source_name.clone(),
            result: if definition.returns_text {
                ResultKind::Text
            } else {
                ResultKind::Json
            },
        };
        Self {
            name: &definition.name,
            description: &definition.description,
            input_schema: Sorted(&definition.input_schema),
            output_schema: definition.output_schema.as_ref().map(Sorted),
            annotations: definition.read_only.then_some(Annotations {
                read_only_hint: true,
            }),
            meta: Meta { protoagent: kept },
        }
    }
}

/// A value written with its keys in order, at every level.
struct Sorted<'a>(&'a Value);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(object) => {
                serializer.collect_map(sorted(object).into_iter().map(|(k, v)| (k, Sorted(v))))
            }
            Value::Array(items) => serializer.collect_seq(items.iter().map(Sorted)),
            scalar => scalar.serialize(serializer),
        }
    }
}
