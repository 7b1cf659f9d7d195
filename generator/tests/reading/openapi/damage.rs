//! No value in the wrong place makes reading a document, or generating from it, panic.

use std::sync::Arc;

use fastrand::Rng;
use protoagent_generator::internal::{
    Catalog, Language, Lock, PythonModule, Tool, Views, write_definitions,
};
use serde_json::{Value, json};

use super::*;
use crate::support::{definitions, read};

const KEYS: [&str; 10] = [
    "$ref",
    "allOf",
    "oneOf",
    "properties",
    "required",
    "readOnly",
    "discriminator",
    "schema",
    "items",
    "in",
];

fn seed() -> Value {
    let text = json!({"type": "string"});
    let upload = json!({"schema": {"properties": {"f": {"format": "binary"}}}, "encoding": {"f": {"style": "form"}}});
    let form = json!({"name": "f", "in": "formData", "type": "array", "items": text});
    json!({
        "openapi": "3.0.3",
        "servers": [{"url": "{a}", "variables": {"a": {"default": "b"}}}],
        "paths": {"/{id}": {
            "parameters": [{"name": "id", "in": "path", "schema": text}],
            "put": {"requestBody": json_content(named("A")), "responses": {"200": json_content(named("A")), "204": {}}},
            "post": {"requestBody": {"content": {"multipart/form-data": upload}}},
            "patch": {"parameters": [form], "responses": {"200": {"schema": named("B")}}},
        }},
        "components": {"schemas": {
            "A": {"required": ["id"], "properties": {"id": {"readOnly": true}, "kind": text, "next": named("A")},
                  "discriminator": {"propertyName": "kind", "mapping": {"b": "B"}}},
            "B": {"allOf": [named("A"), {"properties": {"kind": text}}], "nullable": true},
        }},
    })
}

fn pointers(value: &Value, pointer: String, found: &mut Vec<String>) {
    let items = value.as_array().into_iter().flatten().enumerate();
    for (index, item) in items {
        pointers(item, format!("{pointer}/{index}"), found);
    }
    for (key, inner) in value.as_object().into_iter().flatten() {
        pointers(
            inner,
            format!("{pointer}/{}", key.replace('/', "~1")),
            found,
        );
    }
    found.push(pointer);
}

fn damage(document: &mut Value, rng: &mut Rng) {
    let mut all = Vec::new();
    pointers(document, String::new(), &mut all);
    all.pop();
    let [place, other] = [(); 2].map(|()| all[rng.usize(..all.len())].clone());
    let new = match rng.u8(..4) {
        0 => rng
            .choice([
                json!(null),
                json!(true),
                json!(2),
                json!("{"),
                json!([[]]),
                json!({}),
            ])
            .unwrap(),
        1 => json!({"$ref": format!("#{other}")}),
        2 => json!(format!("#{other}")),
        _ => document.pointer(&other).unwrap().clone(),
    };
    match document.pointer_mut(&place).unwrap() {
        Value::Object(fields) if rng.bool() => {
            _ = fields.insert(rng.choice(KEYS).unwrap().into(), new)
        }
        old => *old = new,
    }
}

fn generated(catalog: Catalog) -> [String; 2] {
    let module = PythonModule::new(Arc::new(catalog));
    let lock = Lock::default();
    let views = Views::new(&module, &lock);
    views.extended(&|_| true, &Language::ALL);
    [module.excerpt(&|_| true), views.rust().excerpt(&|_| true)]
}

#[test]
fn a_damaged_document_generates_what_its_pulled_file_does() {
    let mut rng = Rng::with_seed(19);
    let (mut tool_count, mut fault_count) = (0, 0);
    for _ in 0..600 {
        let mut document = seed();
        document["openapi"] = rng.choice(["2.0", "3.0.3", "3.1.0"]).into();
        for _ in 0..rng.usize(1..5) {
            damage(&mut document, &mut rng);
        }
        let Ok(loaded) = read(document.to_string()) else {
            continue;
        };
        let pulled = definitions(write_definitions(&Vec::from_iter(&loaded.definitions)));
        let catalog = Catalog::new(loaded.definitions).unwrap();
        let warnings = catalog.tools().iter().flat_map(Tool::warnings);
        for fault in loaded.faults.iter().chain(warnings) {
            assert!(fault.line_and_column().is_some(), "{fault}");
            fault_count += 1;
        }
        for tool in catalog.tools() {
            assert!(tool.arguments_schema().is_object(), "{document}");
            tool.contradictions();
            tool_count += 1;
        }
        assert_eq!(
            generated(catalog),
            generated(Catalog::new(pulled).unwrap()),
            "{document}"
        );
    }
    assert!(
        tool_count > 600 && fault_count > 200,
        "{tool_count} tools, {fault_count} faults"
    );
}
