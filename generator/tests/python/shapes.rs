//! Observed result shapes change annotations and nothing else.

use std::collections::BTreeMap;

use protoagent_generator::internal::{Catalog, PythonModule, ResultKind};
use serde_json::{Value, json};

use crate::support::{all, module_of, object, returning, tool};

fn observing(shapes: Value) -> PythonModule {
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
    let shapes: BTreeMap<_, _> = serde_json::from_value(shapes).unwrap();
    module_of(Catalog::with_shapes(definitions, &shapes).unwrap())
}

#[test]
fn each_kind_of_tool_shows_its_shape_in_its_own_way() {
    let shape =
        json!({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]});
    let module = observing(json!({"text": shape, "json": shape, "typed": shape, "gone": shape}));
    let stub = module.stub(&all);
    for signature in [
        "(author: Author) -> Text[str | list[str]]:",
        "json() -> Text | list[str]:",
        "typed() -> int:",
    ] {
        assert!(stub.contains(signature), "{signature}");
    }
    assert_eq!(stub.matches("observed in earlier calls").count(), 2);
    let kinds: Vec<_> = module
        .catalog()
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
    .stub(&all);
    assert!(
        stub.contains("def text(author: Author)") && stub.contains("author: JsonAuthor"),
        "{stub}"
    );
}

#[test]
fn a_shape_that_is_broken_or_says_nothing_is_ignored() {
    let module = observing(json!({"text": {"$ref": "#/gone"}, "json": {}}));
    assert!(module.catalog().faults().is_empty());
    assert_eq!(module.stub(&all), observing(json!({})).stub(&all));
}

#[test]
fn the_declared_stub_is_the_stub_with_no_shapes() {
    let shape = object(json!({"author": object(json!({"login": {"type": "string"}}))}));
    let module = observing(json!({"text": shape, "json": shape}));
    let unobserved = observing(json!({})).stub(&all);
    assert_ne!(module.stub(&all), unobserved);
    assert_eq!(module.declared_stub(&all), unobserved);
}
