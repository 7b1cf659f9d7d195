//! Each agent's config file, as that agent writes it.

use serde_json::{Value, json};

use super::{Q, assert_has, bridged, configure, fixture, project_with, quirky};
use crate::support::{Done, Project, finish, python};

/// Writes a config in which `PYTHON` and `SERVER` stand for the real paths.
fn write(project: &Project, file: &str, text: &str) {
    let (python, server) = (python(), fixture("quirky.py"));
    project.write(
        file,
        text.replace("PYTHON", python.to_str().unwrap())
            .replace("SERVER", server.to_str().unwrap()),
    );
}

fn call(project: &Project, file: &str, tool: &str) -> Done {
    let mut command = project.command(&["call", tool, "--mcp-config", file]);
    command
        .env("HOME", project.path("home"))
        .env("REGION", "north")
        .env("EMPTY", "")
        .env("UNRELATED", "private");
    finish(command.env_remove("UNSET"), "")
}

/// The `env`, `args` and `cwd` that `q` was started with.
#[track_caller]
fn launch(project: &Project, file: &str) -> Value {
    let text: String =
        serde_json::from_str(&call(project, file, "q_launch").expect(0, &[]).stdout).unwrap();
    text.parse().unwrap()
}

fn folder(project: &Project, name: &str) -> String {
    project
        .path(name)
        .canonicalize()
        .unwrap()
        .display()
        .to_string()
}

#[test]
fn claude_desktop_and_what_a_server_inherits() {
    let project = Project::new();
    let config = r#"{"globalShortcut": "", "mcpServers": {
        "//": "ours",
        "q": {"command": "PYTHON", "args": ["SERVER", "two words", 8080], "env": {"PORT": 80, "DEBUG": true, "NO": null}}
    }}"#;
    write(
        &project,
        "claude_desktop_config.json",
        &format!("\u{feff}{}", config.replace('\n', "\r\n")),
    );
    let launch = launch(&project, "claude_desktop_config.json");
    assert_eq!(launch["args"], json!(["two words", "8080"]));
    let env = &launch["env"];
    assert_eq!([&env["PORT"], &env["DEBUG"]], ["80", "true"]);
    assert!(env["PATH"].is_string() && env["HOME"].is_string());
    assert!(
        ["UNRELATED", "REGION", "NO", "CARGO"]
            .iter()
            .all(|name| env[name].is_null()),
        "{env}"
    );
}

#[test]
fn claude_code_variables_and_defaults() {
    let project = Project::new();
    let config = r#"{"mcpServers": {"q": {"type": "stdio", "command": "${UNSET:-PYTHON}", "args": ["SERVER",
        "${REGION}-${REGION:-south}", "${UNSET:-a:b}", "${EMPTY:-filled}", "<${EMPTY}${UNSET:-}>", "${UNSET:-${REGION}}",
        "$REGION ${", "${CLAUDE_PROJECT_DIR}"]}}}"#;
    write(&project, "app/.mcp.json", config);
    let (launch, app) = (launch(&project, "app/.mcp.json"), folder(&project, "app"));
    assert_eq!(
        launch["args"],
        json!([
            "north-north",
            "a:b",
            "filled",
            "<>",
            "north",
            "$REGION ${",
            app
        ])
    );
    assert_eq!(launch["cwd"], app);
}

#[test]
fn claude_code_user_file_with_projects() {
    let project = Project::new();
    let here = json!({"mcpServers": {"q": quirky(&["local"])}, "disabledMcpServers": ["off"], "history": []});
    let config = json!({
        "numStartups": 3,
        "mcpServers": {"q": quirky(&["user"]), "off": quirky(&[]), "shared": quirky(&[])},
        "projects": {folder(&project, ""): here, "/elsewhere": {"mcpServers": {"other": quirky(&[])}}},
    });
    project.write("home/.claude.json", config.to_string());
    assert_eq!(
        launch(&project, "home/.claude.json")["args"],
        json!(["local"])
    );
    call(&project, "home/.claude.json", "shared_pid").expect(0, &[]);
    call(&project, "home/.claude.json", "off_pid").expect(2, &["disabled"]);
    call(&project, "home/.claude.json", "other_pid").expect(2, &["no tool has that name"]);
}

#[test]
fn cursor() {
    let project = Project::new();
    let config = r#"{"mcpServers": {
        "q": {"command": "python SERVER", "args": ["${env:REGION}", "${workspaceFolderBasename}${/}x", "${userHome}"]},
        "off": {"command": "PYTHON", "args": ["SERVER"], "disabled": true}
    }}"#;
    write(&project, "app/.cursor/mcp.json", config);
    assert_eq!(
        launch(&project, "app/.cursor/mcp.json")["args"],
        json!(["north", "app/x", project.path("home")])
    );
    call(&project, "app/.cursor/mcp.json", "off_pid").expect(2, &["`off` is disabled"]);
}

#[test]
fn vs_code_with_comments_and_an_env_file() {
    let project = Project::new();
    let config = r#"// Shared by the team.
    {
        "inputs": [{"type": "promptString", "id": "key", "password": true}],
        "servers": {
            /* local */ "q": {"command": "PYTHON", "args": ["SERVER", "http://a//b",], "cwd": "${workspaceFolder}/src",
                "envFile": "${workspaceFolder}/.env", "env": {"BOTH": "entry"},},
            "prompted": {"command": "PYTHON", "env": {"API_KEY": "${input:key}"}},
        },
    }"#;
    write(&project, "app/.vscode/mcp.json", config);
    project.write("app/src/main.py", "");
    let variables = "\u{feff}# ours\r\nexport A=two words # why\r\nB = 'a # b'\r\n\r\nC=\"x\\ny\r\nz\"\r\nD=$5 a=b\r\nE=\r\nBOTH=file";
    project.write("app/.env", variables);
    let launch = launch(&project, "app/.vscode/mcp.json");
    assert_eq!(launch["args"], json!(["http://a//b"]));
    assert_eq!(launch["cwd"], folder(&project, "app/src"));
    let values = ["A", "B", "C", "D", "E", "BOTH"].map(|name| launch["env"][name].clone());
    assert_eq!(
        values,
        ["two words", "a # b", "x\ny\nz", "$5 a=b", "", "entry"]
    );

    call(&project, "app/.vscode/mcp.json", "prompted_pid")
        .expect(2, &["mcp.json:7", "${input:key}", "${env:NAME}"]);
    project.write("app/.env", "A=1\nnonsense\nB=2\n");
    call(&project, "app/.vscode/mcp.json", "q_pid").expect(2, &[".env:2 is not NAME=value"]);
}

#[test]
fn codex_with_tool_filters() {
    let project = Project::new();
    let config = r#"
model = "any"

[mcp_servers.q]
command = "PYTHON"
args = ["SERVER", "${REGION}"]  # Codex expands nothing
env_vars = ["REGION", { name = "EMPTY" }, "UNSET"]
enabled_tools = ["launch", "pid", "crash"]
disabled_tools = ["crash"]
startup_timeout_sec = 1e30

[mcp_servers.q.env]
MODE = "fast"

[mcp_servers.off]
command = "PYTHON"
enabled = false
"#;
    let file = "home/.codex/config.toml";
    write(&project, file, config);
    let launch = launch(&project, file);
    assert_eq!(launch["args"], json!(["${REGION}"]));
    assert_eq!(
        ["REGION", "EMPTY", "MODE"].map(|name| launch["env"][name].clone()),
        ["north", "", "fast"]
    );
    assert_eq!(
        bridged(
            &project,
            &["--mcp-config", file, "--allow", "mcp:q", "--fence", "mcp:q"]
        ),
        ["q_launch", "q_pid"]
    );
    call(&project, file, "q_crash").expect(2, &["no tool has that name"]);
    call(&project, file, "off_pid").expect(2, &["disabled"]);
}

#[test]
fn a_faulty_entry_matters_only_when_it_is_needed() {
    let faults = [
        (json!({"command": "${UNSET}"}), "UNSET is not set"),
        (
            json!({"command": "sh", "args": "-c"}),
            "`args` must be a list",
        ),
        (
            json!({"command": "sh", "disabled": "yes"}),
            "`disabled` must be true or false",
        ),
        (
            json!({"command": "sh", "disabledTools": "all"}),
            "`disabledTools` must be a list",
        ),
        (
            json!({"command": "sh", "envFile": "absent.env"}),
            "absent.env",
        ),
        (
            json!({"command": format!("{}{}", "${UNSET:-".repeat(5000), "}".repeat(5000))}),
            "variables or more",
        ),
        (
            json!({"type": "sse", "url": "http://example.invalid/sse"}),
            "SSE",
        ),
        (json!({"url": "localhost:80"}), "http://"),
        (json!({"comand": "sh"}), "needs a `command` or a `url`"),
        (json!(null), "needs a `command` or a `url`"),
    ];
    let (project, mut servers) = (Project::new(), json!({"q": quirky(&[])}));
    for (index, (entry, _)) in faults.iter().enumerate() {
        servers[format!("bad{index}")] = entry.clone();
    }
    configure(&project, servers);
    assert_eq!(
        call(&project, "mcp.json", "q_pid").expect(0, &[]).stderr,
        ""
    );
    for (index, (_, cause)) in faults.iter().enumerate() {
        call(&project, "mcp.json", &format!("bad{index}_pid"))
            .expect(2, &["mcp.json:", &format!("`bad{index}`"), cause]);
    }
}

#[test]
fn only_needed_servers_start_and_they_start_side_by_side() {
    let project = Project::new();
    // Each of the two waits until the other has started.
    let servers = json!({
        "a": quirky(&["--meet", "a", "b"]),
        "b": quirky(&["--meet", "b", "a"]),
        "idle": quirky(&["--meet", "idle", "idle"]),
    });
    configure(&project, servers);
    let flags = [
        "--mcp-config",
        "mcp.json",
        "--allow",
        "mcp:a",
        "--allow",
        "b_add",
    ];
    assert_eq!(
        project.printed(
            "print(tools.a_add(a=1, b=1), tools.b_add(a=2, b=2))",
            &flags
        ),
        "2 4"
    );
    assert!(!project.path("idle").exists());
}

#[test]
fn read_only_selects_what_the_server_marks() {
    let project = project_with(quirky(&[]));
    let flags = [Q[0], Q[1], "--allow", "mcp:q:read-only", "--fence", "mcp:q"];
    assert_eq!(bridged(&project, &flags), ["q_pid"]);
    assert_has(
        project.run("tools.q_crash()", &flags)["stderr"]
            .as_str()
            .unwrap(),
        &["Blocked by policy:"],
    );
}
