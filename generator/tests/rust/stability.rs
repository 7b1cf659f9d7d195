//! What must not change the bindings.

use std::collections::BTreeMap;

use protoagent_generator::internal::{Catalog, RustBindings, read_stream, write_definitions};
use serde_json::json;

use crate::{bindings, definitions};

#[test]
fn the_order_of_the_tools() {
    let mut tools = [definitions("shapes.yaml"), definitions("hazards.yaml")].concat();
    let expected = bindings(tools.clone());
    for seed in 0..5 {
        fastrand::Rng::with_seed(seed).shuffle(&mut tools);
        assert_eq!(bindings(tools.clone()), expected);
    }
}

#[test]
fn a_pull_to_another_file() {
    let tools = definitions("shapes.yaml");
    let pulled = write_definitions(&tools.iter().collect::<Vec<_>>());
    assert_eq!(
        bindings(
            read_stream("elsewhere.json", pulled.as_bytes())
                .unwrap()
                .definitions
        ),
        bindings(tools)
    );
}

#[test]
fn learned_shapes() {
    let shape =
        json!({"title": "Card", "type": "object", "properties": {"hits": {"type": "integer"}}});
    let shapes = BTreeMap::from([
        ("lookup".to_owned(), shape.clone()),
        ("draw".to_owned(), shape),
    ]);
    let catalog = Catalog::with_shapes(definitions("shapes.yaml"), &shapes).unwrap();
    assert_eq!(
        RustBindings::new(&catalog).source(&|_| true),
        bindings(definitions("shapes.yaml"))
    );
}

#[test]
fn a_selection_only_leaves_things_out() {
    let catalog = Catalog::new(definitions("hazards.yaml")).unwrap();
    let view = RustBindings::new(&catalog);
    let file = view.source(&|tool| tool.definition().name == "get-user");
    assert_eq!(view.argument_types()["get-user"], "GetUser2Args");
    assert!(
        file.contains("pub fn get_user_2(") && file.contains("pub struct GetUser2Args"),
        "{file}"
    );
    assert!(
        !file.contains("GetUserArgs") && !file.contains("pub enum"),
        "{file}"
    );
}
