//! Requests written by hand, for what an official client would never send or never show.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use super::served::{Served, TOKEN};
use crate::mcp::{CURRENT, OLDER};

pub struct Reply {
    pub status: u16,
    head: String,
    body: BufReader<TcpStream>,
}

pub fn connect(served: &Served) -> TcpStream {
    let stream = TcpStream::connect(&served.address).unwrap();
    let patience = Some(Duration::from_secs(60));
    stream.set_read_timeout(patience).unwrap();
    stream
}

/// A request's head. `target` is a method and a path, and `headers` are whole lines.
pub fn head(served: &Served, target: &str, headers: &[&str], length: usize) -> String {
    let mut head =
        format!("{target} HTTP/1.1\r\nContent-Length: {length}\r\nConnection: close\r\n");
    head += "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n";
    if !headers.iter().any(|line| line.starts_with("Host:")) {
        head += &format!("Host: {}\r\n", served.address);
    }
    head.extend(headers.iter().flat_map(|line| [line, "\r\n"]));
    head + "\r\n"
}

pub fn send(served: &Served, target: &str, headers: &[&str], body: &str) -> Reply {
    let mut stream = connect(served);
    let request = head(served, target, headers, body.len()) + body;
    stream.write_all(request.as_bytes()).unwrap();
    Reply::read(stream)
}

pub fn key() -> String {
    format!("Authorization: Bearer {TOKEN}")
}

pub fn greeting() -> Value {
    let client = json!({"name": "test", "version": "1"});
    let capabilities = json!({"elicitation": {}});
    let hello =
        json!({"protocolVersion": OLDER, "capabilities": capabilities, "clientInfo": client});
    json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
}

pub fn greet(served: &Served, headers: &[&str]) -> Reply {
    send(served, "POST /mcp", headers, &greeting().to_string())
}

impl Reply {
    pub fn read(stream: TcpStream) -> Self {
        let mut body = BufReader::new(stream);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(body.read_line(&mut head).unwrap(), 0, "no answer: {head}");
        }
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Self { status, head, body }
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut lines = self.head.lines();
        lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// All that is left of the body.
    pub fn rest(self) -> String {
        std::io::read_to_string(self.body).unwrap()
    }

    /// The body's next JSON, which is all of it or one event. Each event comes as one chunk.
    #[track_caller]
    pub fn message(&mut self) -> Value {
        loop {
            let mut line = String::new();
            assert_ne!(self.body.read_line(&mut line).unwrap(), 0, "it has ended");
            let json = line.strip_prefix("data:").unwrap_or(&line).trim();
            if json.starts_with(['{', '[']) {
                return json.parse().unwrap();
            }
        }
    }

    /// The next message that has this text.
    #[track_caller]
    pub fn message_with(&mut self, text: &str) -> Value {
        loop {
            let message = self.message();
            if message.to_string().contains(text) {
                return message;
            }
        }
    }

    /// The process id that [`Caller::begin`]'s script has printed.
    pub fn process(&mut self) -> String {
        let progress = self.message_with("Output: ");
        progress["params"]["message"]
            .as_str()
            .unwrap()
            .replace("Output: ", "")
    }

    /// The result, past any notifications.
    #[track_caller]
    pub fn result(&mut self) -> Value {
        loop {
            let mut message = self.message();
            if message["method"].is_null() {
                assert!(message["error"].is_null(), "{message}");
                return message["result"].take();
            }
        }
    }

    /// What the model reads.
    #[track_caller]
    pub fn text(&mut self) -> String {
        let result = self.result();
        let blocks = result["content"].as_array().unwrap().iter();
        blocks.filter_map(|block| block["text"].as_str()).collect()
    }
}

pub struct Caller<'a> {
    served: &'a Served,
    pub mcp_session: Option<String>,
}

impl<'a> Caller<'a> {
    pub fn stateless(served: &'a Served) -> Self {
        let mcp_session = None;
        Self {
            served,
            mcp_session,
        }
    }

    pub fn with_handshake(served: &'a Served) -> Self {
        let reply = greet(served, &[&key()]);
        let caller = Self {
            served,
            mcp_session: Some(reply.header("mcp-session-id").unwrap().to_owned()),
        };
        caller.tell(json!({"method": "notifications/initialized"}));
        caller
    }

    /// A request of its MCP session.
    pub fn send(&self, method: &str, body: &str) -> Reply {
        let session = format!("Mcp-Session-Id: {}", self.mcp_session.as_ref().unwrap());
        send(
            self.served,
            &format!("{method} /mcp"),
            &[&key(), &session],
            body,
        )
    }

    /// Sends a notification or a response.
    pub fn tell(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        assert_eq!(self.send("POST", &message.to_string()).status, 202);
    }

    /// Every request has the same id and progress token, as those of different callers may.
    pub fn request(&self, method: &str, mut params: Value) -> Reply {
        params["_meta"]["progressToken"] = 7.into();
        let name = format!("Mcp-Name: {}", params["name"].as_str().unwrap_or_default());
        let mut message = json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params});
        if self.mcp_session.is_some() {
            return self.send("POST", &message.to_string());
        }
        let meta = &mut message["params"]["_meta"];
        meta["io.modelcontextprotocol/protocolVersion"] = CURRENT.into();
        meta["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {}});
        let version = format!("MCP-Protocol-Version: {CURRENT}");
        let headers = [&key(), &version, &format!("Mcp-Method: {method}"), &name];
        send(
            self.served,
            "POST /mcp",
            &headers.map(String::as_str),
            &message.to_string(),
        )
    }

    pub fn list(&self) -> Reply {
        self.request("tools/list", json!({}))
    }

    pub fn execute(&self, arguments: Value) -> Reply {
        self.request(
            "tools/call",
            json!({"name": "execute_code", "arguments": arguments}),
        )
    }

    /// Starts a script that first prints its process id.
    pub fn begin(&self, code: &str) -> Reply {
        let code =
            format!("import os, time\nprint(f'{{os.getpid()}}\\n', end='', flush=True)\n{code}");
        self.execute(json!({"code": code, "timeout": 600}))
    }

    #[track_caller]
    pub fn run(&self, code: &str) -> String {
        self.execute(json!({"code": code})).text()
    }

    #[track_caller]
    pub fn run_in(&self, session: &str, code: &str) -> String {
        self.execute(json!({"code": code, "session": session}))
            .text()
    }

    /// The id of a new session, in which `kept` is 42.
    #[track_caller]
    pub fn new_session(&self) -> String {
        id_in(&self.run_in("new", "kept = 42"), "ses")
    }
}

#[track_caller]
pub fn id_in(text: &str, kind: &str) -> String {
    let pattern = regex_lite::Regex::new(&format!("{kind}_[0-9a-f]{{24}}")).unwrap();
    pattern.find(text).expect(text).as_str().to_owned()
}

/// The parameters with which a stateless caller says yes to a question.
pub fn yes_to(asked: &Value, arguments: &Value) -> Value {
    json!({
        "name": "execute_code",
        "arguments": arguments,
        "requestState": asked["requestState"],
        "inputResponses": {"approval": {"action": "accept"}},
    })
}
