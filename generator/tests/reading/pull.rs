use protoagent_generator::internal::{Definition, read_mcp_tools, write_definitions};
use serde_json::{Value, json};

use crate::support::*;

fn sample() -> Vec<Definition> {
    let live = with(
        stock("inputSchema"),
        json!({"annotations": {"readOnlyHint": true}}),
    );
    let mut typed = Definition::new(
        "weigh",
        "python_tools".into(),
        "",
        json!({"type": "object", "maximum": 0.1}),
    );
    typed.output_schema = Some(json!({"type": "integer", "maximum": u64::MAX}));
    read_mcp_tools("depot", vec![live])
        .definitions
        .into_iter()
        .chain([typed])
        .collect()
}

fn write(definitions: &[Definition]) -> String {
    write_definitions(&definitions.iter().collect::<Vec<_>>())
}

#[test]
fn a_pulled_file_reads_back_as_it_was() {
    let mut odd = Definition::new("zeta \"\n", "host".into(), "\u{2028}\0", json!(true));
    odd.output_schema = Some(json!(false));
    // Not Bedrock's box, though it looks like it.
    let boxed = Definition::new("zz", "host".into(), "", json!({"json": {"type": "string"}}));
    let tools = [sample(), vec![odd, boxed]].concat();
    assert_eq!(definitions(write(&tools)), tools);
    assert_eq!(definitions(write(&[])), []);
}

#[test]
fn the_bytes_do_not_depend_on_order() {
    let mut tools = sample();
    let text = write(&tools);
    tools.reverse();
    assert_eq!(write(&tools), text);
    snapshot("pulled_file", &text);
}

#[test]
fn only_a_pulled_file_can_name_a_source() {
    let file: Value = serde_json::from_str(&write(&sample())).unwrap();
    assert!(
        definitions(file["tools"].to_string())
            .iter()
            .all(|tool| tool.source.to_string() == "file:tools.json")
    );
}

#[test]
fn a_later_version_is_refused() {
    let text = write(&sample()).replace("\"version\": 1", "\"version\": 3, \"new\": true");
    assert!(refusal(text).contains("version 3"));
}

#[test]
fn a_damaged_tool_is_skipped() {
    let loaded = read(write(&sample()).replace("\"text\"", "\"prose\"")).unwrap();
    assert_eq!(names(&loaded.definitions), ["weigh"]);
    assert!(loaded.faults[0].message().contains("`prose`"));
}

#[test]
fn a_source_that_this_release_does_not_know_is_kept_as_written() {
    let text = write(&sample()).replace("mcp:depot", "openapi:depot.yaml");
    assert_eq!(write(&definitions(&text)), text);
}

#[test]
fn only_a_tool_that_is_said_to_be_destructive_is_and_a_pulled_file_keeps_that() {
    for (hints, expected) in [
        (json!({"destructiveHint": true}), true),
        (
            json!({"destructive_hint": true, "readOnlyHint": false}),
            true,
        ),
        (
            json!({"destructiveHint": true, "readOnlyHint": true}),
            false,
        ),
        (json!({"destructiveHint": false}), false),
        (json!({"destructiveHint": "true"}), false),
        (json!({"readOnlyHint": false}), false),
        (json!("destructiveHint"), false),
    ] {
        let tool = with(stock("inputSchema"), json!({"annotations": hints}));
        let saved = definitions(tool.to_string());
        assert_eq!(saved[0].destructive, expected, "{hints}");
        let live = read_mcp_tools("depot", vec![tool]).definitions;
        assert_eq!(live[0].destructive, expected, "{hints}");
        assert_eq!(definitions(write(&live)), live, "{hints}");
    }
}
