//! What a YAML scalar means: the core schema of YAML 1.2, and the JSON Schema keyword that it belongs to.

use saphyr_parser::{ScalarStyle, Tag};
use serde_json::{Number, Value};

use crate::{diagnostic::quoted, read::values::Object};

/// Keywords that never take a word, so that YAML 1.1's `yes` and `no` can only be booleans there.
const FLAGS: [&str; 12] = [
    "additionalItems",
    "additionalProperties",
    "deprecated",
    "nullable",
    "readOnly",
    "readOnlyHint",
    "read_only_hint",
    "required",
    "unevaluatedItems",
    "unevaluatedProperties",
    "uniqueItems",
    "writeOnly",
];

/// Keywords whose values are data, in which no key is a keyword.
pub(super) const DATA_KEYWORDS: [&str; 4] = ["const", "default", "enum", "examples"];

/// Refuses a tag such as `!include`, whose meaning only another program knows.
pub(super) fn check_tag(tag: Option<&Tag>) -> Result<(), String> {
    const JSON_TAGS: [&str; 7] = ["str", "int", "float", "bool", "null", "map", "seq"];
    match tag {
        Some(tag) if !(tag.is_yaml_core_schema() && JSON_TAGS.contains(&tag.suffix.as_str())) => {
            Err(format!(
                "the YAML tag {} has no meaning in JSON",
                quoted(&format!("!{}", tag.suffix))
            ))
        }
        _ => Ok(()),
    }
}

pub(super) fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
    check_tag(tag)?;
    if tag.map_or(style != ScalarStyle::Plain, |tag| tag.suffix == "str") {
        return Ok(text.into());
    }
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ if [".inf", ".nan"].iter().any(|word| {
            text.trim_start_matches(['+', '-'])
                .eq_ignore_ascii_case(word)
        }) =>
        {
            return Err("JSON has no NaN or infinity".to_owned());
        }
        _ => number(text).map_or_else(|| text.into(), Value::Number),
    })
}

fn number(text: &str) -> Option<Number> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    match digits.as_bytes() {
        [b'0', b'x', ..] => u64::from_str_radix(text.strip_prefix("0x")?, 16)
            .ok()
            .map(Number::from),
        [b'0', b'o', ..] => u64::from_str_radix(text.strip_prefix("0o")?, 8)
            .ok()
            .map(Number::from),
        // YAML's versions disagree on `010`, and people mean a code such as a month's.
        [b'0', b'0'..=b'9', ..] => None,
        [b'0'..=b'9' | b'.', ..] => (text.parse::<u64>().ok().map(Number::from))
            .or_else(|| text.parse::<i64>().ok().map(Number::from))
            .or_else(|| Number::from_f64(text.parse().ok()?)),
        _ => None,
    }
}

/// Reads the words of a schema that YAML alone would get wrong, where the keyword leaves no doubt.
pub(super) fn mend_keywords(schema: &mut Object, is_alternative: bool) {
    let is_boolean = schema.get("type").is_some_and(|name| name == "boolean");
    let is_bare_alternative = is_alternative && schema.len() == 1;
    for (key, value) in schema {
        match (key.as_str(), &mut *value) {
            ("type", Value::Null) if is_bare_alternative => *value = "null".into(),
            ("type", Value::Array(names)) => {
                names
                    .iter_mut()
                    .filter(|name| name.is_null())
                    .for_each(|name| *name = "null".into());
            }
            (key, Value::String(word))
                if FLAGS.contains(&key) || (is_boolean && key == "default") =>
            {
                match word.to_ascii_lowercase().as_str() {
                    "yes" | "on" => *value = true.into(),
                    "no" | "off" => *value = false.into(),
                    _ => {}
                }
            }
            _ => {}
        }
    }
}
