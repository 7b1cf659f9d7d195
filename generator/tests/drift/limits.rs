//! Schemas that are deep, wide or explosive get an answer, and never a false "harmless".

use protoagent_generator::internal::{Change, ChangeKind};
use serde_json::{Map, Value, json};

use crate::support::{between, taking, with_x};

/// The changes when the type at the heart of a schema goes from string to boolean.
fn changes_of(schema: impl Fn(Value) -> Value) -> Vec<Change> {
    let [old, new] = ["string", "boolean"].map(|name| schema(json!({"type": name})));
    between(&taking(&with_x(&old)), &taking(&with_x(&new)))
}

/// Definitions that each lead to the next.
fn chain(length: usize, link: impl Fn(Value) -> Value, end: Value) -> Value {
    let mut definitions = Map::new();
    for index in 0..length {
        let next = json!({"$ref": format!("#/$defs/D{}", index + 1)});
        definitions.insert(format!("D{index}"), link(next));
    }
    definitions.insert(format!("D{length}"), end);
    json!({"$ref": "#/$defs/D0", "$defs": definitions})
}

#[test]
fn a_change_at_the_end_of_a_long_chain_is_found() {
    let link = |next| json!({"type": "object", "properties": {"next": next}});
    let found = changes_of(|end| chain(600, link, end));
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].message, "was string, and is now boolean");
    assert!(found[0].place.as_ref().unwrap().len() < 200);
}

#[test]
fn a_definition_with_countless_paths_is_reported_at_a_few() {
    let link = |next| json!({"type": "object", "properties": {"left": next, "right": next}});
    let found = changes_of(|end| chain(60, link, end));
    assert!((1..=16).contains(&found.len()), "{}", found.len());
    assert!(found.iter().all(|it| it.breaking && !it.undecided));
}

#[test]
fn definitions_that_all_refer_to_each_other_are_decided() {
    let found = changes_of(|end| {
        let mut definitions = Map::new();
        for index in 0..150 {
            let field = |at: usize| {
                let target = json!({"$ref": format!("#/$defs/D{}", (7 * index + 13 * at) % 150)});
                (
                    format!("f{at}"),
                    json!({"anyOf": [target, {"type": "null"}]}),
                )
            };
            let fields = Map::from_iter((0..10).map(field));
            definitions.insert(
                format!("D{index}"),
                json!({"type": "object", "properties": fields}),
            );
        }
        definitions["D75"]["properties"]["end"] = end;
        json!({"$ref": "#/$defs/D0", "$defs": definitions})
    });
    assert!(!found.is_empty());
    assert!(
        found.iter().all(|it| it.kind == ChangeKind::Type),
        "{found:?}"
    );
}

#[test]
fn unions_inside_unions_do_not_overflow_the_stack() {
    let link = |next: Value| {
        let member =
            |name: &str| json!({"type": "object", "properties": {name: next}, "required": [name]});
        json!({"anyOf": [member("a"), member("b")]})
    };
    let found = changes_of(|end| chain(300, link, end));
    assert!(found.iter().any(|change| change.breaking));
}

#[test]
fn what_multiplies_out_too_far_is_undecided() {
    let doubling = |end| chain(200, |next| json!({"anyOf": [next, next]}), end);
    let choice = |index| json!({"anyOf": [{"required": [format!("a{index}")]}, {"required": [format!("b{index}")]}]});
    let product =
        |end| json!({"allOf": Vec::from_iter((0..40).map(choice)), "properties": {"end": end}});
    for found in [changes_of(doubling), changes_of(product)] {
        assert_eq!(found.len(), 1, "{found:?}");
        assert_eq!(found[0].kind, ChangeKind::TooComplex);
        assert!(found[0].breaking && found[0].undecided);
    }
}

#[test]
fn a_part_that_is_too_complex_costs_nothing_while_it_stays_the_same() {
    let choice = |index| json!({"anyOf": [{"minProperties": index}, {"required": ["a"]}]});
    let complex = json!({"allOf": Vec::from_iter((0..40).map(choice))});
    let found = changes_of(|end| json!({"properties": {"complex": complex, "end": end}}));
    assert_eq!(found.len(), 1, "{found:?}");
    assert_eq!(found[0].kind, ChangeKind::Type);
}

#[test]
fn long_lists_are_decided() {
    let constants =
        |count| json!({"oneOf": Vec::from_iter((0..count).map(|at| json!({"const": at})))});
    let tagged = |count| {
        let member = |at| json!({"type": "object", "properties": {"kind": {"const": at}}, "required": ["kind"]});
        json!({"oneOf": Vec::from_iter((0..count).map(member))})
    };
    for (old, new) in [
        (constants(2000), constants(2001)),
        (tagged(150), tagged(151)),
    ] {
        let found = between(&taking(&with_x(&old)), &taking(&with_x(&new)));
        assert_eq!(found.len(), 1, "{found:?}");
        assert!(!found[0].breaking);
    }
}
