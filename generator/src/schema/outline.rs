//! The little of a schema that a client needs to give a value its JSON form: where bytes are
//! base64, a moment is a date or a decimal is a string.
//!
//! `_Place` in the stub's client reads it, and describes its format.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::kinds::Kinds;
use super::normal_form::{DEFINITIONS, Schema};
use crate::json::{entries, items};

#[derive(PartialEq, Serialize)]
#[serde(untagged)]
enum Part<'a> {
    /// A scalar's forms, or a reference. It is empty if the schema says nothing of use.
    Words(String),
    Keyed(Keys<'a>),
    Several(Vec<Part<'a>>),
    Tag(&'a Value),
}

type Keys<'a> = BTreeMap<String, Part<'a>>;

impl Part<'_> {
    fn is_empty(&self) -> bool {
        matches!(self, Self::Words(words) if words.is_empty())
    }
}

/// The outline of a tool's arguments, as JSON. `None` if it would say nothing.
pub fn outline(schema: &Schema) -> Option<String> {
    let mut root = keys(&schema.value, false);
    root.retain(|_, part| !part.is_empty());
    if root.is_empty() {
        return None;
    }
    for (name, definition) in entries(&schema.value["$defs"]) {
        // Any of them may be a union's branch.
        root.insert(format!("#{name}"), part(definition, true));
    }
    serde_json::to_string(&root).ok()
}

fn part(schema: &Value, is_branch: bool) -> Part<'_> {
    let mut keys = keys(schema, is_branch);
    if keys.len() > 1 {
        return Part::Keyed(keys);
    }
    match keys.pop_first() {
        None => Part::Words(String::new()),
        Some((key, words)) if key == "is" => words,
        Some((_, Part::Several(mut parts))) if parts.len() == 1 => parts.remove(0),
        Some(entry) => Part::Keyed([entry].into()),
    }
}

fn keys(schema: &Value, is_branch: bool) -> Keys<'_> {
    let kinds = stated_kinds(schema);
    let mut keys = Keys::new();
    let forms = scalar_forms(schema, kinds);
    if !forms.is_empty() {
        keys.insert("is".to_owned(), Part::Words(forms));
    }
    add_fields(schema, kinds, &mut keys);
    add_items(schema, kinds, &mut keys);
    add_further_parts(schema, &mut keys);
    if is_branch {
        add_tags(schema, &mut keys);
    }
    keys
}

fn stated_kinds(schema: &Value) -> Kinds {
    if let Some(types) = schema.get("type") {
        return Kinds::named(types);
    }
    let constants = items(&schema["enum"]).iter().chain(schema.get("const"));
    constants.fold(Kinds::NONE, |kinds, constant| match constant {
        Value::String(_) => kinds.or(Kinds::STRING),
        Value::Number(_) => kinds.or(Kinds::NUMBER),
        _ => kinds,
    })
}

fn scalar_forms(schema: &Value, kinds: Kinds) -> String {
    let says = |keyword: &str, word: &str| {
        let said = schema[keyword].as_str();
        said.is_some_and(|said| said.eq_ignore_ascii_case(word))
    };
    let string = ["base64", "base64url", "date", "date-time"]
        .into_iter()
        .find(|form| says("contentEncoding", form) || says("format", form))
        .or(says("format", "byte").then_some("base64"));
    let mut forms = Vec::new();
    if kinds.has(Kinds::STRING) {
        forms.push(string.unwrap_or("text"));
    } else if kinds == Kinds::NONE {
        forms.extend(string);
    }
    if kinds.has(Kinds::INTEGER) {
        forms.push("number");
    }
    forms.join(" ")
}

fn add_fields<'a>(schema: &'a Value, kinds: Kinds, keys: &mut Keys<'a>) {
    let patterned = entries(&schema["patternProperties"]).map(|(_, inner)| inner);
    let others = ["additionalProperties", "unevaluatedProperties"].map(|keyword| &schema[keyword]);
    let mut others = useful_parts(patterned.chain(others), false);
    let mut has_fields = false;
    for (name, inner) in entries(&schema["properties"]) {
        let inner = part(inner, false);
        // An empty part still keeps its key from being taken for one of the others.
        if !inner.is_empty() || !others.is_empty() {
            keys.insert(format!(".{name}"), inner);
            has_fields = true;
        }
    }
    let others = match others.len() {
        0 if has_fields || !kinds.has(Kinds::OBJECT) => return,
        0 => Part::Words(String::new()),
        1 => others.remove(0),
        _ => union(others),
    };
    keys.insert("*".to_owned(), others);
}

fn add_items<'a>(schema: &'a Value, kinds: Kinds, keys: &mut Keys<'a>) {
    let positions = items(&schema["prefixItems"]);
    for (index, inner) in positions.iter().enumerate() {
        keys.insert(format!("[{index}]"), part(inner, false));
    }
    if kinds.has(Kinds::ARRAY) || !positions.is_empty() || schema.get("items").is_some() {
        keys.insert("[]".to_owned(), part(&schema["items"], false));
    }
}

/// Adds what references, unions and conditions bring to the same place.
fn add_further_parts<'a>(schema: &'a Value, keys: &mut Keys<'a>) {
    let dependent = entries(&schema["dependentSchemas"]).map(|(_, inner)| inner);
    let mut all = useful_parts(items(&schema["allOf"]).iter().chain(dependent), false);
    if let Some(reference) = schema["$ref"].as_str() {
        let name = reference.strip_prefix(DEFINITIONS).unwrap_or_default();
        all.push(Part::Words(format!("#{name}")));
    }
    if schema.get("if").is_some() {
        let mut then = self::keys(&schema["then"], false);
        add_tags(&schema["if"], &mut then);
        let otherwise = self::keys(&schema["else"], false);
        all.push(union(vec![Part::Keyed(then), Part::Keyed(otherwise)]));
    }
    let branches = items(&schema["anyOf"]).iter();
    let any = useful_parts(branches.chain(items(&schema["oneOf"])), true);
    for (key, parts) in [("all", all), ("any", any)] {
        if !parts.is_empty() {
            keys.insert(key.to_owned(), Part::Several(parts));
        }
    }
}

/// Adds each property that can have only one value.
fn add_tags<'a>(schema: &'a Value, keys: &mut Keys<'a>) {
    for (name, inner) in entries(&schema["properties"]) {
        let tag = match items(&inner["enum"]) {
            [only] => only,
            _ => &inner["const"],
        };
        if tag.is_string() || tag.is_boolean() || tag.is_i64() {
            keys.insert(format!("={name}"), Part::Tag(tag));
        }
    }
}

fn useful_parts<'a>(schemas: impl Iterator<Item = &'a Value>, are_branches: bool) -> Vec<Part<'a>> {
    let objects = schemas.filter(|schema| schema.is_object());
    let parts = objects.map(|schema| part(schema, are_branches));
    let mut parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    parts.dedup();
    parts
}

fn union(branches: Vec<Part>) -> Part {
    Part::Keyed([("any".to_owned(), Part::Several(branches))].into())
}
