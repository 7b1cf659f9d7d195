//! The commands that someone who writes scripts and tools works with.

mod call;
mod help;
mod joiners;
mod lookup;
mod preview;
mod pull;
mod saved_scripts;
mod server_log;
mod watch;

use std::fs::File;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Project, python, repository};

/// A project whose `mcp.json` has the server `q` with these tools. Each answers with its `reply`, or
/// else with its own name and its arguments.
fn serving(tools: Value) -> Project {
    let project = Project::new();
    let servers = json!({"mcpServers": {"q": quirky(&["--tools", &tools.to_string()])}});
    project.write("mcp.json", servers.to_string());
    project
}

fn quirky(flags: &[&str]) -> Value {
    let program = repository().join("tests/host/mcp/fixtures/quirky.py");
    json!({"command": python(), "args": ([&[program.to_str().unwrap()], flags].concat())})
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[track_caller]
fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

/// A command that goes on until this is dropped, with both its streams in the project's `log`.
struct Background(Child);

impl Background {
    fn start(project: &Project, command: &mut Command) -> Self {
        let log = File::create(project.path("log")).unwrap();
        command.stdout(log.try_clone().unwrap()).stderr(log);
        Self(command.stdin(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
