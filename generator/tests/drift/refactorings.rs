//! Another spelling of a schema is no change, in either direction, in arguments or in a result.

use serde_json::{Value, json};

use crate::support::{check, returning, taking, with_x};

#[track_caller]
fn assert_all_alike(spellings: &[Value]) {
    let mut rows = Vec::new();
    for old in spellings {
        rows.extend(spellings.iter().map(|new| json!([old, new])));
    }
    check(taking, rows.clone().into());
    check(returning, rows.into());
}

#[track_caller]
fn assert_values_alike(spellings: Value) {
    let roots: Vec<Value> = spellings.as_array().unwrap().iter().map(with_x).collect();
    assert_all_alike(&roots);
}

#[test]
fn null_has_many_spellings() {
    assert_values_alike(json!([
        {"type": ["string", "null"], "maxLength": 3, "description": "A."},
        {"type": "string", "nullable": true, "maxLength": 3, "description": "A."},
        {"anyOf": [{"type": "null"}, {"type": "string", "maxLength": 3}], "description": "A."},
        {"oneOf": [{"type": "string", "maxLength": 3, "description": "A."}, {"type": "null"}]},
    ]));
}

#[test]
fn so_has_a_list_of_values() {
    assert_values_alike(json!([
        {"enum": [1, 2, 3]},
        {"type": "number", "enum": [3.0, 1, 2], "title": "Size", "examples": [1]},
        {"oneOf": [{"const": 2}, {"const": 3}, {"const": 1}]},
        {"anyOf": [{"enum": [1, 2]}, {"const": 3}]},
        {"type": "integer", "exclusiveMinimum": 0, "maximum": 3.5},
    ]));
}

#[test]
fn definitions_can_be_inlined_renamed_split_and_unrolled() {
    let node =
        |next| json!({"type": "object", "properties": {"id": {"type": "integer"}, "next": next}});
    let to = |name| json!({"$ref": format!("#/$defs/{name}")});
    assert_values_alike(json!([
        {"$ref": "#/$defs/A", "$defs": {"A": node(to("A"))}},
        {"allOf": [to("B")], "$defs": {"B": node(node(to("B")))}},
        {"$ref": "#/$defs/A", "$defs": {"A": node(to("B")), "B": node(to("A"))}},
        {"$ref": "#/$defs/A", "$defs": {
            "Base": {"type": "object", "properties": {"id": {"type": "integer"}}},
            "A": {"allOf": [to("Base"), {"properties": {"next": to("A")}}]},
        }},
    ]));
}

#[test]
fn a_closed_object_can_be_closed_by_either_keyword() {
    let (a, b) = (json!({"a": {"type": "string"}}), json!({"b": {}}));
    assert_values_alike(json!([
        {"type": "object", "properties": {"a": a["a"], "b": {}}, "additionalProperties": false},
        {"type": "object", "allOf": [{"properties": a}], "properties": b, "unevaluatedProperties": false},
    ]));
    let closing = |a| json!({"anyOf": [{"properties": {"a": a}}, {"properties": b}], "unevaluatedProperties": false});
    assert_values_alike(json!([
        closing(json!({"type": ["string", "null"]})),
        closing(json!({"anyOf": [{"type": "string"}, {"type": "null"}]})),
    ]));
}

#[test]
fn the_draft_can_change() {
    let s = json!({"type": "string"});
    assert_all_alike(&[
        json!({
            "$schema": "http://json-schema.org/draft-04/schema#",
            "properties": {
                "pair": {"items": [s, {"$ref": "#/definitions/S"}], "additionalItems": false},
                "size": {"minimum": 0, "exclusiveMinimum": true},
            },
            "dependencies": {"pair": ["size"]},
            "definitions": {"S": s},
        }),
        json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "properties": {"pair": {"prefixItems": [s, s], "maxItems": 2}, "size": {"exclusiveMinimum": 0}},
            "dependentRequired": {"pair": ["size"]},
        }),
    ]);
}
