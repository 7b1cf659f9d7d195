//! Changes between two versions of an API's document.

use serde_json::{Value, json};

use crate::support::{between, lines};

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
        ("cancel", "result.parent.line.count", true),
        ("get", "result.line.count", true),
        ("get", "result.parent.line.count", true),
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
