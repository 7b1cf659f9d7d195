//! Keys that we don't act on.

use serde_json::json;

use super::{entry, launch, launch_with_warnings, project_with};
use crate::mcp::{configure, quirky};
use crate::support::Project;

#[test]
fn a_key_that_matters_gives_a_warning_without_its_value() {
    for (keys, warning) in [
        (
            json!({"sandboxEnabled": true}),
            "`sandboxEnabled` is ignored: the server runs with no sandbox",
        ),
        (
            json!({"headersHelper": "echo dummy"}),
            "`headersHelper` is ignored",
        ),
        (
            json!({"http_headers_helper": "echo dummy"}),
            "`http_headers_helper` is ignored",
        ),
        (
            json!({"oauth": {"clientSecret": "dummy"}}),
            "`oauth` is ignored: a server on stdio has no login",
        ),
        (
            json!({"authProviderType": "google_credentials"}),
            "the only sign-in is OAuth",
        ),
        (
            json!({"default_tools_approval_mode": "prompt"}),
            "nobody is asked",
        ),
        (
            json!({"tools": {"add": {"approval_mode": "prompt"}}}),
            "nobody is asked",
        ),
        (json!({"tools": ["add"]}), "name them in `enabled_tools`"),
        (json!({"tools": []}), "name them in `enabled_tools`"),
        (json!({"remote": true}), "runs on this machine"),
        (
            json!({"envs": {"A": "dummy"}, "arg": 1}),
            "unknown keys are ignored: `envs`, `arg`",
        ),
    ] {
        let project = project_with("mcp.json", entry(&[], keys));
        launch_with_warnings(&project, "mcp.json", &[warning]);
    }
}

#[test]
fn a_harmless_key_gives_none() {
    let keys = json!({
        "description": "ours", "autoApprove": ["add"], "trust": true, "dev": {"watch": "*"}, "gallery": true,
        "version": "1", "_comment": "why", "sandboxEnabled": false, "oauth": false, "tools": ["*"],
        "default_tools_approval_mode": "approve", "transportType": "stdio", "future": null,
    });
    launch(&project_with("mcp.json", entry(&[], keys)), "mcp.json");
}

#[test]
fn a_warning_says_where_the_entry_is_and_waits_until_it_is_needed() {
    let project = Project::new();
    let confined = entry(&[], json!({"sandboxEnabled": true}));
    configure(&project, json!({"confined": confined, "q": quirky(&[])}));
    launch(&project, "mcp.json");
    super::call(&project, "mcp.json", "confined_pid")
        .expect(0, &["mcp.json:3: MCP server `confined`: `sandboxEnabled`"]);
}

#[test]
fn servers_that_a_file_brings_in_another_way_are_not_passed_over_in_silence() {
    let project = Project::new();
    let servers = json!({"q": entry(&[], json!({}))});
    let config =
        json!({"mcpServers": servers, "imports": ["cursor"], "mcp": {"serverCommand": "x"}});
    project.write("mcp.json", config.to_string());
    launch_with_warnings(&project, "mcp.json", &["`imports`", "`mcp.serverCommand`"]);
}
