//! `serve` behind one of the official clients, which a fixture drives for us.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use super::over_http::served::{Served, TOKEN};
use super::{CURRENT, PRELUDE, fixture};
use crate::support::{Project, installed};

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub enum Sdk {
    Python,
    PythonWithHandshake,
    TypeScript,
    PythonOverHttp,
    PythonWithHandshakeOverHttp,
    TypeScriptOverHttp,
}

pub struct Client {
    process: Child,
    answers: Receiver<Value>,
    changes: Receiver<()>,
    served: Option<Served>,
}

impl Client {
    pub fn start(sdk: Sdk, project: &Project, flags: &[&str]) -> Self {
        if let Sdk::Python | Sdk::PythonWithHandshake | Sdk::TypeScript = sdk {
            return Self::of_serve(sdk, project.command(&["serve"]).args(flags));
        }
        // The fixtures take a URL and a token in place of a command's words.
        let served = Served::start(project, flags);
        let mut client = Self::of_serve(sdk, &project.other_command(&served.url(), &[TOKEN]));
        client.served = Some(served);
        client
    }

    /// The client starts this command, in its folder and with its variables.
    pub fn of_serve(sdk: Sdk, serve: &Command) -> Self {
        let (program, script, mode, protocol) = match sdk {
            Sdk::Python | Sdk::PythonOverHttp => ("python", "client.py", Some("auto"), CURRENT),
            Sdk::PythonWithHandshake | Sdk::PythonWithHandshakeOverHttp => {
                ("python", "client.py", Some("legacy"), "2025-11-25")
            }
            Sdk::TypeScript | Sdk::TypeScriptOverHttp => ("node", "client.cjs", None, "2025-11-25"),
        };
        let mut command = Command::new(program);
        command.current_dir(serve.get_current_dir().unwrap());
        for (name, value) in serve.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
            .arg(fixture(script))
            .args(mode)
            .arg(serve.get_program())
            .args(serve.get_args());
        command.env("NODE_PATH", installed("node/node_modules"));
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();

        let ((answer, answers), (change, changes)) = (channel(), channel());
        let events = BufReader::new(process.stdout.take().unwrap()).lines();
        std::thread::spawn(move || {
            for event in events.map(|line| line.unwrap().parse::<Value>().unwrap()) {
                match event.get("answer") {
                    Some(value) => _ = answer.send(value.clone()),
                    None => _ = change.send(()),
                }
            }
        });
        let client = Self {
            process,
            answers,
            changes,
            served: None,
        };
        assert_eq!(client.answer(), protocol);
        client
    }

    fn order(&self, order: Value) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{order}").unwrap();
    }

    #[track_caller]
    pub fn answer(&self) -> Value {
        self.answers.recv_timeout(PATIENCE).expect("no answer")
    }

    #[track_caller]
    pub fn await_announcement(&self) {
        self.changes
            .recv_timeout(PATIENCE)
            .expect("no change was announced");
    }

    #[track_caller]
    pub fn tools(&self) -> Vec<Value> {
        self.order(json!({"list": true}));
        let answer = self.answer();
        answer["tools"]
            .as_array()
            .unwrap_or_else(|| panic!("{answer}"))
            .clone()
    }

    pub fn names(&self) -> Vec<String> {
        self.tools()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn instructions(&self) -> String {
        self.order(json!({"instructions": true}));
        self.answer().as_str().unwrap().to_owned()
    }

    pub fn description(&self) -> String {
        self.tools()[0]["description"].as_str().unwrap().to_owned()
    }

    pub fn call(&self, name: &str, arguments: Value) -> Value {
        self.order(json!({"call": name, "arguments": arguments}));
        self.answer()
    }

    pub fn begin(&self, script: &str) {
        self.order(
            json!({"call": "execute_code", "arguments": {"code": format!("{PRELUDE}{script}")}}),
        );
    }

    /// Cancels the latest request.
    pub fn cancel(&self) {
        self.order(json!({"cancel": true}));
    }

    #[track_caller]
    pub fn printed(&self, script: &str) -> String {
        self.begin(script);
        success(&self.answer())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes its stdin, at which it closes the session.
        _ = self.process.wait();
    }
}

#[track_caller]
pub fn success(answer: &Value) -> String {
    assert!(
        answer["isError"] != true && answer.get("refused").is_none(),
        "{answer}"
    );
    answer["content"][0]["text"]
        .as_str()
        .unwrap()
        .trim()
        .to_owned()
}

#[track_caller]
pub fn failure(answer: &Value) -> &str {
    let text = if answer["isError"] == true {
        &answer["content"][0]["text"]
    } else {
        &answer["refused"]
    };
    text.as_str()
        .unwrap_or_else(|| panic!("it succeeded: {answer}"))
}
