//! The schema for editors accepts what `find_user_tools` does.

use protoagent_generator::internal::{DEFAULT_SET, NEVER_BRIDGED};
use serde_json::{Value, json};

use crate::support::*;

fn single_tools() -> Vec<Value> {
    let changes = json!({
        "description": ["", " \n", 1, null],
        "parameters": [{}, true, [], {"type": "string"}, {"type": ["object"]}, {"type": "object", "properties": {}}],
        "returns": [{}, true, false, null, "text", []],
        "timeout_seconds": [0, 1, 5.0, 5.5, 300, 301, -1, "5", null],
        "$schema": ["tool.schema.json"],
        "name": ["echo", 1, "a/b"],
        "extra": [1],
    });
    let changed = changes
        .as_object()
        .unwrap()
        .iter()
        .flat_map(|(key, values)| {
            values
                .as_array()
                .unwrap()
                .iter()
                .map(move |value| with(user_tool(), json!({key: value})))
        });
    changed
        .chain([
            user_tool(),
            json!({"description": "A."}),
            json!({"parameters": {"type": "object"}}),
            json!(1),
        ])
        .collect()
}

#[test]
fn the_schema_and_the_reader_agree() {
    let schema = serde_json::from_str(include_str!("../../../schemas/tool.schema.json")).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();

    let (longest, too_long) = ("n".repeat(64), "n".repeat(65));
    let names = ["a-b", "A_1", "", "a b", "*", "é", &longest, &too_long]
        .into_iter()
        .chain(DEFAULT_SET)
        .chain(NEVER_BRIDGED);
    let mut files = single_tools();
    files.extend(
        single_tools()
            .into_iter()
            .filter(Value::is_object)
            .map(|tool| json!([with(json!({"name": "a"}), tool)])),
    );
    files.extend(names.map(|name| json!([listed_tool(name)])));
    files.extend([
        json!([]),
        json!([user_tool()]),
        json!([1]),
        json!({"tools": []}),
        json!({"tools": {}}),
    ]);
    files.extend(["$schema", "extra"].map(|key| json!({key: "x", "tools": [listed_tool("a")]})));

    let dir = ToolsDir::new();
    let mut accepted = 0;
    for file in &files {
        dir.define("echo", "tools.json", file);
        let found = dir.find();
        assert_eq!(validator.is_valid(file), found.faults.is_empty(), "{file}");
        accepted += found.folders.len();
    }
    assert!(accepted > 20 && files.len() - accepted > 20);
}
