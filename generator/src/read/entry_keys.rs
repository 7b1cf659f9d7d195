//! The keys that providers put in a function's definition, and the ones that look like slips for
//! them.

use serde_json::Value;

use super::fields::{did_you_mean, given, unknown_key};
use crate::diagnostic::{Diagnostic, Place, closest};
use crate::json::{JsonObject, sorted};

pub const MCP_INPUT: &str = "inputSchema";
pub const MCP_OUTPUT: &str = "outputSchema";
pub const INPUT_KEYS: [&str; 5] = [
    MCP_INPUT,
    "parameters",
    "input_schema",
    "parametersJsonSchema",
    "parameters_json_schema",
];
pub const OUTPUT_KEYS: [&str; 6] = [
    MCP_OUTPUT,
    "output_schema",
    "responseJsonSchema",
    "response_json_schema",
    "response",
    "returns",
];
/// The last of the output keys, which people also use for prose about the result.
pub const LOOSE_OUTPUT_KEYS: [&str; 2] = ["response", "returns"];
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

pub fn has_input_schema(fields: &JsonObject) -> bool {
    INPUT_KEYS.iter().any(|key| given(fields, key).is_some())
}

/// Whether an object with no input schema is still a tool, and not some other thing with a name.
pub fn has_only_tool_keys(fields: &JsonObject) -> bool {
    fields.keys().all(|key| is_known(key)) || stray_input(fields).is_some()
}

fn is_known(key: &str) -> bool {
    [&INPUT_KEYS[..], &OUTPUT_KEYS, &OTHER_KEYS]
        .iter()
        .any(|keys| keys.contains(&key))
}

fn unknown_fields(fields: &JsonObject) -> impl Iterator<Item = (&str, &Value)> {
    sorted(fields)
        .into_iter()
        .filter(|(key, value)| !is_known(key) && !value.is_null())
}

/// A key that seems meant as one of `wanted`, and which one.
pub fn misspelt<'a>(
    fields: &'a JsonObject,
    wanted: &[&'static str],
) -> Option<(&'a str, &'static str)> {
    unknown_fields(fields).find_map(|(key, _)| {
        let meant = closest(key, wanted.iter().copied())?;
        // `input_schema` and `inputSchema` are equally near any typo: keep to the style that was
        // written.
        let has_same_style = |word: &&str| word.contains('_') == key.contains('_');
        let in_style = closest(key, wanted.iter().copied().filter(has_same_style));
        Some((key, in_style.unwrap_or(meant)))
    })
}

/// An unknown key that seems to hold the tool's arguments, and the key that was meant.
fn stray_input(fields: &JsonObject) -> Option<(&str, &'static str)> {
    if let Some(found) = misspelt(fields, &INPUT_KEYS) {
        return Some(found);
    }
    let (key, _) = unknown_fields(fields).find(|(key, value)| {
        STRAY_INPUT_KEYS.contains(key)
            || (value.get("properties").is_some() && closest(key, OUTPUT_KEYS).is_none())
    })?;
    Some((key, "parameters"))
}

/// A fault for each key that seems meant as one that the definition lacks.
pub fn typos(fields: &JsonObject, place: &Place) -> Vec<Diagnostic> {
    let strict_output_keys = &OUTPUT_KEYS[..OUTPUT_KEYS.len() - LOOSE_OUTPUT_KEYS.len()];
    let mut slips = Vec::new();
    for keys in [&["description"], strict_output_keys] {
        if keys.iter().all(|key| given(fields, key).is_none()) {
            slips.extend(misspelt(fields, keys));
        }
    }
    if !has_input_schema(fields) {
        slips.extend(stray_input(fields));
    }

    let mut faults = Vec::new();
    for (key, meant) in slips {
        let help = match key {
            "properties" => "a schema's keywords go inside `parameters`".to_owned(),
            _ => did_you_mean(meant),
        };
        faults.push(unknown_key(place, key, help));
    }
    faults
}
