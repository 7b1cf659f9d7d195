//! A program that keeps compiling, and keeps its meaning, while its tools change under a names file.

use std::process::Command;

use serde_json::{Value, json};

use crate::build_script::project;
use crate::support::{BINARY, succeed};

fn object(required: &[&str], properties: Value) -> Value {
    json!({"type": "object", "required": required, "properties": properties})
}

fn tool(name: &str, required: &[&str], properties: Value) -> Value {
    json!({"name": name, "inputSchema": object(required, properties)})
}

fn point(required: &[&str]) -> Value {
    object(
        required,
        json!({"x": {"type": "integer"}, "y": {"type": "integer"}}),
    )
}

#[test]
fn a_program_sends_the_same_values_after_every_harmless_change() {
    let build = r#"protoagent_generator::Builder::new().schemas("tools.json").names("names.toml").generate()"#;
    let project = project("names-file", build, include_str!("programs/locked.rs"));
    let text = json!({"type": "string"});
    let filter = object(&[], json!({"state": text}));
    let old = json!([
        tool(
            "move",
            &["source", "target"],
            json!({"source": text, "target": text})
        ),
        tool("draw", &["at"], json!({"at": point(&["x", "y"])})),
        tool("locate", &["at"], json!({"at": point(&["y", "x"])})),
        tool(
            "issues",
            &[],
            json!({"filter": filter, "orderBy": {"enum": [",", "."]}})
        ),
        tool("pulls", &[], json!({"filter": filter})),
    ]);
    let wider = object(&[], json!({"state": text, "label": text}));
    let marks = json!({"enum": [" ", ".", ","]});
    let new = json!([
        tool("Move", &[], json!({})),
        tool("move", &["target"], json!({"source": text, "target": text})),
        tool("draw", &["at"], json!({"at": point(&["x", "y"])})),
        tool("locate", &["at"], json!({"at": point(&["x", "y"])})),
        tool(
            "issues",
            &[],
            json!({"filter": wider, "orderBy": marks, "order_by": text})
        ),
        tool("pulls", &[], json!({"filter": filter})),
        tool(
            "weather",
            &[],
            json!({"filter": object(&[], json!({"city": text}))})
        ),
    ]);
    let generate = || {
        let arguments = [
            "generate",
            "--schemas",
            "tools.json",
            "--names",
            "names.toml",
        ];
        succeed(Command::new(BINARY).args(arguments).current_dir(&project.0));
    };
    let run = || succeed(&mut project.cargo(&["run"]));

    project.write("tools.json", &old.to_string());
    generate();
    let before = run();
    assert!(
        before.stdout.contains(r#"{"at":{"y":1,"x":2}}"#),
        "{}",
        before.stdout
    );
    assert!(!before.stderr.contains("warning"), "{}", before.stderr);
    let sent = |printed: &str| -> Vec<Value> {
        printed.lines().map(|line| line.parse().unwrap()).collect()
    };

    project.write("tools.json", &new.to_string());
    let behind = run();
    assert_eq!(sent(&behind.stdout), sent(&before.stdout));
    assert!(
        behind.stderr.contains("names.toml is behind"),
        "{}",
        behind.stderr
    );

    generate();
    let after = run();
    assert_eq!(sent(&after.stdout), sent(&before.stdout));
    assert!(!after.stderr.contains("warning"), "{}", after.stderr);
}
