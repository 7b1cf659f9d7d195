//! Slow work, which must leave the serving thread free, and stop with its call.
//!
//! Each piece of work here would take hours, so a test that ends at all has shown both.

use std::process::Stdio;
use std::time::Duration;

use protoagent_tools::{AuditRow, Call, ErrorKind, Host, RunOptions, Tool};
use serde_json::{Value, json};

use crate::support::{Project, finish, settings};

/// More runs than the host has threads for slow work.
const MANY: usize = 17;

fn host_with(schema: Value, project: &Project) -> Host {
    let mut settings = settings(&["take"]);
    settings.workspace.push(project.path(""));
    let host = Host::new(settings).unwrap();
    let take = async |_: Call| Ok(json!("taken"));
    host.register(Tool::new("take", "", schema, take)).unwrap();
    host
}

/// Each call is cut off in mid-work. If any work went on, the last would never get a thread.
async fn assert_abandoned_work_stops(host: &Host, tool: &str, slow: Value, quick: Value) {
    let options = RunOptions::default();
    host.call(tool, quick.clone(), &options).await.unwrap();
    for _ in 0..MANY {
        let soon = tokio::time::sleep(Duration::from_millis(100));
        let options = RunOptions::default().cancel_on(soon);
        let error = host.call(tool, slow.clone(), &options).await.unwrap_err();
        assert!(error.message().ends_with("cancelled"), "{error}");
    }
    let calling = host.call(tool, quick, &options);
    let last = tokio::time::timeout(Duration::from_secs(60), calling).await;
    last.unwrap().unwrap();
}

/// Each item backtracks for long, and then fits.
fn backtracking() -> (Value, Value) {
    let item = json!({"type": "string", "pattern": r"^(?:(a|aa)+\1b|a+)$"});
    let schema = json!({"type": "object", "properties": {"v": {"items": item}}});
    (schema, json!({"v": vec!["a".repeat(22); 20_000]}))
}

#[tokio::test]
async fn slow_validation_stops_with_its_call() {
    let (schema, slow) = backtracking();
    let host = host_with(schema, &Project::new());
    assert_abandoned_work_stops(&host, "take", slow, json!({"v": ["a"]})).await;
}

#[tokio::test]
async fn a_call_that_is_cut_off_in_validation_has_a_row_though_no_hook_saw_it() {
    let (schema, slow) = backtracking();
    let host = host_with(schema, &Project::new());
    let (seen, seen_by_hook) = std::sync::mpsc::channel();
    host.set_policy(move |call| {
        seen.send(call.tool).unwrap();
        std::future::ready(Ok(()))
    });
    let (sink, rows) = std::sync::mpsc::channel();
    host.add_sink(move |row: &AuditRow| sink.send((row.success, row.kind)).unwrap());
    let (began, mut has_begun) = tokio::sync::mpsc::unbounded_channel();
    let options = RunOptions::default()
        .on_event(move |_| _ = began.send(()))
        .cancel_on(async move { has_begun.recv().await.unwrap() });

    host.call("take", slow, &options).await.unwrap_err();

    assert_eq!(Vec::from_iter(rows.try_iter()), [(false, None)]);
    assert_eq!(seen_by_hook.try_iter().count(), 0);
}

#[tokio::test]
async fn a_time_out_fires_and_neighbours_run_while_arguments_are_validated() {
    let host = host_with(backtracking().0, &Project::new());
    let options = RunOptions::default().timeout(Duration::from_secs(2));
    let (slow, neighbour) = tokio::join!(
        host.run_with("take(v=['a' * 22] * 20_000)", &options),
        host.run("print(take(v=['a']))"),
    );
    assert!(slow.unwrap().timed_out);
    assert_eq!(neighbour.unwrap().stdout, "taken\n");
}

#[tokio::test]
async fn a_search_or_a_read_of_one_huge_file_stops_with_its_call() {
    let project = Project::new();
    project.write("small.txt", "a");
    let huge = std::fs::File::create(project.path("huge.bin")).unwrap();
    huge.set_len(1 << 40).unwrap();
    let host = host_with(json!({}), &project);
    let slow = json!({"path": "huge.bin", "start_line": 2});
    assert_abandoned_work_stops(&host, "read_file", slow, json!({"path": "small.txt"})).await;

    // On text that isn't ASCII, a word's edge leaves only the slowest engine.
    project.write(
        "words.txt",
        format!("{}\n", "é ".repeat(500)).repeat(20_000),
    );
    let slow = json!({"path": "words.txt", "pattern": r"\b(?:é ?){1,60}\b[0-9A-Z][^é]"});
    let quick = json!({"path": "small.txt", "pattern": "a"});
    assert_abandoned_work_stops(&host, "search_files", slow, quick).await;
}

#[tokio::test]
async fn explaining_wrong_arguments_makes_no_copy_for_each_error() {
    let wrong = json!({"items": {"type": "string"}});
    let schema =
        json!({"type": "object", "additionalProperties": {"anyOf": [wrong, {"type": "null"}]}});
    let host = host_with(schema, &Project::new());
    // Each of the errors would have the key in its path: 160 GB in all.
    let arguments = json!({"k".repeat(4_000_000): vec![0; 40_000]});
    let error = host.call("take", arguments, &RunOptions::default()).await;
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Arguments);
}

#[tokio::test]
async fn a_flood_of_requests_does_not_hold_up_a_time_out() {
    let host = host_with(json!({}), &Project::new());
    let script = r#"
import os, socket, threading
bridge = socket.socket(fileno=int(os.environ['PROTOAGENT_BRIDGE'][3:]))
bridge.sendall(os.environ['PROTOAGENT_TOKEN'].encode() + b'\n')
def discard():
    while bridge.recv(1 << 20): pass
threading.Thread(target=discard).start()
while True: bridge.sendall(b'{"id": 1, "tool": "gone"}\n' * 10_000)"#;
    let options = RunOptions::default().timeout(Duration::from_secs(1));
    assert!(host.run_with(script, &options).await.unwrap().timed_out);
}

#[test]
fn an_audit_pipe_that_nobody_reads_holds_up_calls_but_no_time_out() {
    let project = Project::new();
    finish(&mut project.other_command("mkfifo", &["rows"]), "").expect(0, &[]);
    let outcome = project.run(
        "while True: current_time()",
        &["--audit=rows", "--timeout=1", "--max-calls=1000000"],
    );
    assert_eq!(outcome["timed_out"], true);

    let mut reader = project.other_command("cat", &["rows"]);
    let reader = reader.stdout(Stdio::piped()).spawn().unwrap();
    project.printed("for _ in range(3): current_time()", &["--audit=rows"]);
    let rows = reader.wait_with_output().unwrap().stdout;
    assert_eq!(String::from_utf8(rows).unwrap().lines().count(), 3);
}
