//! `pull --strict`.

use serde_json::{Value, json};

use super::{serving, words};

fn tool(name: &str, value: Value) -> Value {
    json!({"name": name, "inputSchema": {"type": "object", "properties": {"v": value}}})
}

#[test]
fn a_fault_in_a_selected_tool_stops_a_strict_pull() {
    for faulty in [
        json!({"name": "bad", "inputSchema": {"type": "array"}}),
        tool("bad", json!({"$ref": "#/gone"})),
        tool("bad", json!({"type": "string", "pattern": "("})),
    ] {
        let project = serving(json!([tool("fine", json!({})), faulty]));
        let pull =
            |flags: &str| project.cli(&words(&format!("pull --mcp-config mcp.json {flags}")));
        project.write("t.json", "old");
        pull("--out t.json --strict").expect(1, &["error", "bad", "nothing was written"]);
        assert_eq!(project.read("t.json"), "old");
        assert_eq!(pull("--out - --strict").expect(1, &[]).stdout, "");

        for narrowing in ["--deny q_bad", "--allow q_fine"] {
            pull(&format!("--out t.json --strict {narrowing}")).expect(0, &["holds 1 tool"]);
        }
        pull("--out t.json").expect(0, &["holds"]);
    }
}
