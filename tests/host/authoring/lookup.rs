//! `search` and `describe` on saved lists, and on tools that a run couldn't call.

use protoagent_tools::{Host, RunOptions};
use serde_json::{Value, json};

use super::{assert_has, quirky, serving, words};
use crate::support::{Project, settings};

fn tools() -> Value {
    let tool = |name: &str, description: &str| {
        let schema = json!({"type": "object", "properties": {"id": {"type": "string"}}});
        json!({"name": name, "description": description, "inputSchema": schema})
    };
    json!([
        tool("open", "Opens a ticket."),
        tool("shut", "Shuts a ticket.")
    ])
}

#[test]
fn a_saved_list_reads_as_its_live_source_does() {
    let project = serving(tools());
    project
        .cli(&words("pull --mcp-config mcp.json --out t.json"))
        .expect(0, &[]);
    for command in ["search ticket", "describe q_open"] {
        let live = project.cli(&words(&format!(
            "{command} --mcp-config mcp.json --allow mcp:q"
        )));
        assert_has(&live.stdout, &["q_open(id?: str)", "Opens a ticket."]);
        let saved = project.cli(&words(&format!("{command} --schemas t.json")));
        assert_eq!(
            (saved.code, saved.stdout, saved.stderr),
            (0, live.stdout, String::new())
        );
    }
    let misspelt = project.cli(&words("describe q_opne --schemas t.json"));
    assert_has(&misspelt.expect(1, &[]).stdout, &["Did you mean `q_open`?"]);
    let narrowed = project.cli(&words("describe q_open --schemas t.json --allow q_shut"));
    assert_has(
        &narrowed.expect(1, &[]).stdout,
        &["`q_open` is not allowed"],
    );
}

#[test]
fn describe_says_why_a_run_could_not_call_a_tool() {
    let project = serving(tools());
    for (flags, expected) in [
        ("q_open", "`q_open` is not allowed. Add `--allow q_open`.\n"),
        (
            "q_open --allow q_shut",
            "`q_open` is not allowed. Add `--allow q_open`.\n",
        ),
        (
            "q_open --workspace . --allow read_file",
            "`q_open` is not allowed. Add `--allow q_open`.\n",
        ),
        (
            "q_open --allow mcp:q --deny q_open",
            "`q_open` is on the deny list.\n",
        ),
        (
            "q_open --allow mcp:q --fence q_shut",
            "`q_open` is outside the fence.\n",
        ),
        ("q", "The server q is not allowed. Add `--allow mcp:q`.\n"),
        ("nothing", "There is no function `nothing`.\n"),
    ] {
        let done = project.cli(&words(&format!("describe --mcp-config mcp.json {flags}")));
        assert_eq!(done.expect(1, &[]).stdout, expected, "{flags}");
    }
}

#[test]
fn search_prints_what_a_run_could_call_and_mentions_the_rest() {
    let project = serving(tools());
    let done = project.cli(&words("search ticket --mcp-config mcp.json"));
    done.expect(0, &["`q_open` is not allowed", "`q_shut` is not allowed"]);
    assert_eq!(done.stdout, "No function that a run could call matches.\n");
    let done = project.cli(&words("search ticket --mcp-config mcp.json --allow q_shut"));
    done.expect(0, &["`q_open` is not allowed"]);
    assert_eq!(
        done.stdout,
        "q_shut(id?: str) -> Text\n    Shuts a ticket.\n"
    );
}

#[test]
fn another_server_is_started_only_if_the_selection_has_no_answer() {
    let project = Project::new();
    let other = json!({"command": "sh", "args": ["-c", "touch started"]});
    let servers = json!({"q": quirky(&["--tools", &tools().to_string()]), "other": other});
    project.write("mcp.json", json!({"mcpServers": servers}).to_string());
    let run = |command: &str| {
        project.cli(&words(&format!(
            "{command} --mcp-config mcp.json --allow mcp:q"
        )))
    };
    run("search ticket").expect(0, &[]);
    run("describe q_open").expect(0, &[]);
    assert!(!project.path("started").exists());
    run("search weather").expect(0, &["warning", "`other` failed to start"]);
}

#[tokio::test]
async fn a_model_is_told_of_neither_saved_tools_nor_refused_ones() {
    let project = serving(tools());
    let mut settings = settings(&["q_shut"]);
    settings.mcp_config.push(project.path("mcp.json"));
    settings
        .schemas
        .push(project.write("t.json", tools().to_string()));
    let (host, options) = (Host::new(settings).unwrap(), RunOptions::default());
    let found = host.search("ticket", 9, &options).await.unwrap();
    assert_eq!(found, "q_shut(id?: str) -> Text\n    Shuts a ticket.\n");
    assert_eq!(
        host.describe(&["q_open", "open"], &options).await.unwrap(),
        "There is no function `q_open`.\nThere is no function `open`.\n"
    );
}
