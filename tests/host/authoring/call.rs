//! `call` with `KEY=VALUE`, and `--raw`.

use serde_json::{Value, json};

use super::words;
use crate::support::{Project, finish};

/// Its tool `echo` returns its arguments.
fn project() -> Project {
    let project = Project::new();
    let properties = json!({
        "id": {"type": "string"},
        "count": {"type": "integer", "maximum": 9},
        "dry": {"type": "boolean"},
        "owner": {"anyOf": [{"$ref": "#/$defs/Owner"}, {"type": "null"}]},
        "labels": {"type": "array", "items": {"type": "string"}},
    });
    let owner = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    let parameters = json!({"type": "object", "properties": properties, "$defs": {"Owner": owner}});
    let tool = json!({"description": "Returns its arguments.", "parameters": parameters});
    project.write("tools/echo/tool.json", tool.to_string());
    project.write("tools/echo/main.py", "def run(input):\n    return input\n");
    project
}

fn echo<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [&words("call echo --tools-dir tools"), arguments].concat()
}

#[test]
fn pairs_are_typed_by_the_schema() {
    let project = project();
    for (pairs, expected) in [
        (
            "id=007 count=7 dry=true owner=null labels=1 labels=b",
            json!({"id": "007", "count": 7, "dry": true, "owner": null, "labels": ["1", "b"]}),
        ),
        (r#"owner={"name":"a=b"}"#, json!({"owner": {"name": "a=b"}})),
        (r#"id:="x" labels=[]"#, json!({"id": "x", "labels": []})),
    ] {
        let done = project.cli(&echo(&words(pairs)));
        let sent: Value = done.expect(0, &[]).stdout.parse().unwrap();
        assert_eq!(sent, expected);
    }
}

#[test]
fn a_pair_that_cannot_be_read_is_wrong_usage_and_the_rest_is_for_dispatch() {
    let project = project();
    for (pairs, code, phrase) in [
        ("count=many", 2, "`count`: it takes an integer, not `many`"),
        ("id=a b", 2, "`b` is not KEY=VALUE"),
        ("id", 2, "or pairs, such as"),
        ("{} id=a", 2, "don't mix"),
        ("count=10", 1, "maximum"),
        ("cuont=1", 1, "Did you mean `count`?"),
        ("count=many --deny echo", 1, "deny list"),
    ] {
        project.cli(&echo(&words(pairs))).expect(code, &[phrase]);
    }
}

#[test]
fn json_is_read_as_before() {
    let project = project();
    let object = r#" {"id": "a=b"}"#;
    let given = project.cli(&echo(&[object])).stdout;
    assert_eq!(given, "{\n  \"id\": \"a=b\"\n}\n");
    assert_eq!(
        finish(&mut project.command(&echo(&["-"])), object).stdout,
        given
    );
    assert_eq!(project.cli(&echo(&[])).stdout, "{}\n");
    assert_eq!(project.cli(&echo(&["--raw"])).stdout, "{}\n");
}

#[test]
fn raw_text_is_exact_in_a_pipe_and_harmless_on_a_terminal() {
    let project = Project::new();
    let text = "a \"b\"\n\x1b[2Jc";
    project.write("007", text);
    let raw = words("call read_file path=007 --raw");
    assert_eq!(project.cli(&raw).stdout, text);
    assert_eq!(project.cli(&raw[..3]).stdout, format!("{}\n", json!(text)));
    assert_eq!(project.on_terminal(&raw, 0), "a \"b\"\r\n\\u{1b}[2Jc\r\n");
}
