//! OpenAPI documents as a source of tools, against servers on loopback.

mod config;
mod credentials;
mod policy;
mod real_service;
mod replies;
mod requests;

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::mcp::{Listening, assert_has};
use crate::support::{Project, python, repository};

const TOKEN: &str = "dummy-token-0123456789";

/// Gives a script `failure(function, ...)`: the `ToolError` that the call must raise.
const PRELUDE: &str = "\
def failure(function, *arguments, **keywords):
    try:
        result = function(*arguments, **keywords)
    except ToolError as error:
        return error
    raise AssertionError(f'it returned {result!r}')
";

fn fixture(name: &str) -> PathBuf {
    repository().join("tests/host/openapi/fixtures").join(name)
}

fn listen(project: &Project, program: &str) -> Listening {
    Listening::start(project, Command::new(python()).arg(fixture(program)))
}

/// A project whose `config.toml` has one API.
struct Api {
    project: Project,
    server: Listening,
    name: &'static str,
}

impl Api {
    /// The FastAPI service, as `shop`.
    fn shop() -> Self {
        let api = Self::start("shop", "shop.py");
        api.configure(&format!("document = '{}/openapi.json'", api.origin()));
        api
    }

    /// The server that records requests and answers with these replies, by path, as `r`.
    fn recorder(replies: Value) -> Self {
        let api = Self::start("r", "recorder.py");
        api.reply(replies);
        let document = std::fs::read(fixture("recorder.yaml")).unwrap();
        api.project.write("recorder.yaml", document);
        let base_url = format!("{}/v1/", api.origin());
        api.configure(&format!(
            "document = 'recorder.yaml'\nbase_url = '{base_url}'"
        ));
        api
    }

    fn start(name: &'static str, program: &str) -> Self {
        let project = Project::new();
        project.write("requests.jsonl", "");
        let server = listen(&project, program);
        Self {
            project,
            server,
            name,
        }
    }

    fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.server.port)
    }

    /// Writes the config, with these lines in an entry that has the token.
    fn configure(&self, lines: &str) {
        let name = self.name;
        let config = format!(
            "secrets.API_TOKEN = '{TOKEN}'\n[openapi.{name}]\n\
             headers.Authorization = 'Bearer ${{API_TOKEN}}'\n{lines}"
        );
        self.project.write("config.toml", config);
    }

    fn reply(&self, replies: Value) {
        self.project.write("replies.json", replies.to_string());
    }

    /// What a script that may call all of the API printed.
    #[track_caller]
    fn printed(&self, script: &str) -> String {
        self.printed_with(script, &["--allow", &format!("openapi:{}", self.name)])
    }

    #[track_caller]
    fn printed_with(&self, script: &str, flags: &[&str]) -> String {
        let flags = [&["--config", "config.toml"], flags].concat();
        self.project.printed(&format!("{PRELUDE}{script}"), &flags)
    }

    fn cli(&self, arguments: &[&str]) -> crate::support::Done {
        let arguments = [arguments, &["--config", "config.toml"]].concat();
        self.project.cli(&arguments)
    }

    fn requests(&self) -> Vec<Value> {
        self.project.json_lines("requests.jsonl")
    }

    /// The method and the target of each request that the recorder has had.
    fn lines(&self) -> Vec<String> {
        let line = |request: Value| request["line"].as_str().unwrap().to_owned();
        self.requests().into_iter().map(line).collect()
    }
}

fn json_reply(body: &str) -> Value {
    json!({"headers": {"Content-Type": "application/json"}, "body": body})
}

fn redirect(status: u16, location: &str) -> Value {
    json!({"status": status, "headers": {"Location": location}})
}
