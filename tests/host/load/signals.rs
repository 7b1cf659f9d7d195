//! Signals that end a host in order.

use std::process::{Child, Command, Stdio};

use super::requests::{RawClient, exit_code};
use crate::support::{BINARY, Project, eventually, finish, is_running};

const CONFIG: &str = "
tools_dir = ['tools']
allow = ['wait']
audit = 'audit.jsonl'
[grants.wait]
write = ['marks']";

/// A project whose tool `wait` says that it has begun, and returns once there is a `marks/go`.
fn project() -> Project {
    let project = Project::new();
    let marks = project.path("marks");
    let source = format!(
        "import os, time
def run(input):
    os.chdir({marks:?})
    with open('new', 'w') as file: file.write(str(os.getpid()))
    os.rename('new', 'pid')
    while not os.path.exists('go'): time.sleep(0.01)
    return 1"
    );
    project.write("tools/wait/main.py", source);
    let definition = r#"{"description": "Waits.", "parameters": {"type": "object"}}"#;
    project.write("tools/wait/tool.json", definition);
    project.write("config.toml", CONFIG);
    project.write("script.py", "wait()");
    std::fs::create_dir(marks).unwrap();
    std::fs::create_dir(project.path("tmp")).unwrap();
    project
}

/// The command behind `wrapper`, with no signal ignored, whatever started the tests.
fn command(project: &Project, wrapper: &[&str], arguments: &[&str]) -> Command {
    let mut command = project.other_command("env", &["--default-signal"]);
    command
        .args(wrapper)
        .args([BINARY, "--config", "config.toml"])
        .args(arguments)
        .env("TMPDIR", project.path("tmp"))
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

pub(super) fn send(process: &Child, signal: i32) {
    // SAFETY: takes no pointers.
    assert_eq!(unsafe { libc::kill(process.id() as i32, signal) }, 0);
}

fn await_call(project: &Project) {
    eventually("the call begins", || project.path("marks/pid").exists());
}

#[track_caller]
fn assert_ended_in_order(project: &Project) {
    let rows = project.json_lines("audit.jsonl");
    assert!(
        matches!(&rows[..], [row] if row["success"] == false),
        "{rows:?}"
    );
    eventually("the tool ends", || !is_running(project.read("marks/pid")));
    let left: Vec<_> = project.path("tmp").read_dir().unwrap().collect();
    assert!(left.is_empty(), "{left:?}");
}

#[test]
fn a_hangup_or_a_quit_ends_a_command_in_order() {
    for signal in [libc::SIGHUP, libc::SIGQUIT] {
        for arguments in [["run", "script.py"], ["call", "wait"]] {
            let project = project();
            let mut process = command(&project, &[], &arguments).spawn().unwrap();
            await_call(&project);
            send(&process, signal);
            assert_eq!(exit_code(&mut process), Some(1), "{arguments:?}");
            assert_ended_in_order(&project);
        }
    }
}

#[test]
fn a_hangup_or_a_quit_ends_serve_in_order() {
    for signal in [libc::SIGHUP, libc::SIGQUIT] {
        let project = project();
        let mut client = RawClient::greeted(&mut command(&project, &[], &["serve"]));
        client.begin(1, "wait()");
        await_call(&project);
        send(&client.serve, signal);
        assert_eq!(exit_code(&mut client.serve), Some(0));
        assert_ended_in_order(&project);
    }
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    let project = project();
    let mut command = command(&project, &["nohup"], &["run", "script.py"]);
    let mut process = command.spawn().unwrap();
    await_call(&project);
    send(&process, libc::SIGHUP);
    project.write("marks/go", "");
    assert_eq!(exit_code(&mut process), Some(0));
}

#[test]
fn a_terminal_that_goes_ends_a_run_in_order() {
    let hang_up = "import os, pty, sys, time
pid, terminal = pty.fork()
if not pid: os.execv(sys.argv[1], sys.argv[1:])
while not os.path.exists('marks/pid'): time.sleep(0.01)
os.close(terminal)
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))";
    let project = project();
    let mut command = command(&project, &["python", "-c", hang_up], &["run", "script.py"]);
    // It couldn't write what it had to say.
    assert_eq!(finish(&mut command, "").stdout, "2\n");
    assert_ended_in_order(&project);
}
