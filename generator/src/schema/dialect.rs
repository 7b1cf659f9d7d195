//! The spellings of old drafts, OpenAPI, Gemini and hand-written schemas, in 2020-12's words.

use serde_json::{Map, Number, Value, json};

use super::keywords::{Holds, holds};
use crate::lookup::Lookup;

pub const TYPE_NAMES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

/// The draft that a schema declares, as far as it changes the schema's meaning.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Draft {
    UpTo4,
    UpTo7,
    Of2019,
    Current,
}

impl Draft {
    pub fn of(schema: &Value) -> Self {
        let declared = schema
            .find("$schema")
            .and_then(Value::as_str)
            .unwrap_or_default();
        let names = [
            ("draft-03", Self::UpTo4),
            ("draft-04", Self::UpTo4),
            ("draft-0", Self::UpTo7),
            ("2019-09", Self::Of2019),
        ];
        names
            .iter()
            .find(|(name, _)| declared.contains(name))
            .map_or(Self::Current, |(_, draft)| *draft)
    }
}

/// The JSON types that a programming language's type name stands for. `any` stands for itself.
pub fn type_names(written: &str) -> Option<Vec<&'static str>> {
    let lower = written.trim().to_ascii_lowercase();
    if let Some(inner) = lower
        .strip_prefix("optional[")
        .and_then(|rest| rest.strip_suffix(']'))
    {
        return Some(vec![type_name(inner)?, "null"]);
    }
    type_name(&lower)
        .map(|name| vec![name])
        .or_else(|| lower.split('|').map(type_name).collect())
}

fn type_name(lower: &str) -> Option<&'static str> {
    let lower = lower.trim();
    if lower.ends_with("[]") && !lower.contains('|') {
        return Some("array");
    }
    let base = if lower.ends_with([']', '>']) {
        lower.split(['[', '<']).next()?
    } else {
        lower
    };
    Some(match base {
        "string" | "str" | "text" | "char" | "date" | "datetime" | "date-time" | "uuid"
        | "file" => "string",
        "integer" | "int" | "long" | "short" | "int32" | "int64" | "bigint" => "integer",
        "number" | "float" | "double" | "decimal" | "float32" | "float64" => "number",
        "boolean" | "bool" => "boolean",
        "array" | "list" | "tuple" | "set" | "arraylist" => "array",
        "object" | "dict" | "dictionary" | "map" | "hashmap" | "record" => "object",
        "null" | "none" | "nonetype" => "null",
        "any" | "unknown" | "json" | "type_unspecified" | "" => "any",
        _ => return None,
    })
}

pub fn number(value: &Value) -> Option<Number> {
    match value {
        Value::Number(number) => Some(number.clone()),
        Value::String(text) => text.trim().parse().ok(),
        _ => None,
    }
}

pub fn count(value: &Value) -> Option<u64> {
    let number = number(value)?;
    number.as_u64().or_else(|| {
        number
            .as_f64()
            .filter(|n| *n >= 0.0 && n.fract() == 0.0)
            .map(|n| n as u64)
    })
}

pub fn flag(value: &Value) -> Option<bool> {
    value
        .as_bool()
        .or_else(|| value.as_str()?.to_ascii_lowercase().parse().ok())
}

/// Whether an annotation has the form that the metaschema asks for. One that doesn't is dropped.
pub fn is_sound_annotation(keyword: &str, value: &Value) -> bool {
    match keyword {
        "default" => true,
        "examples" => value.is_array(),
        "deprecated" | "readOnly" | "writeOnly" => value.is_boolean(),
        _ => value.is_string(),
    }
}

/// Draft-04's `"exclusiveMinimum": true` beside `minimum`.
pub fn move_exclusive_bounds(schema: &mut Map<String, Value>) {
    for (exclusive, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if let Some(&Value::Bool(is_set)) = schema.find(exclusive) {
            schema.remove(exclusive);
            if is_set && let Some(bound) = schema.remove(bound) {
                schema.insert(exclusive.to_owned(), bound);
            }
        }
    }
}

/// Gemini's enums hold only strings, even where the type is `INTEGER`.
pub fn unquote_enum(written: &Map<String, Value>, schema: &mut Map<String, Value>) {
    if matches!(
        written.find("type").and_then(Value::as_str),
        Some("INTEGER" | "NUMBER")
    ) && let Some(Value::Array(values)) = schema.get_mut("enum")
    {
        for value in values {
            if let Some(number) = number(value) {
                *value = number.into();
            }
        }
    }
}

/// OpenAPI's `nullable`.
pub fn allow_null(schema: &mut Map<String, Value>) {
    if ["$ref", "allOf", "anyOf", "oneOf", "not", "if", "const"]
        .iter()
        .any(|keyword| schema.contains_key(*keyword))
    {
        let (annotations, mut rest): (Map<_, _>, Map<_, _>) = std::mem::take(schema)
            .into_iter()
            .partition(|(keyword, _)| holds(keyword) == Holds::Annotation);
        rest.sort_keys();
        *schema = annotations;
        schema.insert(
            "anyOf".to_owned(),
            Value::Array(vec![rest.into(), json!({"type": "null"})]),
        );
        return;
    }
    for (keyword, null) in [("type", json!("null")), ("enum", Value::Null)] {
        match schema.get_mut(keyword) {
            Some(Value::Array(values)) if !values.contains(&null) => values.push(null),
            Some(name @ Value::String(_)) if *name != null => {
                *name = Value::Array(vec![name.take(), null])
            }
            _ => {}
        }
    }
}

/// Adds names to `required`, each once.
pub fn require<'a>(schema: &mut Map<String, Value>, names: impl IntoIterator<Item = &'a str>) {
    let mut names = names.into_iter().peekable();
    if names.peek().is_some() {
        let listed = schema.remove("required").unwrap_or_default();
        let listed = listed
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        schema.insert(
            "required".to_owned(),
            unique(listed.chain(names.map(|name| -> &str { name }))),
        );
    }
}

pub fn unique<'a>(names: impl IntoIterator<Item = &'a str>) -> Value {
    let mut seen = foldhash::HashSet::default();
    names
        .into_iter()
        .filter(|name| seen.insert(*name))
        .collect()
}
