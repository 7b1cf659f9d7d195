//! Tools as a whole, and their Python functions.

use serde_json::{Value, json};

use crate::support::{check, lines, taking};

fn tool(name: &str, description: &str, argument: &str) -> Value {
    let schema = json!({"properties": {argument: {"type": "string"}}});
    json!({"name": name, "description": description, "inputSchema": schema})
}

#[test]
fn tools_come_go_and_are_renamed() {
    let get = tool("get_issue", "Gets one.", "id");
    check(
        Value::clone,
        json!([
            [
                [get],
                [get, tool("other", "", "a")],
                "harmless other: is new"
            ],
            [[get], [], "breaking get_issue: was removed"],
            [[get], [tool("get_issue", "Gets\n  one.", "id")]],
            [
                [get],
                [tool("get_issue", "Reads one.", "id")],
                "harmless get_issue: its description changed"
            ],
            [
                [get],
                [tool("read_ticket", "Gets one.", "id")],
                "breaking get_issue: is gone, and seems to be renamed to `read_ticket`"
            ],
            [
                [get],
                [tool("issue_get", "Gets one.", "key")],
                "breaking get_issue: is gone, and seems to be renamed to `issue_get`",
                "breaking arguments.id: is gone, and seems to be renamed to `key`"
            ],
            [
                [get],
                [tool("set_issue", "Sets one.", "id")],
                "breaking get_issue: was removed",
                "harmless set_issue: is new"
            ],
            [
                [get],
                [tool("a", "Gets one.", "id"), tool("b", "Gets one.", "id")],
                "harmless a: is new",
                "harmless b: is new",
                "breaking get_issue: was removed"
            ],
        ]),
    );
}

#[test]
fn a_tool_breaks_when_it_stops_being_read_only() {
    let as_list = |hints: &Value| json!([{"name": "t", "inputSchema": {}, "annotations": hints}]);
    check(
        as_list,
        json!([
            [{"readOnlyHint": true}, {}, "breaking t: is no longer read-only"],
            [{}, {"readOnlyHint": true}, "harmless t: is now read-only"],
            [{}, {"destructiveHint": true}, "harmless t: is now marked destructive"],
        ]),
    );
}

#[test]
fn a_fault_that_leaves_a_tool_out_breaks_it() {
    let sound = taking(&json!({}));
    let no_object = taking(&json!({"type": "string"}));
    let unreadable = json!([{"name": "t", "inputSchema": 7}]);
    for faulty in [no_object, unreadable] {
        let found = lines(&sound, &faulty);
        assert_eq!(found.len(), 1, "{found:?}");
        assert!(
            found[0].starts_with("breaking t: can no longer be used: "),
            "{found:?}"
        );
        assert_eq!(lines(&faulty, &sound), ["harmless t: is new"]);
    }
}

#[test]
fn a_python_name_that_a_newcomer_takes_breaks() {
    let old = tool("getUser", "", "a");
    check(
        Value::clone,
        json!([[
            [old],
            [old, tool("get_user", "", "b")],
            "breaking getUser: its Python function was `get_user`, and is now `get_user_2`",
            "harmless get_user: is new",
        ]]),
    );
    check(
        taking,
        json!([[{"properties": {"a-b": {}}}, {"properties": {"a-b": {}, "a_b": {}}},
            "breaking arguments.a-b: its Python parameter was `a_b`, and is now `a_b_2`",
            "harmless arguments.a_b: is new",
        ]]),
    );
}

#[test]
fn a_positional_parameter_must_keep_its_place() {
    let as_list =
        |required: &Value| taking(&json!({"properties": {"a": {}, "b": {}}, "required": required}));
    check(
        as_list,
        json!([
            [
                ["a", "b"],
                ["b", "a"],
                "breaking t: its positional Python parameters were (a, b), and are now (b, a)"
            ],
            [
                ["a", "b"],
                ["a"],
                "breaking t: its positional Python parameters were (a, b), and are now (a)",
                "harmless arguments.b: is now optional"
            ],
            [["a"], ["a", "b"], "breaking arguments.b: is now required"],
        ]),
    );
}

#[test]
fn none_that_is_now_sent_is_undecided_unless_null_is_the_default() {
    let of = |x: Value| taking(&json!({"properties": {"x": x}}));
    let breaks = |new| {
        let found = lines(&of(json!({"type": "string"})), &of(new));
        found
            .iter()
            .any(|line| line.starts_with("undecided arguments.x: Python's `None`"))
    };
    assert!(breaks(json!({"type": ["string", "null"]})));
    assert!(!breaks(
        json!({"type": ["string", "null"], "default": null})
    ));
}
