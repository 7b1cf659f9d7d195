//! Old drafts and loose spellings mean the same to types and to validation.

use protoagent_generator::internal::{Catalog, ResultKind};
use serde_json::{Value, json};

use crate::support::{module, module_of, object, returning, signature, tool, validator};

/// Checks a parameter's type, and that validation admits the first value and refuses the second.
#[track_caller]
fn assert_reads(schema: Value, annotation: &str, valid: Value, invalid: Value) {
    assert_root_reads(object(json!({"v": schema})), annotation, valid, invalid);
}

#[track_caller]
fn assert_root_reads(schema: Value, annotation: &str, valid: Value, invalid: Value) {
    let module = module([tool("t", schema)]);
    assert_eq!(
        signature(&module, "t"),
        format!("t(v: {annotation}) -> Any")
    );
    let validator = validator(module.catalog().tools()[0].arguments_schema());
    assert!(validator.is_valid(&json!({"v": valid})), "refuses {valid}");
    assert!(
        !validator.is_valid(&json!({"v": invalid})),
        "admits {invalid}"
    );
}

#[test]
fn old_spellings_work_whatever_draft_is_declared() {
    let pair = json!({"type": "array", "items": [{"type": "integer", "minimum": 0, "exclusiveMinimum": true}], "additionalItems": false});
    for draft in [
        json!(null),
        json!("http://json-schema.org/draft-04/schema#"),
        json!("https://json-schema.org/draft/2020-12/schema"),
        json!("mine"),
    ] {
        let schema = json!({"$schema": draft, "properties": {"v": pair}, "required": ["v"]});
        assert_root_reads(schema.clone(), "list[int]", json!([1]), json!([0]));
        assert_root_reads(schema, "list[int]", json!([]), json!([1, 1]));
    }
}

#[test]
fn a_property_can_mark_itself_required() {
    let marked = json!({"type": "object", "properties": {"a": {"type": "string", "required": true}, "b": {"required": false}}});
    assert_reads(marked, "{a: str, b?: Any}", json!({"a": ""}), json!({}));
}

#[test]
fn dependencies_hold_names_or_schemas() {
    let dependent =
        json!({"type": "object", "dependencies": {"a": ["b"], "c": {"required": ["d"]}}});
    assert_reads(
        dependent.clone(),
        "dict",
        json!({"a": 1, "b": 1}),
        json!({"a": 1}),
    );
    assert_reads(dependent, "dict", json!({"c": 1, "d": 1}), json!({"c": 1}));
}

#[test]
fn keywords_beside_a_reference_count_from_2019_on() {
    let schema = |draft: &str| {
        json!({
            "$schema": draft, "required": ["v"], "definitions": {"n": {"type": "integer"}},
            "properties": {"v": {"$ref": "#/definitions/n", "maximum": 5}},
        })
    };
    assert_root_reads(
        schema("http://json-schema.org/draft-07/schema#"),
        "int",
        json!(6),
        json!("6"),
    );
    assert_root_reads(
        schema("https://json-schema.org/draft/2019-09/schema"),
        "int",
        json!(5),
        json!(6),
    );
}

#[test]
fn nullable_adds_null_to_anything() {
    assert_reads(
        json!({"type": "string", "nullable": true}),
        "str|None",
        json!(null),
        json!(1),
    );
    assert_reads(
        json!({"type": "string", "enum": ["a"], "nullable": true}),
        "\"a\"|None",
        json!(null),
        json!("b"),
    );
    assert_reads(
        json!({"allOf": [{"type": "integer"}], "nullable": true}),
        "int|None",
        json!(null),
        json!("b"),
    );
}

#[test]
fn geminis_strings_are_numbers() {
    let list = json!({"type": "ARRAY", "max_items": "1", "items": {"type": "INTEGER", "format": "enum", "enum": ["1", "2"]}});
    assert_reads(list, "list[1|2]", json!([2]), json!([1, 2]));
}

#[test]
fn pythons_optional_is_a_type_or_null() {
    assert_reads(
        json!({"type": "Optional[str]"}),
        "str|None",
        json!(null),
        json!(1),
    );
}

#[test]
fn a_type_name_stands_for_a_schema() {
    assert_reads(
        json!({"type": "List[int]", "items": "int"}),
        "list[int]",
        json!([1]),
        json!(["1"]),
    );
}

#[test]
fn keywords_that_say_nothing_are_dropped() {
    assert_reads(
        json!({"type": "bool", "enum": null, "description": 5, "anyOf": []}),
        "bool",
        json!(true),
        json!(1),
    );
}

#[test]
fn an_empty_list_is_no_properties_and_a_string_one_name() {
    assert_reads(
        json!({"type": "object", "properties": [], "required": "a"}),
        "dict",
        json!({"a": 1}),
        json!({}),
    );
}

#[test]
fn a_pasted_schema_keeps_its_own_definitions() {
    let pasted = json!({"type": "array", "items": {"$ref": "#/$defs/N"}, "$defs": {"N": {"type": "integer"}}});
    assert_reads(pasted, "list[int]", json!([1]), json!(["1"]));
}

#[test]
fn a_broken_definition_that_nothing_uses_does_no_harm() {
    let mut schema = object(json!({"v": {"$ref": "#/components/schemas/Count"}}));
    schema["components"] = json!({"schemas": {"Count": {"type": "int"}}});
    schema["$defs"] = json!({"a": {"$ref": "elsewhere.json"}, "b": {"type": "nonsense"}});
    assert_root_reads(schema, "int", json!(1), json!("1"));
}

#[test]
fn a_format_never_rejects() {
    let mut schema = object(json!({"v": {"type": "string", "format": "email"}}));
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    assert_root_reads(schema, "str<email>", json!("no address"), json!(1));
}

#[test]
fn a_user_tool_is_forgiven_nothing() {
    let strictly = |schema: Value| {
        let mut definition = tool("t", object(json!({"v": schema})));
        definition.source = "python_tools".into();
        Catalog::new(vec![definition]).unwrap()
    };
    for slip in [
        json!({"type": "str"}),
        json!({"required": true}),
        json!({"maxItems": "1"}),
        json!({"items": [{}]}),
        json!("string"),
    ] {
        assert_eq!(strictly(slip.clone()).faults().len(), 1, "{slip}");
    }
    assert_eq!(
        signature(
            &module_of(strictly(json!({"type": "string", "nullable": true}))),
            "t"
        ),
        "t(v: str) -> Any"
    );
}

#[test]
fn the_definition_alone_decides_the_kind_of_result() {
    let plain = object(json!({"result": {"type": "int"}}));
    let mut boxed = plain.clone();
    boxed["x-fastmcp-wrap-result"] = true.into();
    let mut text = tool("text", object(json!({})));
    text.returns_text = true;
    let module = module([
        returning("boxed", boxed),
        tool("json", object(json!({}))),
        returning("plain", plain),
        text,
    ]);
    let read = |name| {
        (
            module.catalog().get(name).unwrap().result_kind(),
            signature(&module, name),
        )
    };
    assert_eq!(
        read("boxed"),
        (ResultKind::Boxed, "boxed() -> int".to_owned())
    );
    assert_eq!(read("json"), (ResultKind::Json, "json() -> Any".to_owned()));
    assert_eq!(
        read("plain"),
        (
            ResultKind::Structured,
            "plain() -> {result: int}".to_owned()
        )
    );
    assert_eq!(
        read("text"),
        (ResultKind::Text, "text() -> Text".to_owned())
    );
    assert!(
        validator(
            module
                .catalog()
                .get("boxed")
                .unwrap()
                .result_schema()
                .unwrap()
        )
        .is_valid(&json!({"result": 1}))
    );
}

#[test]
fn a_reference_can_differ_from_its_base_by_a_query_alone() {
    let mut schema = object(json!({"v": {"$ref": "?part=count"}}));
    schema["$id"] = "https://example.com/tools/t.json".into();
    schema["$defs"] = json!({"Count": {"$id": "t.json?part=count", "type": "integer"}});
    assert_root_reads(schema, "int", json!(1), json!("1"));
}
