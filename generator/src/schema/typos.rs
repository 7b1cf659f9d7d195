//! Finds what JSON Schema allows and its author is unlikely to mean.

use serde_json::Value;

use super::keywords::{Holds, holds, respelt};
use super::normal_form::SchemaFault;
use crate::diagnostic::{closest, quoted};
use crate::json::{JsonObject, entries, sorted};
use crate::pointer::with_step;

/// Misspelling one of these silently changes a type or its docs.
const TYPE_KEYWORDS: [&str; 10] = [
    "additionalProperties",
    "allOf",
    "anyOf",
    "default",
    "description",
    "enum",
    "items",
    "oneOf",
    "properties",
    "required",
];
/// How many required names that aren't listed are compared with every one that is.
const MAX_COMPARED: usize = 10;

/// The keywords and required names that look misspelt. The schema must be within the limit on
/// nesting.
pub fn likely_typos(written: &Value, is_of_api: bool) -> Vec<SchemaFault> {
    let mut found = Vec::new();
    visit(written, "", &mut found);
    for (key, component) in entries(&written["components"]["schemas"]).filter(|_| is_of_api) {
        visit(
            component,
            &with_step("/components/schemas", key),
            &mut found,
        );
    }
    found
}

fn visit(schema: &Value, pointer: &str, found: &mut Vec<SchemaFault>) {
    let Value::Object(keywords) = schema else {
        return;
    };
    for (keyword, value) in sorted(keywords) {
        let pointer = with_step(pointer, keyword);
        match (holds(respelt(keyword)), value) {
            (Holds::Unknown, _) => {
                if let Some(meant) = closest(keyword, TYPE_KEYWORDS)
                    && !keywords.contains_key(meant)
                {
                    let message = format!("{} is not a keyword, so it is ignored", quoted(keyword));
                    found.push(typo(&pointer, message, meant));
                }
            }
            (Holds::Names, Value::Array(names)) => {
                if let Value::Object(properties) = &schema["properties"] {
                    check_required(names, properties, &pointer, found);
                }
            }
            (Holds::Schema | Holds::Schemas, Value::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    visit(item, &with_step(&pointer, &index.to_string()), found);
                }
            }
            (Holds::NamedSchemas | Holds::Definitions, Value::Object(entries)) => {
                for (name, entry) in sorted(entries) {
                    visit(entry, &with_step(&pointer, name), found);
                }
            }
            (Holds::Schema, _) => visit(value, &pointer, found),
            _ => {}
        }
    }
}

fn check_required(
    names: &[Value],
    properties: &JsonObject,
    pointer: &str,
    found: &mut Vec<SchemaFault>,
) {
    let names = names.iter().filter_map(Value::as_str);
    let unlisted = names.filter(|name| !properties.contains_key(*name));
    for name in unlisted.take(MAX_COMPARED) {
        if let Some(meant) = closest(name, properties.keys().map(String::as_str)) {
            let message = format!("{} is required, but not among the properties", quoted(name));
            found.push(typo(pointer, message, meant));
        }
    }
}

fn typo(pointer: &str, message: String, meant: &str) -> SchemaFault {
    SchemaFault::new(pointer, message, format!("did you mean {}?", quoted(meant)))
}
