//! One function's definition, in any provider's spelling.

use serde_json::{Value, json};

use super::{
    json::parse_json,
    values::{Object, did_you_mean, given, must_be, sorted, take},
};
use crate::{
    definition::{Definition, Origin},
    diagnostic::{Diagnostic, Place, closest, quoted},
    source_id::SourceId,
};

const MCP_INPUT: &str = "inputSchema";
const MCP_OUTPUT: &str = "outputSchema";
const INPUT_KEYS: [&str; 5] = [
    MCP_INPUT,
    "parameters",
    "input_schema",
    "parametersJsonSchema",
    "parameters_json_schema",
];
const OUTPUT_KEYS: [&str; 6] = [
    MCP_OUTPUT,
    "output_schema",
    "responseJsonSchema",
    "response_json_schema",
    "response",
    "returns",
];
/// Output keys that people also use for prose about the result.
const LOOSE_OUTPUT_KEYS: [&str; 2] = ["response", "returns"];
/// Keys that no provider reads, but which plainly hold a tool's arguments.
const STRAY_INPUT_KEYS: [&str; 8] = [
    "args",
    "args_schema",
    "arguments",
    "input",
    "inputs",
    "params",
    "properties",
    "schema",
];
/// The other keys that providers put in a definition.
const OTHER_KEYS: [&str; 14] = [
    "$schema",
    "_meta",
    "annotations",
    "behavior",
    "cache_control",
    "defer_loading",
    "description",
    "execution",
    "icons",
    "input_examples",
    "name",
    "strict",
    "title",
    "type",
];

pub(super) fn has_input_schema(fields: &Object) -> bool {
    INPUT_KEYS.iter().any(|key| given(fields, key).is_some())
}

/// Whether an object with no input schema is still a tool, and not some other thing with a name.
pub(super) fn has_only_tool_keys(fields: &Object) -> bool {
    fields.keys().all(|key| is_known(key)) || stray_input(fields).is_some()
}

fn is_known(key: &str) -> bool {
    [&INPUT_KEYS[..], &OUTPUT_KEYS, &OTHER_KEYS]
        .iter()
        .any(|keys| keys.contains(&key))
}

fn unknown_fields(fields: &Object) -> impl Iterator<Item = (&String, &Value)> {
    sorted(fields)
        .into_iter()
        .filter(|(key, value)| !is_known(key) && !value.is_null())
}

/// A key that seems meant as one of `wanted`, and which one.
fn misspelt<'a>(fields: &'a Object, wanted: &[&'static str]) -> Option<(&'a str, &'static str)> {
    unknown_fields(fields).find_map(|(key, _)| {
        // `input_schema` and `inputSchema` are equally near any typo: keep to the style that was written.
        let in_style = wanted
            .iter()
            .copied()
            .filter(|word| word.contains('_') == key.contains('_'));
        let meant = closest(key, wanted.iter().copied())?;
        Some((key.as_str(), closest(key, in_style).unwrap_or(meant)))
    })
}

fn stray_input(fields: &Object) -> Option<(&str, &'static str)> {
    misspelt(fields, &INPUT_KEYS).or_else(|| {
        let holds_arguments = |(key, value): &(&String, &Value)| {
            STRAY_INPUT_KEYS.contains(&key.as_str())
                || (value.get("properties").is_some() && closest(key, OUTPUT_KEYS).is_none())
        };
        unknown_fields(fields)
            .find(holds_arguments)
            .map(|(key, _)| (key.as_str(), "parameters"))
    })
}

/// Reads a definition in a file, where a key that looks misspelt is a fault.
pub(super) fn read_written(
    fields: Object,
    place: &Place,
    source: &SourceId,
) -> Result<Definition, Vec<Diagnostic>> {
    let faults = typos(&fields, place);
    Entry {
        fields,
        place,
        faults,
        is_mcp: false,
    }
    .read(source)
}

/// Reads a definition from a server or from `pull`, where only MCP's keys count.
pub(super) fn read_mcp(
    fields: Object,
    place: &Place,
    source: &SourceId,
) -> Result<Definition, Vec<Diagnostic>> {
    Entry {
        fields,
        place,
        faults: Vec::new(),
        is_mcp: true,
    }
    .read(source)
}

pub(super) fn not_an_object(found: &Value, place: &Place) -> Diagnostic {
    place.fault(must_be("a tool's definition", "an object", found))
}

fn typos(fields: &Object, place: &Place) -> Vec<Diagnostic> {
    let lacks = |keys: &[&str]| keys.iter().all(|key| given(fields, key).is_none());
    let strict_output_keys = &OUTPUT_KEYS[..OUTPUT_KEYS.len() - LOOSE_OUTPUT_KEYS.len()];
    let optional = [&["description"], strict_output_keys]
        .into_iter()
        .filter(|keys| lacks(keys));
    let input = if lacks(&INPUT_KEYS) {
        stray_input(fields)
    } else {
        None
    };
    let fault = |(key, meant): (&str, &str)| {
        let help = match key {
            "properties" => "a schema's keywords go inside `parameters`".to_owned(),
            _ => did_you_mean(meant),
        };
        place
            .key_fault(key, format!("unknown key {}", quoted(key)))
            .with_help(help)
    };
    optional
        .filter_map(|keys| misspelt(fields, keys))
        .chain(input)
        .map(fault)
        .collect()
}

struct Entry<'a> {
    fields: Object,
    place: &'a Place,
    faults: Vec<Diagnostic>,
    /// Whether it is known to be in MCP's shape, so that there is nothing to guess.
    is_mcp: bool,
}

impl Entry<'_> {
    fn read(mut self, source: &SourceId) -> Result<Definition, Vec<Diagnostic>> {
        let name = self.name();
        let description = self.text("description").unwrap_or_default();
        let input = self.schema(if self.is_mcp {
            &[MCP_INPUT]
        } else {
            &INPUT_KEYS
        });
        let output = self.schema(if self.is_mcp {
            &[MCP_OUTPUT]
        } else {
            &OUTPUT_KEYS
        });
        let name = match name {
            Some(name) if self.faults.is_empty() => name,
            Some(name) => {
                return Err(self
                    .faults
                    .into_iter()
                    .map(|fault| fault.about_tool(&name))
                    .collect());
            }
            None => return Err(self.faults),
        };

        let no_arguments = || json!({"type": "object", "properties": {}});
        let absent_path = if self.is_mcp || self.fields.contains_key(MCP_INPUT) {
            MCP_INPUT
        } else {
            "parameters"
        };
        let (input_path, input_schema) = input.unwrap_or_else(|| (absent_path, no_arguments()));
        let (output_path, output_schema) = output.unzip();
        let mut definition = Definition::new(&name, source.clone(), &description, input_schema);
        definition.output_schema = output_schema;
        definition.returns_text = input_path == MCP_INPUT;
        definition.read_only = self.fields.get("annotations").is_some_and(|hints| {
            ["readOnlyHint", "read_only_hint"]
                .iter()
                .any(|hint| hints.get(hint) == Some(&Value::Bool(true)))
        });
        let output = output_path.unwrap_or(MCP_OUTPUT);
        Ok(definition.written_at(Origin {
            entry: self.place.clone(),
            input: input_path,
            output,
        }))
    }

    fn name(&mut self) -> Option<String> {
        if given(&self.fields, "name").is_none() {
            let message = "this tool has no `name`";
            self.faults.push(match misspelt(&self.fields, &["name"]) {
                Some((key, meant)) => self
                    .place
                    .key_fault(key, message)
                    .with_help(did_you_mean(meant)),
                None => self.place.fault(message),
            });
        }
        let name = self.text("name")?;
        if name.is_empty() {
            self.faults
                .push(self.place.key("name").fault("this tool's `name` is empty"));
            return None;
        }
        Some(name)
    }

    fn text(&mut self, key: &str) -> Option<String> {
        match take(&mut self.fields, key)? {
            Value::String(text) => Some(text),
            other => {
                self.faults.push(self.place.key(key).fault(must_be(
                    &quoted(key),
                    "a string",
                    &other,
                )));
                None
            }
        }
    }

    /// The schema under whichever of `keys` is there, and the path to it.
    fn schema(&mut self, keys: &[&'static str]) -> Option<(&'static str, Value)> {
        let mut found: Option<(&str, Value)> = None;
        for &key in keys {
            let Some(value) = take(&mut self.fields, key) else {
                continue;
            };
            match &found {
                _ if LOOSE_OUTPUT_KEYS.contains(&key)
                    && (found.is_some() || !value.is_object()) => {}
                None => found = Some((key, value)),
                Some((_, first)) if *first == value => {}
                Some((first, _)) => {
                    let message = format!("`{first}` and `{key}` give different schemas");
                    self.faults.push(
                        self.place
                            .key_fault(key, message)
                            .with_help("keep one of them"),
                    );
                }
            }
        }
        let (path, schema) = if self.is_mcp { found? } else { unboxed(found?) };
        match schema {
            Value::Object(_) | Value::Bool(_) => return Some((path, schema)),
            // What PHP and Lua write for an empty object.
            Value::Array(ref items) if items.is_empty() => return None,
            // Some APIs and databases hold a schema as JSON text.
            Value::String(ref text) => {
                if let Ok(parsed @ Value::Object(_)) = parse_json("", text) {
                    return Some((path, parsed));
                }
            }
            _ => {}
        }
        self.faults
            .push(self.place.join(&format!("/{path}")).fault(must_be(
                &quoted(path),
                "a JSON Schema",
                &schema,
            )));
        None
    }
}

/// Bedrock spells its keys as MCP does, but keeps each schema inside `{"json": ...}`.
fn unboxed((key, mut schema): (&'static str, Value)) -> (&'static str, Value) {
    let path = match key {
        MCP_INPUT => "inputSchema/json",
        MCP_OUTPUT => "outputSchema/json",
        "input_schema" => "input_schema/json",
        _ => return (key, schema),
    };
    let inner = schema
        .as_object_mut()
        .filter(|object| object.len() == 1)
        .and_then(|object| take(object, "json"));
    inner.map_or((key, schema), |inner| (path, inner))
}
