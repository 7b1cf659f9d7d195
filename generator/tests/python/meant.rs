//! A schema that refuses what it was written for is read as it was meant, or else reported.

use protoagent_generator::internal::{Diagnostic, RustBindings};
use serde_json::{Value, json};

use crate::support::{all, imported, module, object, signature, validator};

fn closed(name: &str) -> Value {
    let mut schema = object(json!({name: {"type": "integer"}}));
    schema["additionalProperties"] = false.into();
    schema
}

fn parameter(schema: Value) -> Value {
    let mut input = object(json!({"v": schema}));
    input["$defs"] = json!({"A": closed("a"), "Empty": {"minLength": 2, "maxLength": 1}});
    input
}

#[track_caller]
fn assert_means(schema: Value, annotation: &str, valid: Value, invalid: Value) {
    let module = module([imported("t", parameter(schema))]);
    let expected = format!("t(v: {annotation}) -> Any");
    assert_eq!(signature(&module, "t"), expected);

    let tool = &module.catalog().tools()[0];
    assert_eq!(tool.rereadings().len(), 1, "{:?}", tool.warnings());
    assert!(tool.ignored_faults().is_empty() && tool.contradictions().is_empty());
    let validator = validator(tool.arguments_schema());
    for value in valid.as_array().unwrap() {
        assert!(validator.is_valid(&json!({"v": value})), "refuses {value}");
    }
    for value in invalid.as_array().unwrap() {
        assert!(!validator.is_valid(&json!({"v": value})), "admits {value}");
    }
}

/// What `check` reports of a schema that is read as it is written.
#[track_caller]
fn reports(source: &str, schema: Value) -> Vec<Diagnostic> {
    let mut definition = imported("t", parameter(schema));
    definition.source = source.into();
    let module = module([definition]);
    let tool = &module.catalog().tools()[0];
    assert!(tool.warnings().is_empty(), "{}", tool.warnings()[0]);
    tool.contradictions()
}

#[test]
fn values_beside_a_list_are_its_items() {
    let schema = json!({"type": "array", "items": {"type": "string"}, "enum": ["a", "b"]});
    assert_means(
        schema,
        r#"list["a"|"b"]"#,
        json!([["a"], []]),
        json!(["a", ["c"]]),
    );
    let quoted =
        json!({"type": ["array", "null"], "items": {"type": "integer"}, "enum": ["1", null]});
    assert_means(
        quoted,
        "list[1]|None",
        json!([[1], null]),
        json!([[2], [null]]),
    );
    let optional = json!({"anyOf": [{"type": "array"}, {"type": "null"}], "enum": ["a"]});
    assert_means(
        optional,
        r#"list["a"]|None"#,
        json!([["a"], null]),
        json!([["b"]]),
    );
}

#[test]
fn null_is_allowed_if_the_type_or_the_values_have_it() {
    let branches = |more: Value| json!([{"type": "string", "enum": ["a"]}, more]);
    for schema in [
        json!({"anyOf": branches(json!({"type": "null", "enum": ["a"]}))}),
        json!({"oneOf": branches(json!({"type": "null", "const": "a"}))}),
        json!({"anyOf": [{"type": "string"}, {"type": "null"}], "enum": ["a"]}),
        json!({"type": ["string", "null"], "enum": ["a"]}),
        json!({"type": ["string", "null"], "const": "a"}),
        json!({"type": "string", "enum": ["a", null]}),
    ] {
        assert_means(schema, r#""a"|None"#, json!(["a", null]), json!(["b"]));
    }
}

#[test]
fn values_take_the_type_beside_them() {
    for (kind, values, annotation, valid, invalid) in [
        (
            "integer",
            json!(["1", "2"]),
            "1|2",
            json!([1, 2]),
            json!([3, "1"]),
        ),
        (
            "string",
            json!([1, true]),
            r#""1"|"true""#,
            json!(["1", "true"]),
            json!([1, "2"]),
        ),
        (
            "boolean",
            json!(["True", "false"]),
            "bool",
            json!([true, false]),
            json!(["True"]),
        ),
        (
            "boolean",
            json!([0, 1]),
            "bool",
            json!([true, false]),
            json!([1]),
        ),
        (
            "integer",
            json!(["1", "all"]),
            r#"1|"all""#,
            json!([1, "all"]),
            json!([2, "b"]),
        ),
    ] {
        assert_means(
            json!({"type": kind, "enum": values}),
            annotation,
            valid,
            invalid,
        );
    }
    assert_means(
        json!({"type": "integer", "const": "7"}),
        "7",
        json!([7]),
        json!([8]),
    );
}

#[test]
fn a_one_of_with_a_branch_that_nothing_can_take_is_an_any_of() {
    let dates = json!({"oneOf": [{"type": "string", "format": "date"}, {"type": "string"}]});
    assert_means(dates, "str", json!(["a"]), json!([1]));
    let numbers = json!({"oneOf": [{"type": "integer"}, {"type": "number"}]});
    assert_means(numbers, "float", json!([1, 1.5]), json!(["a"]));
    let repeated = json!({"oneOf": [{"const": 1}, {"const": 1, "title": "One"}]});
    assert_means(repeated, "1", json!([1]), json!([2]));

    let optional =
        |name: &str| json!({"type": "object", "properties": {name: {"type": "integer"}}});
    let objects = json!({"oneOf": [optional("a"), optional("b")]});
    assert_means(
        objects,
        "{a?: int}|{b?: int}",
        json!([{"a": 1}, {"b": 1}]),
        json!([1]),
    );
}

#[test]
fn a_required_name_that_is_forbidden_is_optional() {
    let mut schema = closed("a");
    schema["required"] = json!(["a", "b"]);
    let valid = json!([{"a": 1}, {"a": 1, "b": ""}]);
    assert_means(
        schema,
        "{a: int, b?: Any}",
        valid,
        json!([{"b": 1}, {"a": 1, "c": 1}]),
    );
}

#[test]
fn closed_parts_are_closed_together() {
    let base = json!({"$ref": "#/$defs/A"});
    let (mut extending, mut beside) = (closed("b"), closed("b"));
    extending["allOf"] = json!([base]);
    beside["$ref"] = base["$ref"].clone();
    let invalid = json!([{"a": 1}, {"a": 1, "b": ""}, {"a": 1, "b": 1, "c": 1}]);
    for (schema, annotation) in [
        (
            json!({"allOf": [closed("a"), closed("b")]}),
            "{a: int, b: int}",
        ),
        (json!({"allOf": [closed("b"), base]}), "{b: int, a: int}"),
        (extending, "{b: int, a: int}"),
        (beside, "{b: int, a: int}"),
    ] {
        assert_means(
            schema,
            annotation,
            json!([{"a": 1, "b": 1}]),
            invalid.clone(),
        );
    }
}

#[test]
fn a_part_that_is_merged_stays_closed_where_it_is_used_alone() {
    let base = json!({"$ref": "#/$defs/A"});
    let mut input = parameter(json!({"allOf": [base, closed("b")]}));
    input["properties"]["alone"] = base;
    let module = module([imported("t", input)]);
    let validator = validator(module.catalog().tools()[0].arguments_schema());
    let both = json!({"a": 1, "b": 1});
    assert!(validator.is_valid(&json!({"v": both, "alone": {"a": 1}})));
    assert!(!validator.is_valid(&json!({"v": both, "alone": both})));
}

#[test]
fn arguments_with_properties_are_an_object() {
    let mut input = closed("a");
    input["type"] = "string".into();
    assert_eq!(
        signature(&module([imported("t", input)]), "t"),
        "t(a: int) -> Any"
    );
}

#[test]
fn types_that_a_lenient_reading_adds_take_no_others_names() {
    let taking = |name, parameters| imported(name, object(parameters));
    let (sizes, seats) = (json!({"enum": ["s", "l"]}), json!({"enum": ["aisle"]}));
    let quoted = json!({"type": "integer", "enum": ["1", "2"]});
    let module = module([
        taking("a", json!({"room_size": quoted, "seat_kind": seats})),
        taking("b", json!({"bed_size": sizes, "v": {"$ref": "#/gone"}})),
        taking(
            "c",
            json!({"room_size": sizes, "seat_kind": {"enum": ["window"]}}),
        ),
    ]);
    let source = RustBindings::new(module.catalog()).source(&all);
    for name in ["ARoomSize", "ASeatKind", "CSeatKind"] {
        assert!(source.contains(&format!("pub enum {name} ")), "no {name}");
    }
    for alias in ["RoomSize", "BBedSize", "CRoomSize"] {
        let line = format!("pub use self::SOrLSize as {alias};");
        assert!(source.contains(&line), "{source}");
    }
}

#[test]
fn what_has_no_plain_meaning_is_reported_once_with_the_way_out() {
    let field = |kind: &str| object(json!({"a": {"type": kind}}));
    for (schema, reason) in [
        (
            json!({"type": "integer", "minimum": 2, "maximum": 1}),
            "`minimum` is above",
        ),
        (
            json!({"type": "integer", "exclusiveMinimum": 1, "exclusiveMaximum": 2}),
            "no integer",
        ),
        (json!({"minimum": 1, "exclusiveMaximum": 1}), "no number"),
        (
            json!({"type": "array", "minItems": 2, "maxItems": 1}),
            "`minItems` is above",
        ),
        (json!({"items": {"$ref": "#/$defs/Empty"}}), "/$defs/Empty"),
        (json!({"enum": []}), "is empty"),
        (json!({"enum": ["a"], "const": "b"}), "none in common"),
        (
            json!({"enum": ["abc"], "maxLength": 2}),
            "within its bounds",
        ),
        (json!({"type": "object", "enum": ["a"]}), "has its type"),
        (
            json!({"allOf": [{"type": "string"}, {"type": "null"}]}),
            "no type in common",
        ),
        (
            json!({"allOf": [field("string"), field("null")]}),
            "for `a`",
        ),
        (
            json!({"type": "string", "anyOf": [{"type": "array"}, {"type": "null"}]}),
            "every branch",
        ),
        (
            json!({"required": ["c"], "oneOf": [closed("a"), closed("b")]}),
            "`c` is required",
        ),
        (
            json!({"type": "string", "not": {"type": "string"}}),
            "`not`",
        ),
        (json!({"oneOf": [true, true]}), "fits another too"),
        (json!({"enum": [["a"]], "minItems": 2}), "within its bounds"),
        (
            json!({"items": {"enum": ["a"]}, "minItems": 2, "uniqueItems": true}),
            "more unique items",
        ),
        (json!({"$ref": "#"}), "`v` is required and leads back"),
        (
            object(json!({"parent": {"allOf": [{"$ref": "#"}]}})),
            "`v` is required and leads back",
        ),
    ] {
        let found = reports("mcp:s", schema.clone());
        assert_eq!(found.len(), 1, "{schema}");
        let text = found[0].to_string();
        assert!(
            text.contains(reason) && text.contains("skip_validation"),
            "{text}"
        );
    }
}

#[test]
fn a_user_tool_is_read_as_written_and_reported() {
    let found = reports("python_tools", json!({"type": "integer", "enum": ["1"]}));
    assert!(!found[0].to_string().contains("skip_validation"));
}

#[test]
fn sound_and_deliberate_schemas_are_left_alone() {
    let tagged = |tag: &str| object(json!({"kind": {"const": tag}}));
    for schema in [
        json!(false),
        json!({"not": {}}),
        json!({"anyOf": [{"not": {}}, {"type": "string"}]}),
        json!({"not": {"minimum": 2, "maximum": 1}}),
        json!({"type": "number", "enum": [1, 1.5]}),
        json!({"type": "array", "enum": [["a"]]}),
        json!({"type": "integer", "minimum": 1, "maximum": 1}),
        json!({"type": "string", "enum": ["a"], "nullable": true}),
        json!({"items": {"enum": ["a"]}, "minItems": 2}),
        json!({"items": {"enum": ["a", "b"]}, "minItems": 2, "uniqueItems": true}),
        json!({"prefixItems": [{}], "items": {"const": 1}, "minItems": 2, "uniqueItems": true}),
        json!({"$ref": "#", "nullable": true}),
        json!({"type": "array", "items": {"$ref": "#"}}),
        json!({"type": "object", "properties": {"parent": {"$ref": "#"}}}),
        json!({"type": ["object", "null"], "properties": {"a": {"$ref": "#"}}, "required": ["a"]}),
        json!({"oneOf": [tagged("a"), tagged("b")]}),
        json!({"oneOf": [closed("a"), closed("b")]}),
        json!({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}),
        json!({"oneOf": [{"type": "number"}, {}]}),
        json!({"allOf": [{"$ref": "#/$defs/A"}, {"required": ["a"]}]}),
    ] {
        assert!(reports("mcp:s", schema.clone()).is_empty(), "{schema}");
    }
}
