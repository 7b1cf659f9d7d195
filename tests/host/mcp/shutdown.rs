//! However `serve` ends, it leaves nothing behind.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{OLDER, Q, assert_has, project_with, quirky};
use crate::support::{Project, eventually, finish, is_running};

/// Has a child, and waits in a call that tells the server's log both their ids.
pub const BUSY_SCRIPT: &str = "\
import os, time
child = os.fork()
if child == 0:
    time.sleep(600)
tools.q_hang(processes=[os.getpid(), child])
";

pub fn await_busy(project: &Project) -> Vec<Value> {
    eventually("the script is in its call", || {
        project.path("hanging").exists()
    });
    let processes =
        project.json_lines("log").pop().unwrap()["params"]["arguments"]["processes"].take();
    assert!(is_running(&processes[0]) && is_running(&processes[1]));
    processes.as_array().unwrap().clone()
}

fn session(script: &str) -> String {
    let hello = json!({"protocolVersion": OLDER, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let call = json!({"name": "execute_code", "arguments": {"code": script}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ];
    messages.map(|message| format!("{message}\n")).concat()
}

fn start(project: &Project) -> Child {
    std::fs::create_dir(project.path("tmp")).unwrap();
    let mut command = project.command(&[
        "serve",
        "--timeout",
        "600",
        "--call-timeout",
        "600",
        "--audit",
        "audit.jsonl",
    ]);
    command
        .args(Q)
        .env("TMPDIR", project.path("tmp"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

fn terminate(serve: &mut Child) {
    // SAFETY: takes no pointers.
    unsafe { libc::kill(serve.id() as i32, libc::SIGTERM) };
}

fn close_stdin(serve: &mut Child) {
    serve.stdin = None;
}

fn children(parent: &Child) -> Vec<String> {
    let is_child = |id: &String| {
        let status = std::fs::read_to_string(format!("/proc/{id}/status"));
        status.is_ok_and(|status| status.contains(&format!("\nPPid:\t{}\n", parent.id())))
    };
    let ids = std::fs::read_dir("/proc")
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    ids.filter(is_child).collect()
}

fn assert_ends_cleanly(project: &Project, mut serve: Child, end: fn(&mut Child)) {
    let children = children(&serve);
    assert!(!children.is_empty());
    end(&mut serve);
    eventually("it ends", || serve.try_wait().unwrap().is_some());
    assert!(serve.wait().unwrap().success());
    eventually("its children end", || !children.iter().any(is_running));
    let left: Vec<_> = std::fs::read_dir(project.path("tmp")).unwrap().collect();
    assert!(left.is_empty(), "{left:?}");
}

#[test]
fn in_mid_run() {
    for end in [close_stdin, terminate] {
        let project = project_with(quirky(&["--log", "log"]));
        let serve = start(&project);
        serve
            .stdin
            .as_ref()
            .unwrap()
            .write_all(session(BUSY_SCRIPT).as_bytes())
            .unwrap();
        let processes = await_busy(&project);
        assert_ends_cleanly(&project, serve, end);
        eventually("the run's processes end", || {
            !processes.iter().any(is_running)
        });
        assert_eq!(
            project.json_lines("audit.jsonl")[0]["success"],
            false,
            "the call that was cut off is recorded"
        );
    }
}

#[test]
fn between_runs_with_a_server_that_ignores_the_end() {
    for end in [close_stdin, terminate] {
        let server = quirky(&[]);
        let args = json!([
            "-c",
            "trap '' TERM; \"$0\" \"$1\"; sleep 600",
            server["command"],
            server["args"][0]
        ]);
        let project = project_with(json!({"command": "sh", "args": args}));
        let mut serve = start(&project);
        serve
            .stdin
            .as_ref()
            .unwrap()
            .write_all(session("print(6 * 7)").as_bytes())
            .unwrap();
        let answer = BufReader::new(serve.stdout.as_mut().unwrap())
            .lines()
            .nth(1)
            .unwrap()
            .unwrap();
        assert_has(&answer, &["42"]);
        assert_ends_cleanly(&project, serve, end);
    }
}

#[test]
fn while_a_server_is_starting() {
    let project = project_with(quirky(&["--meet", "starting", "never"]));
    let serve = start(&project);
    eventually("the server starts", || project.path("starting").exists());
    assert_ends_cleanly(&project, serve, terminate);
}

#[test]
fn a_client_that_says_nothing_is_no_error_but_bad_settings_are() {
    let project = Project::new();
    assert_eq!(
        finish(&mut project.command(&["serve"]), "")
            .expect(0, &[])
            .stdout,
        ""
    );
    assert_eq!(
        finish(&mut project.command(&["serve", "--allow", "typo"]), "")
            .expect(2, &["typo"])
            .stdout,
        ""
    );
}
