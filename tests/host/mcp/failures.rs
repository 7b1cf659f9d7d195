//! Servers that don't start, crash, or leave a call unanswered. A hang shows as the run's time-out.

use serde_json::{Value, json};

use super::{CURRENT, OLDER, Q, assert_has, printed, printed_with, project_with, quirky};
use crate::support::{Done, eventually, finish, is_running};

fn try_to_run(entry: Value) -> Done {
    finish(
        project_with(entry).command(&["run", "-"]).args(Q),
        "print('ran')",
    )
}

#[test]
fn a_start_failure_is_named_with_the_end_of_stderr() {
    let done = try_to_run(
        json!({"command": "sh", "args": ["-c", "seq -f 'line %g.' 100000 >&2; exit 3"]}),
    );
    done.expect(
        2,
        &[
            "`q` failed to start",
            "status 3",
            "line 100000.",
            "mcp.json",
        ],
    );
    assert!(
        done.stdout.is_empty() && done.stderr.len() < 1000,
        "{done:?}"
    );

    let done = try_to_run(json!({"command": "sh", "args": ["-c", "seq -s ' ' 100000 >&2"]}));
    assert!(done.expect(2, &["status 0", "99999 100000"]).stderr.len() < 4000);
}

#[test]
fn a_missing_command_or_folder_says_what_to_do() {
    try_to_run(json!({"command": "no-such-server"}))
        .expect(2, &["`q`", "`no-such-server`", "Install it"]);
    try_to_run(json!({"command": "sh", "cwd": "no-such-folder"}))
        .expect(2, &["`q`", "no-such-folder"]);
}

#[test]
fn a_silent_server_runs_out_of_time() {
    let entry = json!({"command": "sh", "args": ["-c", "echo Log in first >&2; sleep 600"], "startup_timeout_sec": 2});
    try_to_run(entry).expect(2, &["`q`", "startup_timeout_sec", "Log in first"]);
}

#[test]
fn the_probe_for_the_current_protocol_gets_only_part_of_the_time() {
    let mut entry = quirky(&["--quirk", "ignores-probe"]);
    entry["startup_timeout_sec"] = 8.into();
    assert_eq!(try_to_run(entry).expect(0, &[]).stdout, "ran\n");
}

#[test]
fn a_greeting_needs_only_its_version_and_a_notification_may_be_refused() {
    let project = project_with(quirky(&[
        "--quirk",
        "terse",
        "--quirk",
        "refuses-notifications",
    ]));
    assert_eq!(printed(&project, "print(q_add(1, 2))"), "3");
}

#[test]
fn a_restart_between_calls_is_told() {
    let script = "
q_answer_and_exit()
while True:
    try:
        print(q_add(1, 2))
        break
    except ToolError as error:
        print('told:', error)
";
    let outcome = project_with(quirky(&[])).run(script, &Q);
    // Which way depends on whether the exit was seen before the second call was sent.
    let by_error = outcome["stdout"].as_str().unwrap().starts_with("told:");
    let by_notice = outcome["stderr"]
        .as_str()
        .unwrap()
        .contains("was started again");
    assert!(by_error != by_notice, "{outcome}");
}

#[test]
fn a_crash_fails_every_call_in_flight_and_the_next_call_restarts() {
    for (protocol, orphan) in [(OLDER, "False"), (OLDER, "True"), (CURRENT, "True")] {
        let project = project_with(quirky(&["--protocol", protocol, "--log", "log"]));
        let script = format!(
            "
from concurrent.futures import ThreadPoolExecutor
before = q_pid()
bystander = ThreadPoolExecutor().submit(failure, q_hang)
while 'hang' not in q_read(path='log'):
    pass
print(failure(q_crash, orphan={orphan}))
print('bystander', 'status 7' in bystander.result(), 'restarted', q_pid() != before)
"
        );
        let phrases = [
            "q_crash: MCP server `q`",
            "status 7",
            "out of cheese",
            "bystander True restarted True",
        ];
        assert_has(&printed(&project, &script), &phrases);
        assert_eq!(project.read("log").matches("\"crash\"").count(), 1);
        if orphan == "True" {
            eventually("the grandchild ends", || {
                !is_running(project.read("orphan"))
            });
        }
    }
}

#[test]
fn a_crash_fails_its_call_though_a_daemon_holds_the_pipes() {
    let error = printed(
        &project_with(quirky(&[])),
        "print(failure(q_crash, daemon=True))",
    );
    assert_has(&error, &["status 7", "out of cheese"]);
}

#[test]
fn an_answer_just_before_an_exit_is_delivered() {
    let script = "print(len(q_answer_and_exit()))";
    assert_eq!(printed(&project_with(quirky(&[])), script), "50000");
}

#[test]
fn asking_for_a_person_fails_the_call_at_once() {
    for protocol in [CURRENT, OLDER] {
        let project = project_with(quirky(&["--protocol", protocol]));
        assert_has(
            &printed(&project, "print(failure(q_ask), q_add(1, 2))"),
            &["a person's input", " 3"],
        );
    }
}

#[test]
fn a_call_that_times_out_is_cancelled_and_the_server_is_kept() {
    let project = project_with(quirky(&["--log", "log"]));
    let script = "
before = q_pid()
try:
    q_hang()
except ToolTimeoutError:
    while 'notifications/cancelled' not in q_read(path='log'):
        pass
    print(q_pid() == before)
";
    assert_eq!(
        printed_with(&project, script, &["--call-timeout", "2"]),
        "True"
    );
}

#[test]
fn an_unreadable_answer_fails_only_its_own_call() {
    let script = r#"
before = q_pid()
for line in [
    '{"jsonrpc": "2.0", "id": ID, "result": {"content": [], "structuredContent": {"id": 0, "x": NaN}}}',
    '{"result":{"content":[],"structuredContent":{"id":0,"pad":"PAD","x":Infinity}},"jsonrpc":"2.0","id":ID}',
    '{"id":ID,"result":' + '[' * 500 + ']' * 500 + ',"jsonrpc":"2.0"}',
]:
    assert "not valid JSON" in failure(q_raw, line=line, padding=1000), line
huge = '{"result": {"content": [{"type": "text", "text": "PAD"}]}, "jsonrpc": "2.0", "id": ID}'
assert "64 MiB" in failure(q_raw, line=huge, padding=65 << 20)
refusal = '{"jsonrpc": "2.0", "id": ID, "error": {"code": -32000, "message": "busy", "data": {"wait": 5}}}'
assert 'busy {"wait":5}' in failure(q_raw, line=refusal)
print(q_pid() == before)
"#;
    assert_eq!(printed(&project_with(quirky(&[])), script), "True");
}
