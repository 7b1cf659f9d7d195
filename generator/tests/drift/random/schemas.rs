//! Random schemas, and values for them, over so few names and numbers that they often meet.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const KEYS: [&str; 4] = ["a", "b", "ab", "x1"];
const TYPES: [&str; 7] = [
    "object", "array", "string", "integer", "number", "boolean", "null",
];
const PATTERNS: [&str; 5] = ["^a", "b$", "^x", "^[a-z]*$", "^(?!b)"];
const TEXTS: [&str; 7] = ["", "a", "b", "ab", "x1", "abc", "é"];
const NUMBERS: [f64; 8] = [-1.0, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 6.0];

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// An object with a definition, which can refer to itself.
pub fn root(rng: &mut Rng) -> Value {
    let mut root = object(rng, 2);
    root["$defs"] = json!({"Node": object(rng, 1)});
    root
}

fn object(rng: &mut Rng, depth: usize) -> Value {
    let mut schema = json!({"type": "object", "properties": named(rng, &KEYS, depth)});
    for _ in 0..rng.usize(..3) {
        add_keyword(rng, &mut schema, depth);
    }
    schema
}

pub fn schema(rng: &mut Rng, depth: usize) -> Value {
    let mut schema = match rng.usize(..if depth == 0 { 7 } else { 14 }) {
        0..=2 => json!({"type": pick(rng, &TYPES)}),
        3 => json!({"type": [pick(rng, &TYPES[..6]), "null"]}),
        4 => json!({"enum": several(rng, |rng| value(rng, 1))}),
        5 => json!({"const": value(rng, 0)}),
        6 => json!({}),
        7 | 8 => return object(rng, depth - 1),
        9 => json!({"type": "array", "items": member(rng, depth - 1)}),
        10 => json!({"anyOf": several(rng, |rng| schema(rng, depth - 1))}),
        11 => json!({"oneOf": several(rng, |rng| schema(rng, depth - 1))}),
        12 => json!({"oneOf": Vec::from_iter((0..3).map(|tag| tagged(rng, tag)))}),
        _ => json!({"allOf": several(rng, |rng| fragment(rng, depth - 1))}),
    };
    if rng.bool() {
        add_keyword(rng, &mut schema, depth);
    }
    schema
}

/// The schema of something inside a value, where a reference makes no endless cycle.
fn member(rng: &mut Rng, depth: usize) -> Value {
    match rng.usize(..12) {
        0 => json!({"$ref": "#/$defs/Node"}),
        _ => schema(rng, depth),
    }
}

fn tagged(rng: &mut Rng, tag: u8) -> Value {
    let fields = json!({"a": {"const": tag}, "b": member(rng, 0)});
    json!({"type": "object", "properties": fields, "required": ["a"]})
}

/// A schema with no type, as conditions and the parts of an `allOf` often are.
fn fragment(rng: &mut Rng, depth: usize) -> Value {
    let mut schema = json!({});
    add_keyword(rng, &mut schema, depth);
    schema
}

fn several<T>(rng: &mut Rng, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(1..4)).map(|_| make(rng)).collect()
}

fn named(rng: &mut Rng, names: &[&str], depth: usize) -> Value {
    let entries = several(rng, |rng| (pick(rng, names).to_owned(), member(rng, depth)));
    Map::from_iter(entries).into()
}

/// Sets a keyword that suits the schema's type.
pub fn add_keyword(rng: &mut Rng, schema: &mut Value, depth: usize) {
    let name = schema["type"].as_str().or(schema["type"][0].as_str());
    let suited = match name
        .unwrap_or_else(|| pick(rng, &["object", "object", "string", "number", "array"]))
    {
        _ if depth > 0 && rng.usize(..5) == 0 => "not if anyOf oneOf allOf",
        "object" => {
            "required required properties additionalProperties additionalProperties patternProperties \
             unevaluatedProperties propertyNames minProperties maxProperties dependentRequired dependentSchemas"
        }
        "array" => "items prefixItems unevaluatedItems minItems maxItems uniqueItems contains",
        "string" => "minLength maxLength pattern",
        _ => "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
    };
    let keyword = pick(rng, &Vec::from_iter(suited.split(' ')));
    let inner = depth.saturating_sub(1);
    schema[keyword] = match keyword {
        "required" => json!([pick(rng, &KEYS)]),
        "properties" => named(rng, &KEYS, inner),
        "patternProperties" => named(rng, &PATTERNS, inner),
        "propertyNames" => json!({"pattern": pick(rng, &PATTERNS)}),
        "dependentRequired" => json!({pick(rng, &KEYS): [pick(rng, &KEYS)]}),
        "dependentSchemas" => json!({pick(rng, &KEYS): fragment(rng, inner)}),
        "additionalProperties" | "unevaluatedProperties" | "unevaluatedItems" | "items" => {
            match rng.usize(..4) {
                0 | 1 => false.into(),
                2 => true.into(),
                _ => member(rng, inner),
            }
        }
        "prefixItems" => several(rng, |rng| member(rng, inner)).into(),
        "contains" => {
            schema[pick(rng, &["minContains", "maxContains"])] = rng.u8(..3).into();
            member(rng, inner)
        }
        "uniqueItems" => true.into(),
        "pattern" => pick(rng, &PATTERNS).into(),
        "multipleOf" => pick(rng, &[0.5, 1.0, 1.5, 2.0, 3.0]).into(),
        "not" => fragment(rng, inner),
        "if" => {
            for _ in 0..2 {
                schema[pick(rng, &["then", "else"])] = fragment(rng, inner);
            }
            fragment(rng, inner)
        }
        "anyOf" | "oneOf" | "allOf" => several(rng, |rng| fragment(rng, inner)).into(),
        _ if keyword.ends_with("imum") => pick(rng, &NUMBERS).into(),
        _ => rng.u8(..4).into(),
    };
}

/// Any value.
pub fn value(rng: &mut Rng, depth: usize) -> Value {
    let first_type = if depth == 0 { 2 } else { 0 };
    let schema = json!({"type": pick(rng, &TYPES[first_type..])});
    sample(rng, &schema, &schema, depth)
}

/// A value that has a fair chance of fitting a part of the normal form `root`.
pub fn sample(rng: &mut Rng, root: &Value, schema: &Value, depth: usize) -> Value {
    if let Some(target) = schema["$ref"].as_str() {
        return sample(rng, root, root.pointer(&target[1..]).unwrap(), depth);
    }
    if let Some(value) = schema.get("const") {
        return value.clone();
    }
    let mut one_of = |keyword: &str| rng.choice(schema[keyword].as_array()?);
    if let Some(value) = one_of("enum") {
        return value.clone();
    }
    let branch = ["anyOf", "oneOf", "allOf"]
        .into_iter()
        .find_map(&mut one_of);
    let name = match (one_of("type").unwrap_or(&schema["type"]).as_str(), branch) {
        (Some(name), _) => name,
        (None, Some(branch)) => return sample(rng, root, branch, depth),
        (None, None) => pick(rng, &TYPES),
    };
    let inside = |rng: &mut Rng, listed: Option<&Value>, rest: &str| {
        sample(
            rng,
            root,
            listed.unwrap_or(&schema[rest]),
            depth.saturating_sub(1),
        )
    };
    match name {
        "object" => {
            let mut fields = Map::new();
            let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
            for key in KEYS.into_iter().chain(["z"]).filter(|_| depth > 0) {
                let listed = schema["properties"].get(key);
                let odds = if listed.is_some() { 2 } else { 7 };
                if required.contains(&key.into()) || rng.usize(..odds) == 0 {
                    fields.insert(key.to_owned(), inside(rng, listed, "additionalProperties"));
                }
            }
            fields.into()
        }
        "array" => {
            let positions = 0..rng.usize(..=depth.min(1) * 4);
            positions
                .map(|at| inside(rng, schema["prefixItems"].get(at), "items"))
                .collect()
        }
        "string" => pick(rng, &TEXTS).into(),
        "integer" => rng.i8(-2..8).into(),
        "number" => pick(rng, &NUMBERS).into(),
        "boolean" => rng.bool().into(),
        _ => Value::Null,
    }
}
