//! A small host at the other end of a socket pair.
//!
//! It answers each call from a thread of its own, with `{"tool": ..., "args": ...}` unless the arguments hold
//! `reply` (the frame to send instead), `delay` (in milliseconds), `meet` (first wait for that many calls
//! with it), `unanswered` or `hang_up`.

use std::io::{BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::{Barrier, Mutex, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{PYTHONS, Project};

const PRELUDE: &str = "
import signal
signal.alarm(120)  # A hang fails the test.
import protoagent_tools as stub
from protoagent_tools import *

def raises(kind, call):
    try:
        call()
    except kind as error:
        return error
    raise AssertionError('nothing was raised')
";

impl Project {
    /// Runs a script, which must succeed, on the oldest and the newest Python. Returns each call's `args`.
    pub fn run(&self, script: &str) -> Vec<Value> {
        self.run_alone(&format!("{PRELUDE}{script}"))
    }

    /// The same with nothing before the script.
    pub fn run_alone(&self, script: &str) -> Vec<Value> {
        self.write("main.py", script);
        let [oldest, newest] = PYTHONS.map(|python| {
            let (ours, theirs) = UnixStream::pair().unwrap();
            let host = std::thread::spawn(move || serve(&ours));
            let output = (self
                .command(python)
                .args(["-S", "-B", "-W", "error", "main.py"]))
            .envs([
                ("PROTOAGENT_BRIDGE", "fd:0"),
                ("PROTOAGENT_TOKEN", "test-token"),
            ])
            .stdin(OwnedFd::from(theirs))
            .output()
            .unwrap();
            assert!(
                output.status.success(),
                "{python}: {}\n{}",
                output.status,
                String::from_utf8_lossy(&output.stderr)
            );
            host.join().unwrap()
        });
        assert_eq!(oldest.len(), newest.len());
        newest
    }
}

fn serve(stream: &UnixStream) -> Vec<Value> {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    assert!(lines.next().is_none_or(|token| token == "test-token"));
    let (writer, meeting) = (&Mutex::new(stream), &OnceLock::new());
    let mut received = Vec::new();
    std::thread::scope(|scope| {
        for line in lines {
            let request: Value = serde_json::from_str(&line).unwrap();
            received.push(request["args"].clone());
            scope.spawn(move || {
                let arguments = &request["args"];
                if let Some(count) = arguments["meet"].as_u64() {
                    meeting.get_or_init(|| Barrier::new(count as usize)).wait();
                }
                if arguments.get("hang_up").is_some() {
                    return stream.shutdown(Shutdown::Both).unwrap();
                }
                if arguments.get("unanswered").is_some() {
                    return;
                }
                std::thread::sleep(Duration::from_millis(
                    arguments["delay"].as_u64().unwrap_or(0),
                ));
                let echo =
                    || json!({"ok": true, "result": {"tool": request["tool"], "args": arguments}});
                let mut reply = arguments.get("reply").cloned().unwrap_or_else(echo);
                reply["id"] = request["id"].clone();
                // The script may be gone by now.
                let _ = writer
                    .lock()
                    .unwrap()
                    .write_all(format!("{reply}\n").as_bytes());
            });
        }
    });
    received
}
