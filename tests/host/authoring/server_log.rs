//! `--verbose` shows what servers write to stderr.

use std::process::Stdio;

use serde_json::json;

use super::{Background, assert_has, quirky, words};
use crate::support::{Project, eventually};

/// Its server `q` does `prelude` in a shell, and then serves.
fn project(prelude: &str) -> Project {
    let project = Project::new();
    let server = quirky(&[]);
    let script = format!(
        "{prelude}; exec {} {}",
        server["command"], server["args"][0]
    );
    let entry =
        json!({"command": "sh", "args": ["-c", script], "env": {"API_TOKEN": "dummy-0123456789"}});
    project.write("mcp.json", json!({"mcpServers": {"q": entry}}).to_string());
    project
}

#[test]
fn every_line_comes_with_its_servers_name_and_without_secrets() {
    let project = project("{ seq 5000; echo key $API_TOKEN; printf unfinished; } >&2");
    let quiet = project.cli(&words("list --mcp-config mcp.json"));
    assert!(!quiet.stderr.contains("[q]"), "{quiet:?}");
    for line in ["-v list", "list --verbose"] {
        let done = project.cli(&words(&format!("{line} --mcp-config mcp.json")));
        assert_eq!(done.stdout, quiet.stdout);
        let numbers: String = (1..=5000).map(|number| format!("[q] {number}\n")).collect();
        assert_has(
            &done.stderr,
            &[&numbers, "[q] key [masked]\n[q] unfinished\n"],
        );
    }
}

#[test]
fn a_server_that_fails_to_start_is_shown_from_its_first_line() {
    let project = project("seq 100 >&2; exit 3");
    let done = project.cli(&words("preview -v --mcp-config mcp.json"));
    done.expect(2, &["[q] 1\n[q] 2\n", "failed to start"]);
}

#[test]
fn a_line_is_shown_while_the_server_is_still_at_work() {
    let project = project("echo starting >&2; until [ -e go ]; do sleep 0.02; done");
    let mut command = project.command(&words("list -v --mcp-config mcp.json"));
    let mut listing = Background::start(&project, &mut command);
    eventually("the line is shown", || {
        project.read("log") == "[q] starting\n"
    });
    project.write("go", "");
    assert!(listing.0.wait().unwrap().success());
}

#[test]
fn a_log_that_nobody_reads_does_not_hold_the_server_up() {
    let project = project("true");
    let mut command = project.command(&words("call q_flood -v --mcp-config mcp.json"));
    command.stdout(std::fs::File::create(project.path("result")).unwrap());
    let child = command.stderr(Stdio::piped()).spawn().unwrap();
    eventually("the call ends", || project.read("result") == "\"done\"\n");
    let log = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(log.starts_with("[q] noise noise") && log.contains("bytes of this log were lost"));
}
