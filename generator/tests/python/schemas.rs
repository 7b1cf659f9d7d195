//! Each kind of schema: its valid values pass the type checker and validation and arrive unchanged, and
//! values of a wrong type are flagged.

use serde_json::{Value, json};

use crate::support::{Project, all, module, object, python_call, signature, tool, validator};

/// By tool name: its input schema, valid arguments, and arguments of a wrong type.
fn cases() -> Value {
    let (string, integer) = (json!({"type": "string"}), json!({"type": "integer"}));
    let one = |schema: Value| object(json!({"v": schema}));
    let defining = |definitions: Value| {
        let mut schema = one(json!({"$ref": "#/$defs/Top"}));
        schema["$defs"] = definitions;
        schema
    };
    let list = |items: &Value| json!({"type": "array", "items": items});
    let (top, small, large) = (
        json!({"$ref": "#/$defs/Top"}),
        object(json!({"x": string})),
        object(json!({"x": string, "y": integer})),
    );
    let cases = [
        (
            "recursion_through_a_union",
            defining(
                json!({"Top": {"anyOf": [integer, list(&top), {"type": "object", "additionalProperties": top}]}}),
            ),
            json!([{"v": 1}, {"v": [[1], {"k": [2]}]}]),
            json!([{"v": [{"k": "s"}]}]),
        ),
        (
            "recursion_to_the_root",
            json!({"type": "object", "properties": {"n": integer, "next": {"$ref": "#"}}}),
            json!([{"next": {"next": {"n": 1}}}]),
            json!([{"next": {"next": {"n": "s"}}}]),
        ),
        (
            "reference_into_properties",
            object(json!({"a/b c": small, "v": {"$ref": "#/properties/a~1b%20c/properties/x"}})),
            json!([{"a/b c": {"x": "s"}, "v": "s"}]),
            json!([{"a/b c": {"x": "s"}, "v": 1}]),
        ),
        (
            "reference_by_anchor_and_id",
            json!({"$id": "https://example.com/a/root", "type": "object",
            "properties": {"v": {"$ref": "#count"}, "w": {"$ref": "../b/word"}},
            "$defs": {"n": {"$anchor": "count", "type": "integer"}, "s": {"$id": "/b/word", "type": "string"}}}),
            json!([{"v": 1, "w": "s"}]),
            json!([{"v": "s"}, {"w": 1}]),
        ),
        (
            "dynamic_reference",
            one(json!({"$id": "urn:words", "$ref": "urn:list", "$defs": {
            "word": {"$dynamicAnchor": "item", "type": "string"},
            "list": {"$id": "urn:list", "type": "array", "items": {"$dynamicRef": "#item"}, "$defs": {"any": {"$dynamicAnchor": "item"}}}}})),
            json!([{"v": ["s"]}]),
            json!([{"v": [1]}]),
        ),
        (
            "root_union_beside_properties",
            json!({"type": "object", "properties": {"note": string}, "oneOf": [small, object(json!({"n": integer}))]}),
            json!([{"note": "s", "x": "s"}, {"n": 1}]),
            json!([{"note": 1, "n": 1}, {"n": "s"}]),
        ),
        (
            "union_beside_properties",
            one(
                json!({"type": "object", "properties": {"note": string}, "oneOf": [
            object(json!({"kind": {"const": "a"}, "size": integer})), object(json!({"kind": {"const": "b"}, "size": string}))]}),
            ),
            json!([{"v": {"kind": "a", "size": 1, "note": "s"}}]),
            json!([{"v": {"kind": "b", "size": 1}}]),
        ),
        (
            "all_of",
            one(json!({"allOf": [small, {"properties": {"x": {"enum": ["s", 1]}, "y": integer}}]})),
            json!([{"v": {"x": "s", "y": 1}}]),
            json!([{"v": {"x": "t"}}, {"v": {"y": 1}}]),
        ),
        (
            "conditions",
            json!({"type": "object", "properties": {"mode": string},
            "if": object(json!({"mode": {"const": "long"}})), "then": object(json!({"days": integer}))}),
            json!([{"mode": "short"}, {"mode": "long", "days": 2}]),
            json!([{"mode": "long", "days": "s"}]),
        ),
        (
            "boolean_schemas",
            json!({"type": "object", "properties": {"all": true, "none": false, "empty": {"enum": []}}}),
            json!([{}, {"all": null}, {"all": [{}]}]),
            json!([{"none": 1}, {"empty": "s"}]),
        ),
        (
            "says_nothing",
            json!({"$schema": "https://json-schema.org/draft/2020-12/schema"}),
            json!([{}, {"a": 1, "b": null}]),
            json!([]),
        ),
        (
            "broken_defaults",
            json!({"type": "object", "properties": {"a": {"type": "integer", "default": "ten"}, "b": {"enum": ["x"], "default": null}}}),
            json!([{}, {"a": 1}]),
            json!([{"a": "ten"}]),
        ),
        (
            "look_ahead",
            one(json!({"type": "string", "pattern": "^(?=.*\\d)\\w+$"})),
            json!([{"v": "a1"}]),
            json!([{"v": 1}]),
        ),
        (
            "python_type_names",
            object(
                json!({"d": {"type": "dict"}, "f": {"type": "float"}, "t": {"type": "tuple"}, "a": {"type": "any"}}),
            ),
            json!([{"d": {"k": 1}, "f": 1, "t": [1], "a": null}]),
            json!([{"d": [], "f": 1, "t": [], "a": 1}]),
        ),
        (
            "mixed_enum",
            one(json!({"enum": ["it's \"x\"", 0.5, 2, false, null]})),
            json!([{"v": "it's \"x\""}, {"v": 0.5}, {"v": 2}, {"v": false}, {"v": null}]),
            json!([{"v": "s"}]),
        ),
        (
            "tuples",
            one(json!({"type": "array", "prefixItems": [string, integer], "items": false})),
            json!([{"v": ["s", 1]}, {"v": []}]),
            json!([{"v": ["s", null]}]),
        ),
        (
            "typed_extra_keys",
            one(
                json!({"type": "object", "properties": {"x": string}, "additionalProperties": integer}),
            ),
            json!([{"v": {"x": "s", "other": 1}}]),
            json!([{"v": {"other": []}}]),
        ),
        (
            "no_type_allows_other_kinds",
            one(json!({"properties": {"x": string}})),
            json!([{"v": {"x": "s"}}, {"v": 1}, {"v": null}]),
            json!([{"v": {"x": 1}}]),
        ),
        (
            "union_of_lists",
            one(json!({"anyOf": [list(&small), list(&json!({"enum": ["a"]}))]})),
            json!([{"v": [{"x": "s"}]}, {"v": ["a"]}, {"v": []}]),
            json!([{"v": [1]}]),
        ),
        (
            "one_objects_keys_include_anothers",
            one(json!({"anyOf": [small, large]})),
            json!([{"v": {"x": "s"}}, {"v": {"x": "s", "y": 1}}]),
            json!([{"v": {"x": 1}}]),
        ),
        (
            "zod_optional",
            one(json!({"anyOf": [{"not": {}}, string]})),
            json!([{"v": "s"}]),
            json!([{"v": 1}]),
        ),
        (
            "openapi_inheritance",
            defining(json!({
            "Top": {"type": "object", "properties": {"name": string}, "anyOf": [{"$ref": "#/$defs/Cat"}, {"$ref": "#/$defs/Dog"}]},
            "Cat": {"allOf": [top, object(json!({"lives": integer}))]}, "Dog": {"allOf": [top, object(json!({"breed": string}))]}})),
            json!([{"v": {"name": "s", "lives": 9}}, {"v": {"breed": "s"}}]),
            json!([{"v": {"lives": "s"}}]),
        ),
        (
            "keys_named_like_annotations",
            one(object(
                json!({"list": list(&string), "str": string, "int": integer}),
            )),
            json!([{"v": {"list": ["s"], "str": "s", "int": 1}}]),
            json!([{"v": {"list": [1], "str": "s", "int": 1}}]),
        ),
    ];
    cases
        .into_iter()
        .map(|(name, schema, valid, wrong)| {
            (
                name,
                json!({"schema": schema, "valid": valid, "wrong": wrong}),
            )
        })
        .collect()
}

#[test]
fn valid_values_pass_and_wrong_types_are_flagged() {
    let cases = cases();
    let module = module(
        cases
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, case)| tool(name, case["schema"].clone())),
    );
    let (mut valid_calls, mut wrong_calls, mut expected) =
        (String::new(), String::new(), Vec::new());
    for tool in module.catalog().tools() {
        let (name, validator) = (&tool.definition().name, validator(tool.arguments_schema()));
        for arguments in cases[name]["valid"].as_array().unwrap() {
            assert!(validator.is_valid(arguments), "{name} refuses {arguments}");
            valid_calls += &format!("{}\n", python_call(&module, tool, arguments));
            expected.push(arguments.clone());
        }
        for arguments in cases[name]["wrong"].as_array().unwrap() {
            assert!(!validator.is_valid(arguments), "{name} admits {arguments}");
            wrong_calls += &format!("{}  # wrong\n", python_call(&module, tool, arguments));
        }
    }
    let project = Project::new(&module);
    assert_eq!(project.run(&valid_calls), expected);
    let script = valid_calls + &wrong_calls;
    project.assert_mypy(&script);
    project.assert_pyright(&script);
    project.assert_lint_free();
}

#[test]
fn a_tool_takes_extras_only_where_its_schema_says_so_or_lists_nothing() {
    let declared = |schema: Value| {
        let module = module([tool("t", schema)]);
        module.catalog().tools()[0]
            .declared_arguments()
            .map(|names| names.iter().cloned().collect::<Vec<_>>().join(" "))
    };
    for open in [
        json!({"type": "object"}),
        json!({"required": ["a"]}),
        json!({"properties": {}, "additionalProperties": true}),
        json!({"properties": {"a": {}}, "patternProperties": {"^x": {}}, "additionalProperties": false}),
        json!({"anyOf": [{"properties": {"a": {}}}, {"additionalProperties": {"type": "string"}}]}),
    ] {
        assert_eq!(declared(open.clone()), None, "{open}");
    }
    assert_eq!(declared(json!({"properties": {}})).unwrap(), "");
    assert_eq!(
        declared(json!({"additionalProperties": false})).unwrap(),
        ""
    );
    let scattered = json!({
        "$ref": "#/$defs/Base", "$defs": {"Base": {"properties": {"a": {}}}}, "required": ["b"],
        "allOf": [{"properties": {"c": {}}}], "oneOf": [{"properties": {"d": {}}}, {"required": ["e"]}],
        "if": {"properties": {"f": {}}}, "else": {"properties": {"g": {}}}, "dependentRequired": {"a": ["h"]},
    });
    assert_eq!(declared(scattered).unwrap(), "a b c d e f g h");
}

#[test]
fn required_parameters_come_first_in_their_own_order() {
    let branch = |required: Value| json!({"properties": {"kind": {}}, "required": required});
    let schema = json!({
        "properties": {"a": {}, "y": {}, "z": {}}, "required": ["z", "y"],
        "anyOf": [branch(json!(["kind", "a"])), branch(json!(["kind"]))],
    });
    assert_eq!(
        signature(&module([tool("t", schema)]), "t"),
        "t(z: Any, y: Any, kind: Any, a?: Any) -> Any"
    );
}

#[test]
fn a_shared_type_is_written_once_and_an_unused_one_never() {
    let schema = |start: &str| {
        json!({
            "type": "object",
            "properties": {"v": {"$ref": format!("#/$defs/{start}")}, "point": object(json!({"x": {"type": "number"}}))},
            "$defs": {
                "Folder": object(json!({"files": {"type": "array", "items": {"$ref": "#/$defs/File"}}})),
                "File": {"type": "object", "properties": {"folder": {"$ref": "#/$defs/Folder"}}},
                "Spare": object(json!({"never": {"type": "string"}})),
            },
        })
    };
    let stub = module([tool("a", schema("Folder")), tool("b", schema("File"))]).stub(&all);
    let classes: Vec<_> = stub
        .lines()
        .filter_map(|line| {
            line.strip_prefix("    class ")?
                .strip_suffix("(TypedDict):")
        })
        .collect();
    assert_eq!(classes, ["File", "Folder", "Point"]);
}

#[test]
fn a_module_can_be_shared_between_threads() {
    let module = module([tool("t", json!({}))]);
    let borrowed = std::thread::scope(|scope| scope.spawn(|| module.stub(&all)).join().unwrap());
    let moved = std::thread::spawn(move || module.stub(&all));
    assert_eq!(moved.join().unwrap(), borrowed);
}
