//! Requests to `serve` that can't be parsed.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Project, eventually};

/// `serve` behind a client that sends any bytes, and reads only when it is asked to.
pub struct RawClient {
    pub serve: Child,
    stdout: BufReader<ChildStdout>,
}

impl RawClient {
    pub fn start(command: &mut Command) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut serve = command.spawn().unwrap();
        let stdout = BufReader::new(serve.stdout.take().unwrap());
        Self { serve, stdout }
    }

    pub fn greeted(command: &mut Command) -> Self {
        let mut client = Self::start(command);
        client.greet();
        client
    }

    fn greet(&mut self) {
        let about = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about});
        let request = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
        self.send(request.to_string());
        assert!(self.receive()["result"].is_object());
    }

    pub fn send(&mut self, line: impl AsRef<[u8]>) {
        let stdin = self.serve.stdin.as_mut().unwrap();
        stdin.write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub fn begin(&mut self, id: usize, script: &str) {
        self.send(call(id, json!({"code": script}).to_string()));
    }

    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        line.parse().unwrap()
    }

    /// The text of the next answer.
    pub fn text(&mut self) -> String {
        let answer = self.receive();
        let text = answer["result"]["content"][0]["text"].as_str();
        text.unwrap_or_else(|| panic!("{answer}")).trim().to_owned()
    }

    /// Closes its stdin, and asserts that it ends well.
    pub fn close(&mut self) {
        self.serve.stdin = None;
        assert_eq!(exit_code(&mut self.serve), Some(0));
    }

    /// All that the line gets, which comes before the answer to a later one.
    fn answers_to(&mut self, line: impl AsRef<[u8]>) -> Vec<Value> {
        self.send(line);
        self.send(r#"{"jsonrpc": "2.0", "id": "later", "method": "ping"}"#);
        let answers = std::iter::repeat_with(|| self.receive());
        answers
            .take_while(|answer| answer["id"] != "later")
            .collect()
    }

    #[track_caller]
    fn assert_refuses(&mut self, line: impl AsRef<[u8]>, id: Value, code: i32, cause: &str) {
        let answers = self.answers_to(line);
        let [answer] = &answers[..] else {
            panic!("there isn't one answer with {cause:?}: {answers:?}");
        };
        assert_eq!(answer.get("id"), Some(&id), "{answer}");
        assert_eq!(answer["error"]["code"], code, "{answer}");
        let message = answer["error"]["message"].as_str().unwrap();
        assert!(message.contains(cause), "{answer}");
    }
}

#[track_caller]
pub fn exit_code(process: &mut Child) -> Option<i32> {
    eventually("it ends", || process.try_wait().unwrap().is_some());
    process.wait().unwrap().code()
}

/// With the id last, where the TypeScript SDK puts it.
fn call(id: usize, arguments: impl AsRef<[u8]>) -> Vec<u8> {
    let start = r#"{"method":"tools/call","params":{"name":"execute_code","arguments":"#;
    let end = format!(r#"}},"jsonrpc":"2.0","id":{id}}}"#);
    [start.as_bytes(), arguments.as_ref(), end.as_bytes()].concat()
}

/// Does `check` before the greeting and after it. Then a script must still run.
fn before_and_after_greeting(check: impl Fn(&mut RawClient)) {
    let project = Project::new();
    let mut client = RawClient::start(&mut project.command(&["serve"]));
    check(&mut client);
    client.greet();
    check(&mut client);
    client.begin(1, "print('alive')");
    assert_eq!(client.text(), "alive");
    client.close();
}

#[test]
fn broken_json_is_answered_under_its_id() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    before_and_after_greeting(|client| {
        for (arguments, cause) in [
            (&br#"{"timeout": NaN}"#[..], "expected value at line 1"),
            (br#"{"timeout": 1e999}"#, "number out of range"),
            (br#"{"code": "\ud83d"}"#, "hex escape"),
            (b"{\"code\": \"\xff\"}", "invalid unicode"),
            (br#"{"code": "print("a)"}"#, "expected `,`"),
            (deep.as_bytes(), "recursion limit"),
        ] {
            client.assert_refuses(call(7, arguments), json!(7), -32700, cause);
        }
        client.assert_refuses(r#"{"id": "a", "method":"#, json!("a"), -32700, "EOF");
        client.assert_refuses("hello", Value::Null, -32700, "not valid JSON");
    });
}

#[test]
fn json_that_is_no_request_is_told_why() {
    before_and_after_greeting(|client| {
        client.assert_refuses("42", Value::Null, -32600, "a JSON object");
        for (change, code, cause) in [
            (json!({"jsonrpc": "1.0"}), -32600, "`jsonrpc` must"),
            (json!({"method": 1}), -32600, "`method` must"),
            (json!({"id": 1.5}), -32600, "`id` must"),
            (json!({"id": null}), -32600, "`id` must"),
            (json!({"id": u64::MAX}), -32600, "`id` must"),
            (json!({"result": {}}), -32600, "no `result`"),
            (json!({"params": [1]}), -32602, "`params` must"),
            (json!({"params": {"_meta": 1}}), -32602, "_meta` must"),
            (json!({"method": "initialize"}), -32602, "protocolVersion"),
        ] {
            let mut line = json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {}});
            let fields = line.as_object_mut().unwrap();
            fields.extend(change.as_object().unwrap().clone());
            client.assert_refuses(line.to_string(), line["id"].clone(), code, cause);
        }
    });
}

#[test]
fn each_request_of_a_batch_is_refused() {
    let batch = [b"[", &call(7, "{}")[..], b",", &call(8, "{}"), b"]"].concat();
    before_and_after_greeting(|client| {
        let answers = client.answers_to(&batch);
        assert_eq!(Vec::from_iter(answers.iter().map(|it| &it["id"])), [7, 8]);
        client.assert_refuses("[]", Value::Null, -32600, "batches");
    });
}

#[test]
fn notifications_and_responses_get_no_answer() {
    before_and_after_greeting(|client| {
        for line in [
            " \r",
            r#"{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": NaN}"#,
            r#"{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": 1}"#,
            r#"{"jsonrpc": "2.0", "id": 7, "result": NaN}"#,
            r#"{"jsonrpc": "2.0", "id": 7, "result": {}}"#,
            r#"{"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "echoed"}}"#,
        ] {
            assert_eq!(client.answers_to(line), [] as [Value; 0], "{line}");
        }
    });
}

#[test]
fn a_request_has_limits_that_admit_any_script() {
    let project = Project::new();
    let mut client = RawClient::greeted(&mut project.command(&["serve"]));
    let long = format!(r#"{{"code": "{}"}}"#, "#".repeat(17 << 20));
    client.assert_refuses(call(7, long), json!(7), -32600, "limit of 1 MiB");
    let crowded = format!(r#"{{"code": [{}0]}}"#, "[[0]],".repeat(100_000));
    client.assert_refuses(call(7, crowded), json!(7), -32600, "keys and values");

    client.begin(1, &"#".repeat((1 << 20) + 1));
    assert!(client.text().contains("over the limit of 1 MiB"));
    let start = "print(1) #";
    client.begin(
        2,
        &(start.to_owned() + &"\u{1}".repeat((1 << 20) - start.len())),
    );
    assert_eq!(client.text(), "1");
    client.close();
}
