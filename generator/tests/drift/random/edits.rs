//! Random edits of a schema: some change what it allows, and some only its spelling.

use fastrand::Rng;
use protoagent_generator::internal::{edit_subschemas, visit_subschemas};
use serde_json::{Map, Value, json};

use super::schemas::{add_keyword, pick, schema, value};

/// Changes one subschema.
pub fn mutate(rng: &mut Rng, root: &mut Value) {
    let mut pointers = Vec::new();
    visit_subschemas(root, &mut |pointer, part| {
        pointers.extend(part.is_object().then(|| pointer.to_owned()));
        true
    });
    let pointer = pick(rng, &pointers);
    let part = root.pointer_mut(&pointer).unwrap();
    let keywords = part.as_object().unwrap().keys();
    let keywords: Vec<String> = keywords.filter(|it| *it != "$defs").cloned().collect();
    match (rng.usize(..8), rng.choice(keywords)) {
        (0 | 1, Some(keyword)) => _ = part.as_object_mut().unwrap().remove(&keyword),
        (2..=4, Some(keyword)) => mutate_keyword(rng, &keyword, &mut part[&keyword]),
        (5, _) if !pointer.is_empty() => {
            let keyword = pick(rng, &["anyOf", "anyOf", "oneOf", "allOf"]);
            *part = json!({keyword: [part.take(), schema(rng, 1)]});
        }
        _ => add_keyword(rng, part, 1),
    }
}

fn mutate_keyword(rng: &mut Rng, keyword: &str, held: &mut Value) {
    match (keyword, &mut *held) {
        ("type", _) => *held = json!(pick(rng, &["integer", "number", "string", "object"])),
        (_, Value::Array(listed)) if listed.len() > 1 && rng.bool() => {
            listed.remove(rng.usize(..listed.len()));
        }
        ("enum", Value::Array(listed)) => listed.push(value(rng, 1)),
        ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(listed)) => {
            listed.push(schema(rng, 1));
        }
        ("properties", Value::Object(fields)) => {
            let name = pick(rng, &["a", "b", "z"]);
            if fields.remove(name).is_none() {
                fields.insert(name.to_owned(), schema(rng, 1));
            }
        }
        (_, Value::Number(_)) => *held = rng.u8(1..5).into(),
        (_, Value::Bool(flag)) => *flag = !*flag,
        _ => {}
    }
}

/// Respells many subschemas, and moves some into definitions.
pub fn refactor(rng: &mut Rng, root: &mut Value) {
    let mut definitions = Map::new();
    edit_subschemas(root, &mut |pointer, part| {
        if pointer.is_empty() {
            return;
        }
        if part["$ref"] == "#/$defs/Node" {
            part["$ref"] = "#/$defs/Renamed".into();
        }
        for keyword in ["enum", "anyOf", "oneOf", "allOf", "type"] {
            if let Some(Value::Array(listed)) = part.get_mut(keyword) {
                rng.shuffle(listed);
            }
        }
        match rng.usize(..5) {
            0 => {
                let name = format!("D{}", definitions.len());
                let reference = json!({"$ref": format!("#/$defs/{name}")});
                definitions.insert(name, std::mem::replace(part, reference));
            }
            1 => *part = json!({"allOf": [part.take()]}),
            _ => respell(rng, part),
        }
    });
    definitions.insert("Renamed".to_owned(), root["$defs"]["Node"].take());
    root["$defs"] = definitions.into();
}

fn respell(rng: &mut Rng, part: &mut Value) {
    let keywords = part.as_object_mut().unwrap();
    if let Some(Value::Array(names)) = keywords.get("type").cloned() {
        let branches = names.into_iter().map(|name| {
            let mut branch = part.clone();
            branch["type"] = name;
            branch
        });
        *part = json!({"anyOf": Vec::from_iter(branches)});
    } else if let Some(value) = keywords.remove("const") {
        keywords.insert("enum".to_owned(), json!([value]));
    } else if !keywords.contains_key("anyOf")
        && rng.bool()
        && let Some(Value::Array(values)) = keywords.remove("enum")
    {
        part["anyOf"] = values.iter().map(|value| json!({"const": value})).collect();
    }
}
