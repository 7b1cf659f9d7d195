//! A host in JavaScript that knows only docs/protocol.md serves a generated stub.

use std::process::Command;

use serde_json::json;

use super::{PRELUDE, fixture};
use crate::support::{Project, finish, python};

const SCRIPT: &str = r#"
from concurrent.futures import ThreadPoolExecutor

print(get_book("A7", edition=None))
caption = "caf\xe9\u2028" * 50_000
page = scan(caption)
print(page == caption, [block["type"] for block in page.blocks])
print(list(ThreadPoolExecutor(2).map(meet, ["left", "right"])))
for call in [lambda: get_book(7), tools.absent, lambda: fail("timeout"), lambda: fail("from the future")]:
    try:
        call()
    except ToolError as error:
        print(type(error).__name__, error)
"#;

const PRINTED: &str = "\
{'title': 'Book A7', 'sent': ['shelf-mark']}
True ['text', 'image']
['left', 'right']
ToolArgumentError shelf-mark must be a string
ToolBlockedError Blocked by policy: no such tool
ToolTimeoutError as asked
ToolError as asked
";

#[test]
fn over_both_transports() {
    let tool = |name: &str, parameter: &str| {
        let properties =
            json!({parameter: {"type": "string"}, "edition": {"type": "integer", "default": 1}});
        json!({"name": name, "inputSchema": {"type": "object", "properties": properties, "required": [parameter]}})
    };
    let mut get_book = tool("get-book", "shelf-mark");
    get_book["outputSchema"] =
        json!({"type": "object", "properties": {"title": {"type": "string"}}});
    let tools = json!([
        get_book,
        tool("scan", "caption"),
        tool("meet", "name"),
        tool("fail", "kind")
    ]);
    let project = Project::new();
    project.write("tools.json", tools.to_string());
    project
        .cli(&[
            "generate",
            "--schemas",
            "tools.json",
            "--lang",
            "python",
            "--out",
            "stub",
        ])
        .expect(0, &[]);
    let script = project.write("script.py", format!("{PRELUDE}{SCRIPT}"));

    for transport in ["fd", "tcp"] {
        let mut node = Command::new("node");
        node.arg(fixture("host.cjs")).arg(transport).args([
            python(),
            project.path("stub"),
            script.clone(),
        ]);
        assert_eq!(
            finish(&mut node, "").expect(0, &[]).stdout,
            PRINTED,
            "{transport}"
        );
    }
}
