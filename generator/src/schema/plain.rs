//! Recognises a schema that normalising would only put in order. Most are, and copying them is the larger cost.

use serde_json::Value;

use super::TEXT_UNIT;
use super::dialect::TYPE_NAMES;
use super::keywords::{Holds, holds};

const MAX_DEPTH: usize = 16;
const MAX_REQUIRED: usize = 32;

/// Its [size](super::Schema::size), if it is plain and the order of its keys has no bearing on its types.
pub fn size(schema: &Value) -> Option<usize> {
    size_within(schema, MAX_DEPTH)
}

fn size_within(schema: &Value, depth: usize) -> Option<usize> {
    let inner = |schema| size_within(schema, depth.checked_sub(1)?);
    let mut total = 1;
    for (keyword, value) in schema.as_object()? {
        total += match (keyword.as_str(), value) {
            ("type", Value::String(name)) if TYPE_NAMES.contains(&name.as_str()) => 1,
            ("description" | "title" | "format" | "pattern", Value::String(_)) | ("default", _) => {
                scalar(value)?
            }
            ("properties", Value::Object(properties)) => {
                1 + properties.values().map(inner).sum::<Option<usize>>()?
            }
            ("additionalProperties" | "uniqueItems", Value::Bool(_)) => 1,
            ("items" | "additionalProperties", _) => inner(value)?,
            ("enum", Value::Array(values)) => {
                1 + values.iter().map(scalar).sum::<Option<usize>>()?
            }
            ("required", Value::Array(names)) if are_distinct_names(names) => {
                1 + names.iter().map(scalar).sum::<Option<usize>>()?
            }
            ("minimum" | "maximum", Value::Number(_)) => 1,
            (_, Value::Number(count)) if count.is_u64() && holds(keyword) == Holds::Count => 1,
            _ => return None,
        };
    }
    Some(total)
}

fn scalar(value: &Value) -> Option<usize> {
    (!value.is_array() && !value.is_object())
        .then(|| 1 + value.as_str().map_or(0, str::len) / TEXT_UNIT)
}

fn are_distinct_names(names: &[Value]) -> bool {
    names.len() <= MAX_REQUIRED
        && names
            .iter()
            .enumerate()
            .all(|(at, name)| name.is_string() && !names[..at].contains(name))
}
