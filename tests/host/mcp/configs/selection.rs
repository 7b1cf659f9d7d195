//! Only the entries that a selection needs are started, or found at fault.

use serde_json::json;

use super::call;
use crate::mcp::{Q, assert_has, bridged, configure, project_with, quirky};
use crate::support::Project;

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
        (json!({"url": "localhost:80"}), "http://"),
        (
            json!({"type": "ws", "url": "ws://example.invalid"}),
            "WebSocket",
        ),
        (json!({"tcp": "example.invalid:1"}), "`tcp`"),
        (json!({"command": []}), "needs a `command` or a `url`"),
        (
            json!({"command": format!("{}{}", "${UNSET:-".repeat(100), "}".repeat(100))}),
            "16 variables or more",
        ),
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
