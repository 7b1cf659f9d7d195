//! Observed result shapes change annotations and nothing else.

use std::collections::BTreeMap;

use protoagent_generator::internal::{Catalog, ResultKind};
use serde_json::{Value, json};

use crate::support::{all, object, returning, tool};

fn observing(shapes: Value) -> Catalog {
    let mut text = tool(
        "text",
        object(json!({"author": object(json!({"id": {"type": "integer"}}))})),
    );
    text.returns_text = true;
    let definitions = vec![
        text,
        tool("json", object(json!({}))),
        returning("typed", json!({"type": "integer"})),
    ];
    Catalog::with_shapes(
        definitions,
        &serde_json::from_value::<BTreeMap<_, _>>(shapes).unwrap(),
    )
    .unwrap()
}

#[test]
fn each_kind_of_tool_shows_its_shape_in_its_own_way() {
    let shape =
        json!({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]});
    let catalog = observing(json!({"text": shape, "json": shape, "typed": shape, "gone": shape}));
    let stub = catalog.python(&all);
    for signature in [
        "(author: Author) -> Text[str | list[str]]:",
        "json() -> Text | list[str]:",
        "typed() -> int:",
    ] {
        assert!(stub.contains(signature), "{signature}");
    }
    assert_eq!(stub.matches("observed in earlier calls").count(), 2);
    let kinds: Vec<_> = catalog
        .tools()
        .iter()
        .map(|tool| tool.result_kind())
        .collect();
    assert_eq!(
        kinds,
        [ResultKind::Json, ResultKind::Text, ResultKind::Structured]
    );
}

#[test]
fn a_declared_type_keeps_its_name() {
    let stub = observing(
        json!({"json": object(json!({"author": object(json!({"login": {"type": "string"}}))}))}),
    )
    .python(&all);
    assert!(
        stub.contains("def text(author: Author)") && stub.contains("author: JsonAuthor"),
        "{stub}"
    );
}

#[test]
fn a_shape_that_is_broken_or_says_nothing_is_ignored() {
    let catalog = observing(json!({"text": {"$ref": "#/gone"}, "json": {}}));
    assert!(catalog.faults().is_empty());
    assert_eq!(catalog.python(&all), observing(json!({})).python(&all));
}
