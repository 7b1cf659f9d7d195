//! The file that `pull` writes: MCP's definitions, with what MCP has no field for under `_meta`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::entry;
use super::fields::take;
use crate::components::Components;
use crate::definition::{Definition, by_api};
use crate::diagnostic::{Diagnostic, Place};
use crate::json::{JsonObject, entries, items, with_sorted_keys};
use crate::lock::Pinned;
use crate::source_id::SourceId;

/// The version of a file with no API in it, which every release reads.
const FIRST_VERSION: u64 = 1;
/// The version that added `apis`, which holds each API's components once.
const API_VERSION: u64 = 2;
/// Our key in a tool's `_meta`: the field of [`Meta`].
const META_KEY: &str = "protoagent";

/// The text of a file that reads back as these definitions. The same tools give the same bytes, in
/// any order.
pub fn write_definitions(definitions: &[&Definition]) -> String {
    let mut definitions = definitions.to_vec();
    definitions.sort_by_key(|definition| (&definition.name, &definition.source));
    let file = PulledFile::new(&definitions, |one| {
        PulledTool::new(one, &one.source).with_names(&one.pinned)
    });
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
    if is_ours && version > API_VERSION {
        let message = format!(
            "this file is in version {version} of the format, and this release reads up to version {API_VERSION}"
        );
        return Err(place
            .key("version")
            .fault(message)
            .with_help("upgrade protoagent-tools, or `pull` the file again"));
    }
    Ok(version == FIRST_VERSION || (is_ours && version == API_VERSION))
}

/// Moves the components of each API out of a pulled file.
pub fn take_apis(document: &mut Value, place: &Place) -> Vec<Arc<Components>> {
    let Some(Value::Array(listed)) = document.get_mut("apis").map(Value::take) else {
        return Vec::new();
    };
    let mut apis = Vec::with_capacity(listed.len());
    for (index, api) in listed.iter().enumerate() {
        let place = place.key("apis").item(index).key("schemas");
        let mut components = Components::default();
        for (key, schema) in entries(&api["schemas"]) {
            components.insert(key.to_owned(), schema.clone(), place.key(key));
        }
        apis.push(Arc::new(components));
    }
    apis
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
    apis: &[Arc<Components>],
    place: &Place,
) -> Result<Definition, Vec<Diagnostic>> {
    let mut definition = entry::read_mcp(fields, place, &SourceId::Host)?;
    let damaged = |message: String| {
        let fault = place.key("_meta").key(META_KEY).fault(message);
        let fault = fault.about_tool(&definition.name);
        vec![fault.with_help("`pull` the file again")]
    };
    let kept = Kept::deserialize(kept).map_err(|error| damaged(error.to_string()))?;
    if let Some(api) = kept.api {
        let missing = || damaged(format!("`apis` has no entry {api}"));
        definition.components = Some(Arc::clone(apis.get(api).ok_or_else(missing)?));
    }
    definition.source = SourceId::from(kept.source.as_str());
    definition.source_name = kept.source_name;
    definition.pinned = kept.names;
    definition.returns_text = kept.result == UntypedResult::Text;
    Ok(definition)
}

#[derive(Serialize)]
pub struct PulledFile<'a> {
    pub version: u64,
    pub tools: Vec<PulledTool<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub apis: Vec<PulledApi<'a>>,
}

/// The components that a file's operations lead to.
#[derive(Serialize)]
pub struct PulledApi<'a> {
    pub schemas: BTreeMap<&'a str, Value>,
}

impl<'a> PulledFile<'a> {
    /// A file with what `pull_tool` makes of each definition.
    pub fn new(
        definitions: &[&'a Definition],
        pull_tool: impl Fn(&'a Definition) -> PulledTool<'a>,
    ) -> Self {
        let mut tools: Vec<_> = definitions.iter().copied().map(pull_tool).collect();
        let mut apis = Vec::new();
        for (components, positions) in by_api(definitions.iter().copied()) {
            let mut roots = Vec::new();
            for position in positions {
                tools[position].meta.protoagent.api = Some(apis.len());
                roots.push(&definitions[position].input_schema);
                roots.extend(&definitions[position].output_schema);
            }
            let reached = components.reached_from(roots).into_iter();
            let schemas = reached.map(|(key, schema)| (key, with_sorted_keys(schema)));
            apis.push(PulledApi {
                schemas: schemas.collect(),
            });
        }
        let version = if apis.is_empty() {
            FIRST_VERSION
        } else {
            API_VERSION
        };
        Self {
            version,
            tools,
            apis,
        }
    }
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
    /// For an operation, the index in `apis` of the components that it refers to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    api: Option<usize>,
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
            api: None,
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
