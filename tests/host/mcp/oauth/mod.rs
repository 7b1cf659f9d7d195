//! Logins, against the authorization servers of the official SDKs.

mod clients;
mod login;
mod renewal;
mod secrecy;

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, ChildStderr, Command, Stdio};

use serde_json::{Value, json};

use super::{Listening, Q, configure, fixture};
use crate::support::{Done, Project, finish, installed, python};

const CLIENT: &str = "known-client";
const SECRET: &str = "dummy-client-secret";
/// Opens an address as a browser would, or with a second argument prints where it leads.
const BROWSER: &str = "\
import sys, httpx2
answer = httpx2.get(sys.argv[1], follow_redirects=len(sys.argv) == 2, trust_env=False)
print(answer.headers.get('location', answer.status_code))";

/// A project whose `q` needs a login, with a store of its own under `state`.
pub(super) struct Guarded {
    pub(super) project: Project,
    server: Listening,
}

/// A `login` that has said which address to open.
struct Login {
    process: Child,
    stderr: BufReader<ChildStderr>,
    address: String,
}

impl Guarded {
    /// The flags are those of `oauth_server.py`.
    pub(super) fn python(flags: &[&str]) -> Self {
        let mut command = Command::new(python());
        Self::start(command.arg(fixture("oauth_server.py")).args(flags))
    }

    pub(super) fn typescript(arguments: &[&str]) -> Self {
        let mut node = Command::new("node");
        node.env("NODE_PATH", installed("node/node_modules"));
        Self::start(node.arg(fixture("oauth_server.cjs")).args(arguments))
    }

    fn start(command: &mut Command) -> Self {
        let project = Project::new();
        let server = Listening::start(&project, command);
        let guarded = Self { project, server };
        guarded.configure("mcp", json!({}));
        guarded
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}/{path}", self.server.port)
    }

    pub(super) fn configure(&self, path: &str, mut entry: Value) {
        entry["url"] = self.url(path).into();
        configure(&self.project, json!({"q": entry}));
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = self.project.command(words);
        command.env("XDG_STATE_HOME", self.project.path("state"));
        command
    }

    /// A command on the project's `q`.
    pub(super) fn cli(&self, words: &[&str]) -> Done {
        finish(self.command(words).args(Q), "")
    }

    /// What a call that must succeed gives.
    #[track_caller]
    pub(super) fn call(&self, words: &[&str]) -> String {
        let done = self.cli(&[&["call", "--raw"], words].concat());
        done.expect(0, &[]).stdout.trim().to_owned()
    }

    fn begin_login(&self) -> Login {
        Login::begin(self.command(&["login", "q", "--no-browser"]).args(Q))
    }

    #[track_caller]
    pub(super) fn log_in(&self) {
        self.begin_login().approve().expect(0, &["Logged in"]);
    }

    pub(super) fn expire_tokens(&self) {
        std::fs::remove_dir_all(self.project.path("access")).unwrap();
    }

    fn remove(&self, file: &str) {
        std::fs::remove_file(self.project.path(file)).unwrap();
    }

    /// What the server has got at this path.
    pub(super) fn requests(&self, path: &str) -> Vec<Value> {
        let mut requests = self.project.json_lines("requests.jsonl");
        requests.retain(|request| request["path"] == path);
        requests
    }

    fn refreshes(&self) -> Vec<Value> {
        let mut requests = self.requests("/token");
        requests.retain(|request| request["grant_type"] == "refresh_token");
        requests
    }

    fn saved_login(&self) -> PathBuf {
        let folder = self.project.path("state/protoagent-tools/logins");
        let mut files = folder.read_dir().unwrap().map(|file| file.unwrap().path());
        let is_login = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "json");
        files.find(is_login).unwrap()
    }
}

impl Login {
    #[track_caller]
    fn begin(command: &mut Command) -> Self {
        let command = command.stdin(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let mut stderr = BufReader::new(process.stderr.take().unwrap());
        let mut said = String::new();
        while !said.contains("\nhttp") {
            assert_ne!(stderr.read_line(&mut said).unwrap(), 0, "{said}");
        }
        let address = said.lines().last().unwrap().to_owned();
        Self {
            process,
            stderr,
            address,
        }
    }

    fn parameter(&self, name: &str) -> String {
        let address = reqwest::Url::parse(&self.address).unwrap();
        let mut pairs = address.query_pairs();
        pairs.find(|pair| pair.0 == name).unwrap().1.into_owned()
    }

    fn approve(self) -> Done {
        assert_eq!(browse(&[&self.address]), "200");
        self.end()
    }

    fn end(mut self) -> Done {
        let mut stderr = String::new();
        self.stderr.read_to_string(&mut stderr).unwrap();
        Done {
            code: self.process.wait().unwrap().code().unwrap(),
            stdout: String::new(),
            stderr,
        }
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn browse(arguments: &[&str]) -> String {
    let mut browser = Command::new(python());
    let done = finish(browser.args(["-c", BROWSER]).args(arguments), "");
    done.expect(0, &[]).stdout.trim().to_owned()
}
