//! Schemas that invite a blow-up or an overflow give a small stub that Python can compile.

use protoagent_generator::internal::{Catalog, Detail};
use serde_json::{Map, Value, json};

use crate::support::{Project, all, module, object, signature, tool, validator};

/// A schema of `length` definitions, each made from a reference to the next.
fn chain(length: usize, link: impl Fn(usize, Value) -> Value) -> Value {
    let reference = |at: usize| json!({"$ref": format!("#/$defs/D{at}")});
    let mut definitions: Map<_, _> = (0..length)
        .map(|at| (format!("D{at}"), link(at, reference(at + 1))))
        .collect();
    definitions.insert(
        format!("D{length}"),
        object(json!({"end": {"type": "string"}})),
    );
    let mut schema = object(json!({"v": reference(0)}));
    schema["$defs"] = definitions.into();
    schema
}

/// Makes every kind of text on a small stack. The stub must import, and all of it be in proportion.
#[track_caller]
fn assert_in_proportion(schema: Value) {
    let limit = 20_000 + 40 * schema.to_string().len();
    let generate = move || {
        let module = module([tool("t", schema)]);
        validator(module.catalog().tools()[0].arguments_schema());
        assert!(signature(&module, "t").len() < 2000 && module.widenings().len() < limit);
        (
            module.stub(&all),
            module.prompt(&all, Detail::Full, None).text,
        )
    };
    let (stub, prompt) = std::thread::Builder::new()
        .stack_size(2 << 20)
        .spawn(generate)
        .unwrap()
        .join()
        .unwrap();
    assert!(
        stub.len() < limit && prompt.len() < limit,
        "{} and {} of {limit}",
        stub.len(),
        prompt.len()
    );
    Project::with_stub(&stub).run("assert callable(t)");
}

#[test]
fn objects_that_double_at_each_level() {
    assert_in_proportion(chain(60, |_, next| object(json!({"a": next, "b": next}))));
}

#[test]
fn containers_that_double_at_each_level() {
    let containers = |next: Value| json!([{"type": "array", "items": next}, {"type": "object", "additionalProperties": next}]);
    assert_in_proportion(chain(60, |_, next| json!({"anyOf": containers(next)})));
}

#[test]
fn combinations_that_double_at_each_level() {
    assert_in_proportion(chain(
        60,
        |_, next| json!({"allOf": [next, next], "anyOf": [next, next]}),
    ));
}

#[test]
fn a_long_chain_of_bare_references() {
    assert_in_proportion(chain(5000, |_, next| next));
}

#[test]
fn a_long_chain_of_lists() {
    assert_in_proportion(chain(
        3000,
        |_, next| json!({"type": "array", "items": next}),
    ));
}

#[test]
fn a_long_chain_of_objects_that_all_refer_to_the_first() {
    assert_in_proportion(chain(
        3000,
        |_, next| json!({"type": "object", "properties": {"next": next, "first": {"$ref": "#/$defs/D0"}}}),
    ));
}

#[test]
fn a_long_chain_of_unions() {
    assert_in_proportion(chain(
        2000,
        |at, next| json!({"anyOf": [{"const": at}, next]}),
    ));
}

#[test]
fn a_long_chain_of_inheritance() {
    assert_in_proportion(chain(
        1000,
        |at, next| json!({"allOf": [next], "properties": {format!("p{at}"): next}}),
    ));
}

#[test]
fn unions_that_multiply() {
    let either = |at: usize| {
        json!([
            object(json!({format!("a{at}"): {"type": "string"}})),
            object(json!({format!("b{at}"): {}}))
        ])
    };
    let factors: Vec<_> = (0..40).map(|at| json!({"anyOf": either(at)})).collect();
    assert_in_proportion(object(json!({"v": {"allOf": factors}})));
    assert_in_proportion(json!({"allOf": factors}));
    let branches = |at: usize, next: Value| {
        either(at)
            .as_array()
            .unwrap()
            .iter()
            .map(|own| json!({"allOf": [own, next]}))
            .collect::<Value>()
    };
    assert_in_proportion(chain(40, |at, next| json!({"anyOf": branches(at, next)})));
}

#[test]
fn nesting_up_to_the_limit_and_past_it() {
    let nested = |depth| {
        (0..depth).fold(
            json!({"type": "string"}),
            |inner, _| json!({"type": ["array", "null"], "items": inner}),
        )
    };
    assert_in_proportion(object(json!({"v": nested(125)})));
    let catalog = Catalog::new(vec![tool("t", object(json!({"v": nested(126)})))]).unwrap();
    assert!(catalog.faults()[0].1.message().contains("limit of 128"));
}
