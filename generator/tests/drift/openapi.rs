//! Changes between two versions of an API's document.

use serde_json::{Value, json};

use crate::support::{between, lines, returning};

/// Two operations that return an order, one that takes a line, and one that does neither.
fn shop(line: Value) -> Value {
    let content = |name: &str| {
        let schema = json!({"$ref": format!("#/components/schemas/{name}")});
        json!({"required": true, "content": {"application/json": {"schema": schema}}})
    };
    let returning = |id: &str| json!({"operationId": id, "responses": {"200": content("Order")}});
    json!({
        "openapi": "3.1.0",
        "paths": {"/": {
            "get": returning("get"),
            "delete": returning("cancel"),
            "post": {"operationId": "add", "requestBody": content("Line")},
            "head": {"operationId": "ping"},
        }},
        "components": {"schemas": {
            "Order": {"type": "object", "properties": {
                "line": {"$ref": "#/components/schemas/Line"},
                "parent": {"$ref": "#/components/schemas/Order"},
            }},
            "Line": line,
        }},
    })
}

fn line(required: &[&str]) -> Value {
    json!({"type": "object", "required": required, "properties": {"count": {"type": "integer"}}})
}

#[test]
fn a_change_in_a_component_is_one_in_each_operation_that_leads_to_it() {
    let found = between(&shop(line(&["count"])), &shop(line(&[])));
    let found = found
        .iter()
        .map(|it| (&*it.tool, it.place.as_deref().unwrap(), it.breaking));
    let expected = [
        ("add", "arguments.body.count", false),
        ("cancel", "result.line.count", true),
        ("get", "result.line.count", true),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn renaming_a_component_changes_no_operation() {
    let old = shop(line(&[]));
    let new = serde_json::from_str(&old.to_string().replace("Line", "Row")).unwrap();
    assert_eq!(lines(&old, &old), [""; 0]);
    assert_eq!(lines(&old, &new), [""; 0]);
}

#[test]
fn a_new_required_parameter_breaks_its_operation() {
    let old = shop(line(&[]));
    let mut new = old.clone();
    new["paths"]["/"]["head"]["parameters"] =
        json!([{"name": "key", "in": "query", "required": true}]);
    assert_eq!(
        lines(&old, &new),
        ["breaking arguments.key: is new, and required"]
    );
}

#[test]
fn a_change_is_found_behind_a_component_that_was_renamed() {
    let new = shop(line(&[])).to_string().replace("Order", "Basket");
    let found = lines(
        &shop(line(&["count"])),
        &serde_json::from_str(&new).unwrap(),
    );
    assert!(
        found
            .iter()
            .any(|it| it.starts_with("breaking result.line.count")),
        "{found:?}"
    );
}

#[test]
fn a_field_may_move_to_the_component_that_is_extended() {
    let extending = |base: Value, own: Value| {
        let mut api = shop(json!({"allOf": [{"$ref": "#/components/schemas/Base"}, own]}));
        api["components"]["schemas"]["Base"] = base;
        api
    };
    let plain = json!({"type": "object"});
    let old = extending(plain.clone(), line(&["count"]));
    assert_eq!(
        lines(&old, &extending(line(&["count"]), plain.clone())),
        [""; 0]
    );
    let changed = lines(
        &extending(line(&["count"]), plain.clone()),
        &extending(line(&[]), plain),
    );
    assert_eq!(changed.len(), 3, "{changed:?}");
}

/// Three components that refer to each other in every way. `flip` changes one choice.
fn random_components(seed: u64, flip: Option<usize>) -> Value {
    let (mut rng, mut asked) = (fastrand::Rng::with_seed(seed), 0..);
    let mut choose =
        |count: usize| (rng.usize(..count) + usize::from(asked.next() == flip)) % count;
    let component = |name: &'static str| {
        let mut field = || {
            let other =
                json!({"$ref": format!("#/components/schemas/{}", ["A", "B", "C"][choose(3)])});
            match choose(7) {
                0 => json!({"type": "integer"}),
                1 => json!({"type": "number"}),
                2 => json!({"type": "array", "items": other}),
                3 => json!({"anyOf": [other, {"type": "null"}]}),
                4 => json!({"allOf": [other, {"properties": {"z": {"type": "string"}}}]}),
                5 => json!({"type": "object", "patternProperties": {"^a": other}}),
                _ => other,
            }
        };
        let fields = json!({"x": field(), "y": field(), "n": {"type": "integer"}});
        (
            name,
            json!({"type": "object", "properties": fields, "required": vec!["n"; choose(2)]}),
        )
    };
    ["A", "B", "C"].map(component).into_iter().collect()
}

#[test]
fn what_breaks_a_tool_with_the_same_schemas_breaks_an_operation() {
    let root = json!({"$ref": "#/components/schemas/A"});
    let as_api = |schemas: &Value| {
        let ok = json!({"content": {"application/json": {"schema": root}}});
        json!({"openapi": "3.1.0", "paths": {"/": {"get": {"responses": {"200": ok}}}}, "components": {"schemas": schemas}})
    };
    let as_tool = |schemas: &Value| {
        returning(&json!({"$ref": root["$ref"], "components": {"schemas": schemas}}))
    };
    let breaks = |old: Value, new: Value| {
        between(&old, &new)
            .iter()
            .any(|it| it.breaking && !it.undecided)
    };
    let mut broken = 0;
    for seed in 0..120 {
        let [old, new] = [None, Some(seed as usize % 15)].map(|flip| random_components(seed, flip));
        if breaks(as_tool(&old), as_tool(&new)) {
            let found = between(&as_api(&old), &as_api(&new));
            assert!(found.iter().any(|it| it.breaking), "{old}\n{new}");
            broken += 1;
        }
    }
    assert!(broken > 20, "{broken}");
}
