//! Finds what JSON Schema allows and its author is unlikely to mean.

use serde_json::Value;

use super::keywords::{Holds, holds, respelt};
use super::{Fault, push_step, sorted};
use crate::diagnostic::{closest, quoted};

/// Misspelling one of these silently changes a type.
const WEIGHTY: [&str; 10] = [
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
/// Each required name that isn't listed is compared with every one that is.
const MAX_COMPARED: usize = 10;

/// For a schema that is within the limit on nesting.
pub(crate) fn likely_typos(written: &Value) -> Vec<Fault> {
    let mut found = Vec::new();
    visit(written, "", &mut found);
    found
}

fn visit(schema: &Value, pointer: &str, found: &mut Vec<Fault>) {
    let Value::Object(keywords) = schema else {
        return;
    };
    for (keyword, value) in sorted(keywords) {
        let pointer = below(pointer, keyword);
        let mut report = |message, meant: &str| {
            found.push(Fault {
                pointer: pointer.clone(),
                message,
                help: format!("did you mean {}?", quoted(meant)),
            });
        };
        match (holds(respelt(keyword)), value) {
            (Holds::Unknown, _) => {
                if let Some(meant) =
                    closest(keyword, WEIGHTY).filter(|meant| !keywords.contains_key(*meant))
                {
                    report(
                        format!("{} is not a keyword, so it is ignored", quoted(keyword)),
                        meant,
                    );
                }
            }
            (Holds::Names, Value::Array(names)) => {
                let Some(listed) = schema["properties"].as_object() else {
                    continue;
                };
                let unlisted = names
                    .iter()
                    .filter_map(Value::as_str)
                    .filter(|name| !listed.contains_key(*name));
                for name in unlisted.take(MAX_COMPARED) {
                    if let Some(meant) = closest(name, listed.keys().map(String::as_str)) {
                        report(
                            format!("{} is required, but not among the properties", quoted(name)),
                            meant,
                        );
                    }
                }
            }
            (Holds::Schema | Holds::Schemas, Value::Array(items)) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(at, item)| visit(item, &below(&pointer, &at.to_string()), found));
            }
            (Holds::NamedSchemas | Holds::Definitions, Value::Object(entries)) => {
                sorted(entries)
                    .into_iter()
                    .for_each(|(name, entry)| visit(entry, &below(&pointer, name), found));
            }
            (Holds::Schema, _) => visit(value, &pointer, found),
            _ => {}
        }
    }
}

fn below(pointer: &str, step: &str) -> String {
    let mut pointer = pointer.to_owned();
    push_step(&mut pointer, step);
    pointer
}
