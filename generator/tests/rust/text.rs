//! What the file says.

use protoagent_generator::internal::{SourceId, read_stream};
use serde_json::json;

use crate::{bindings, bindings_of, definitions};

#[test]
fn matches_the_snapshots() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../snapshots/rust");
    insta::with_settings!({snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("shapes", bindings(definitions("shapes.yaml")));
        insta::assert_snapshot!("hazards", bindings(definitions("hazards.yaml")));
    });
}

#[test]
fn the_embedded_definitions_read_back_as_the_originals() {
    for name in ["shapes.yaml", "hazards.yaml"] {
        let mut originals = definitions(name);
        let file = bindings(originals.clone());
        let embedded = file
            .split_once("r##\"")
            .unwrap()
            .1
            .split_once("\"##")
            .unwrap()
            .0;
        originals.sort_by(|a, b| a.name.cmp(&b.name));
        for definition in &mut originals {
            definition.source = SourceId::Host;
        }
        assert_eq!(
            read_stream("embedded", embedded.as_bytes())
                .unwrap()
                .definitions,
            originals
        );
    }
}

#[test]
fn a_cycle_of_structs_has_one_box() {
    let holding = |next: &str| json!({"type": "object", "properties": {"next": {"$ref": format!("#/$defs/{next}")}}});
    let mut schema = holding("Rock");
    schema["$defs"] = json!({"Rock": holding("Paper"), "Paper": holding("Scissors"), "Scissors": holding("Rock")});
    assert_eq!(bindings_of("", schema).matches("Box<").count(), 1);
}
