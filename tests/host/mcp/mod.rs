//! MCP in both directions: servers as a source of tools, and `serve` under real clients.

mod answers;
mod approval;
pub mod client;
mod configs;
mod failures;
mod http;
mod in_settings;
mod large_results;
mod lists;
mod missing_servers;
mod names;
mod oauth;
mod other_host;
mod over_http;
mod real_servers;
mod refresh;
mod results;
mod schemas;
mod secrets;
mod serve;
mod serve_sessions;
mod sessions;
mod shutdown;
mod sse;
mod unsent_calls;
mod what_clients_see;

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Project, python, repository};

const CURRENT: &str = "2026-07-28";
const OLDER: &str = "2025-06-18";

/// Selects the server of [`project_with`].
const Q: [&str; 4] = ["--mcp-config", "mcp.json", "--allow", "mcp:q"];

/// Gives a script `failure(function, ...)`: the message of the `ToolError` that the call must raise.
const PRELUDE: &str = "\
from protoagent_tools import *
def failure(function, **arguments):
    try:
        result = function(**arguments)
    except ToolTimeoutError:
        raise
    except ToolError as error:
        return str(error)
    raise AssertionError(f'it returned {result!r}')
";

fn fixture(name: &str) -> PathBuf {
    repository().join("tests/host/mcp/fixtures").join(name)
}

/// A config's entry for the server that misbehaves on request.
fn quirky(flags: &[&str]) -> Value {
    let args: Vec<Value> = [json!(fixture("quirky.py"))]
        .into_iter()
        .chain(flags.iter().map(|&flag| flag.into()))
        .collect();
    json!({"command": python(), "args": args})
}

/// A server on loopback that has printed its port. Dropping it kills it.
pub struct Listening {
    process: Child,
    pub port: String,
}

impl Listening {
    pub fn start(project: &Project, command: &mut Command) -> Self {
        let command = command.current_dir(project.path(""));
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        let port = lines.next().unwrap().unwrap();
        Self { process, port }
    }

    /// The HTTP server that answers as it is told to, as the project's `q`.
    fn quirky(project: &Project, flags: &[&str]) -> Self {
        let mut command = Command::new(python());
        let server = Self::start(project, command.arg(fixture("quirky_http.py")).args(flags));
        let url = format!("http://127.0.0.1:{}/mcp", server.port);
        configure(
            project,
            json!({"q": {"url": url, "startup_timeout_sec": 8}}),
        );
        server
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// A config's entry for a server with these tools. Each answers with its `reply`, or else with its
/// own name and its arguments.
fn offering(tools: Value, flags: &[&str]) -> Value {
    quirky(&[&["--tools", &tools.to_string()], flags].concat())
}

fn configure(project: &Project, servers: Value) {
    project.write("mcp.json", format!("{:#}", json!({"mcpServers": servers})));
}

/// A project whose `mcp.json` has this entry, as `q`.
fn project_with(entry: Value) -> Project {
    let project = Project::new();
    configure(&project, json!({"q": entry}));
    project
}

/// What a script that uses `q` printed.
#[track_caller]
fn printed(project: &Project, script: &str) -> String {
    printed_with(project, script, &[])
}

#[track_caller]
fn printed_with(project: &Project, script: &str, flags: &[&str]) -> String {
    project.printed(&format!("{PRELUDE}{script}"), &[&Q, flags].concat())
}

/// The names of the tools that a run could call.
#[track_caller]
fn bridged(project: &Project, flags: &[&str]) -> Vec<String> {
    let names = project.printed("print(*dir(tools))", flags);
    names.split_whitespace().map(str::to_owned).collect()
}

#[track_caller]
pub fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}
