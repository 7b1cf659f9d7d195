//! What a YAML scalar means: the core schema of YAML 1.2.

use saphyr_parser::{ScalarStyle, Tag};
use serde_json::{Number, Value};

use crate::diagnostic::quoted;

/// Refuses a tag such as `!include`, whose meaning only another program knows.
pub fn check_tag(tag: Option<&Tag>) -> Result<(), String> {
    const JSON_TAGS: [&str; 7] = ["str", "int", "float", "bool", "null", "map", "seq"];
    let Some(tag) = tag else {
        return Ok(());
    };
    if tag.is_yaml_core_schema() && JSON_TAGS.contains(&tag.suffix.as_str()) {
        return Ok(());
    }
    let name = quoted(&format!("!{}", tag.suffix));
    Err(format!("the YAML tag {name} has no meaning in JSON"))
}

/// The JSON value of a scalar.
pub fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
    check_tag(tag)?;
    let is_string = match tag {
        Some(tag) => tag.suffix == "str",
        None => style != ScalarStyle::Plain,
    };
    if is_string {
        return Ok(text.into());
    }
    let unsigned = text.trim_start_matches(['+', '-']);
    if unsigned.eq_ignore_ascii_case(".inf") || unsigned.eq_ignore_ascii_case(".nan") {
        return Err("JSON has no NaN or infinity".to_owned());
    }
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => number(text).map_or_else(|| text.into(), Value::Number),
    })
}

fn number(text: &str) -> Option<Number> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    match digits.as_bytes() {
        [b'0', b'x', ..] => Some(
            u64::from_str_radix(text.strip_prefix("0x")?, 16)
                .ok()?
                .into(),
        ),
        [b'0', b'o', ..] => Some(
            u64::from_str_radix(text.strip_prefix("0o")?, 8)
                .ok()?
                .into(),
        ),
        // YAML's versions disagree on `010`, and people mean a code such as a month's.
        [b'0', b'0'..=b'9', ..] => None,
        [b'0'..=b'9' | b'.', ..] => decimal(text),
        _ => None,
    }
}

fn decimal(text: &str) -> Option<Number> {
    if let Ok(whole) = text.parse::<u64>() {
        return Some(whole.into());
    }
    if let Ok(whole) = text.parse::<i64>() {
        return Some(whole.into());
    }
    Number::from_f64(text.parse().ok()?)
}
