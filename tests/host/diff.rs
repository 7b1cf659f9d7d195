//! The `diff` command, on saved lists and on live servers.

use serde_json::{Value, json};

use crate::support::{Project, finish, installed, python, repository};

fn tool(name: &str, description: &str, size: Value) -> Value {
    let schema = json!({"type": "object", "properties": {"size": size}});
    json!({"name": name, "description": description, "inputSchema": schema})
}

fn configure(project: &Project, name: &str, server: Value) {
    project.write(
        "mcp.json",
        json!({"mcpServers": {name: server}}).to_string(),
    );
}

/// Makes `q` a server with these tools.
fn offer(project: &Project, tools: Value) {
    let server = repository().join("tests/host/mcp/fixtures/quirky.py");
    let arguments = json!([server, "--tools", tools.to_string()]);
    configure(
        project,
        "q",
        json!({"command": python(), "args": arguments}),
    );
}

/// Runs a command line that has no quoting, and gives its output.
#[track_caller]
fn output(project: &Project, line: &str, code: i32) -> String {
    let done = project.cli(&Vec::from_iter(line.split(' ')));
    done.expect(code, &[]).stdout.clone()
}

#[test]
fn the_text_has_what_breaks_first_and_the_json_has_everything() {
    let project = Project::new();
    let any = json!({});
    let old = json!([
        tool("a_reworded", "One.", any.clone()),
        tool("b_wider", "", json!({"maximum": 1})),
        tool("c_narrower", "One.", json!({"maximum": 2, "pattern": "a"})),
        tool("d_gone\u{1b}[2J", "Old.", any.clone()),
    ]);
    let new = json!([
        tool("a_reworded", "Two.", any.clone()),
        tool("b_wider", "", json!({"maximum": 2})),
        tool("c_narrower", "Two.", json!({"maximum": 1, "pattern": "b"})),
        tool("e_new", "New.", any),
    ]);
    project.write("old.json", old.to_string());
    project.write("new.json", new.to_string());
    assert_eq!(
        output(&project, "diff old.json new.json", 1),
        "\
c_narrower
  breaking   arguments.size: `maximum` was 2, and is now 1
  undecided  arguments.size: `pattern` was \"a\", and is now \"b\" (can't decide: patterns aren't compared)
  harmless   1 description changed

d_gone [2J
  breaking   was removed

b_wider
  harmless   arguments.size: `maximum` was 1, and is now 2

New tools: e_new

Only descriptions changed: a_reworded

7 changes in 5 tools: 3 breaking (1 undecided), 4 harmless.
"
    );
    let changes: Value = output(&project, "diff old.json new.json --json", 1)
        .parse()
        .unwrap();
    assert_eq!(changes.as_array().unwrap().len(), 7);
    assert_eq!(
        changes[1],
        json!({
            "tool": "b_wider", "place": "arguments.size", "kind": "constraint", "breaking": false,
            "undecided": false, "message": "`maximum` was 1, and is now 2",
        })
    );
}

#[test]
fn a_list_is_the_same_as_its_pull_and_harmless_changes_succeed() {
    let project = Project::new();
    let never_bridged = tool("execute_code", "", json!({}));
    project.write(
        "old.json",
        json!([tool("a", "", json!({})), never_bridged]).to_string(),
    );
    output(&project, "pull --schemas old.json --out pulled.json", 0);
    assert_eq!(
        output(&project, "diff old.json pulled.json", 0),
        "No changes.\n"
    );
    assert_eq!(
        output(&project, "diff old.json --schemas old.json --json", 0),
        "[]\n"
    );

    let more = json!([tool("a", "", json!({})), tool("b", "", json!({}))]).to_string();
    let done = finish(&mut project.command(&["diff", "old.json", "-"]), &more);
    assert!(done.expect(0, &[]).stdout.starts_with("New tools: b\n"));
}

#[test]
fn the_live_side_is_what_pull_would_save() {
    let project = Project::new();
    let marked = |name, is_read_only| {
        let mut tool = tool(name, name, json!({}));
        tool["annotations"] = json!({"readOnlyHint": is_read_only});
        tool
    };
    let flags = "--mcp-config mcp.json --allow mcp:q:read-only";
    let (get, list, put) = (
        marked("get", true),
        marked("list", true),
        marked("put", false),
    );
    offer(&project, json!([get, list, marked("peek", true), put]));
    output(&project, &format!("pull --out old.json {flags}"), 0);
    let diff = format!("diff old.json {flags}");
    assert_eq!(output(&project, &diff, 0), "No changes.\n");

    let broken = json!({"name": "list", "inputSchema": {"type": "string"}});
    offer(
        &project,
        json!([get, broken, marked("peek", false), marked("post", false)]),
    );
    let changes: Value = output(&project, &format!("{diff} --json"), 1)
        .parse()
        .unwrap();
    let kinds = changes.as_array().unwrap().iter();
    assert_eq!(
        kinds
            .map(|it| json!([it["tool"], it["kind"]]))
            .collect::<Value>(),
        json!([["q_list", "tool_unusable"], ["q_peek", "read_only"]])
    );
}

#[test]
fn names_and_positions_that_are_fixed_do_not_break() {
    let project = Project::new();
    let needing = |names| json!({"name": "getUser", "inputSchema": {"required": names}});
    let rival = tool("get_user", "", json!({}));
    project.write("old.json", json!([needing(["a", "b"])]).to_string());
    project.write("new.json", json!([needing(["b", "a"]), rival]).to_string());
    let text = output(&project, "diff old.json new.json", 1);
    assert!(text.ends_with("2 breaking, 1 harmless.\n"), "{text}");

    output(
        &project,
        "generate --schemas old.json --names names.toml --out out",
        0,
    );
    for new in ["new.json", "--schemas new.json"] {
        let text = output(
            &project,
            &format!("diff old.json {new} --names names.toml"),
            0,
        );
        assert!(text.ends_with("0 breaking, 1 harmless.\n"), "{text}");
    }

    // A pulled selection keeps the name that it has beside its rival.
    let flags = "--schemas new.json --allow getUser";
    output(&project, &format!("pull --out one.json {flags}"), 0);
    assert_eq!(
        output(&project, &format!("diff one.json {flags}"), 0),
        "No changes.\n"
    );
}

#[test]
fn a_side_that_cannot_be_had_is_an_error_and_no_report() {
    let project = Project::new();
    project.write("old.json", json!([tool("q_a", "", json!({}))]).to_string());
    project.write("cut.json", "[{");
    configure(
        &project,
        "q",
        json!({"command": python(), "args": ["-c", "exit(3)"]}),
    );
    for (arguments, phrase) in [
        ("old.json --mcp-config mcp.json", "`q`"),
        ("old.json", "nothing to compare old.json with"),
        ("old.json missing.json", "missing.json"),
        ("cut.json old.json", "cut.json"),
    ] {
        let mut command = project.command(&["diff", "--json"]);
        let done = finish(command.args(arguments.split(' ')), "");
        assert_eq!(done.expect(2, &[phrase]).stdout, "");
    }
}

#[test]
fn two_releases_of_the_filesystem_server() {
    let project = Project::new();
    let use_release = |folder: &str| {
        let command = installed(&format!("{folder}/node_modules/.bin/mcp-server-filesystem"));
        configure(
            &project,
            "files",
            json!({"command": command, "args": [project.path("")]}),
        );
    };
    use_release("older-server");
    output(&project, "pull --mcp-config mcp.json --out old.json", 0);
    let diff = "diff old.json --mcp-config mcp.json";
    assert_eq!(output(&project, diff, 0), "No changes.\n");

    use_release("node");
    let text = output(&project, diff, 1);
    for expected in [
        "files_read_multiple_files\n  breaking   arguments.paths: now has `minItems` 1\n",
        "  breaking   result: was text, and is now a structured value\n",
        "  harmless   arguments.head: is new\n",
        "  harmless   is now read-only\n",
        "New tools: files_list_directory_with_sizes, files_read_media_file, files_read_text_file\n",
    ] {
        assert!(text.contains(expected), "no {expected:?} in:\n{text}");
    }
    // The later release no longer closes its arguments, which the host does anyway.
    assert!(!text.contains("arguments.*"), "{text}");
    assert!(!text.contains("undecided"), "{text}");
}
