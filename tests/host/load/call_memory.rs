//! The host's memory for calls.

use protoagent_tools::{Host, RunOptions};

use crate::support::{BINARY, Project, eventually_async, finish, settings};
use crate::tools::Rig;

/// `said(action)` is the error that it raises. `raw()` is a connection for a script's own frames.
const PRELUDE: &str = "
import json, os, socket
def said(action):
    try: action()
    except ToolError as error: return f'{type(error).__name__}: {error}'
def raw():
    bridge = socket.socket(fileno=int(os.environ['PROTOAGENT_BRIDGE'][3:]))
    bridge.sendall(os.environ['PROTOAGENT_TOKEN'].encode() + b'\\n')
    return bridge
";

fn with_memory(mebibytes: usize) -> Rig {
    Rig::new(|settings| settings.max_call_memory = Some(mebibytes))
}

#[track_caller]
fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

#[tokio::test]
async fn arguments_that_are_too_large_once_parsed_fail_their_own_call() {
    let rig = with_memory(16);
    for dense in ["[[[[0]]]] * 60_000", "[{'a': 0}] * 90_000", "[0] * 300_000"] {
        let script = format!("{PRELUDE}print(said(lambda: echo(v={dense})), echo(n=1))");
        let phrases = [
            "ToolArgumentError: echo: the call was not made",
            "a run's limit is 14 MiB (`max_call_memory`)",
            "{'n': 1}",
        ];
        assert_has(&rig.printed(&script).await, &phrases);
    }
    assert_eq!(rig.reached().len(), 3);
    assert_eq!(rig.rows().iter().filter(|row| !row.success).count(), 3);
}

#[tokio::test]
async fn memory_comes_back_after_each_call_and_calls_that_fit_in_turn_wait() {
    let script = "
from concurrent.futures import ThreadPoolExecutor
rows = [{'a': 0}] * 15_000
print(sum(ThreadPoolExecutor(4).map(lambda _: echo(rows=rows)['rows'] == rows, range(8))))";
    assert_eq!(with_memory(16).printed(script).await, "8");
}

#[tokio::test]
async fn a_burst_of_large_calls_that_do_not_fit_together_all_cross() {
    let rig = with_memory(24);
    let script = "try: count(n='x' * 6_000_000)\nexcept ToolArgumentError as error: print('integer' in str(error))";
    let runs = [(); 6].map(|()| rig.printed(script));
    assert_eq!(futures_util::future::join_all(runs).await, ["True"; 6]);
}

#[tokio::test]
async fn runs_that_hold_all_the_shared_memory_stop_no_small_call_and_give_it_back() {
    let rig = with_memory(32);
    let hog = "hang(rows=[{'a': 0}] * 80_000)";
    let large = format!("{PRELUDE}print(said(lambda: echo(rows=[{{'a': 0}}] * 80_000)))");
    let neighbours = async {
        rig.seen.hanging.notified().await;
        let small = rig.printed("print(len(echo(t='x' * 500_000)['t']))").await;
        assert_eq!(small, "500000");
        assert_has(&rig.printed(&large).await, &["the host is busy", "32 MiB"]);
    };
    tokio::select! {
        outcome = rig.host.run(hog) => panic!("{outcome:?}"),
        () = neighbours => {}
    }
    assert_eq!(rig.printed(&large).await, "None");
}

#[tokio::test]
async fn replies_that_are_not_read_are_bounded_and_each_loss_is_said() {
    let project = Project::new();
    project.write("big.txt", "x".repeat(1 << 20));
    let mut settings = settings(&[]);
    settings.workspace.push(project.path(""));
    settings.max_call_memory = Some(16);
    let host = Host::new(settings).unwrap();
    let script = format!(
        r#"{PRELUDE}
bridge = raw()
bridge.sendall(b''.join(b'{{"id": %d, "tool": "read_file", "args": {{"path": "big.txt"}}}}\n' % n for n in range(40)))
while not os.path.exists({go:?}): pass
lines = bridge.makefile('rb')
replies = [json.loads(next(lines)) for _ in range(40)]
whole = sum(len(reply.get('result', '')) == 1 << 20 for reply in replies)
said = sum('its result was dropped' in reply.get('error', '') for reply in replies)
print(0 < whole < 20, whole + said, flush=True)
os._exit(0)"#,
        go = project.path("go")
    );
    let releasing = async {
        let calls = || host.stats().get("read_file").map(|stats| stats.calls);
        eventually_async("every call has ended", || calls() == Some(40)).await;
        project.write("go", "");
    };
    let (outcome, ()) = tokio::join!(host.run(&script), releasing);
    assert_eq!(outcome.unwrap().stdout, "True 40\n");
}

#[tokio::test]
async fn a_request_with_no_room_even_as_text_is_answered_under_its_id() {
    let script = format!("{PRELUDE}print(said(lambda: echo(t='x' * 20_000_000)), echo())");
    let printed = with_memory(16).printed(&script).await;
    assert_has(&printed, &["echo: the call was not made", "{}"]);
}

#[tokio::test]
async fn a_value_and_kept_output_count_too() {
    let rig = with_memory(1);
    let options = RunOptions::default();
    let script = "print('x' * 3_000_000)\nresult = [[0]] * 20_000";
    let outcome = rig.host.run_with(script, &options).await.unwrap();
    assert!(outcome.ok && outcome.value.is_none());
    assert_has(&outcome.stdout, &["`max_call_memory` had no room"]);
    assert_has(&outcome.warnings[0], &["value", "`max_call_memory`"]);
}

/// The real sizes, under the default bounds, in a host that can't have more than 1 GiB.
#[test]
fn real_data_crosses_and_dense_data_is_refused_in_a_capped_host() {
    let project = Project::new();
    let server = r#"
import json, sys
for line in sys.stdin.buffer:
    message = json.loads(line)
    if "id" not in message: continue
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    result["tools"] = [{"name": name, "inputSchema": {"type": "object"}} for name in ("measure", "echo")]
    result["tools"][1]["outputSchema"] = {"type": "object"}
    if message["method"] == "tools/call":
        given = message["params"]["arguments"]
        result = {"content": str(len(given["data"]))}
        if message["params"]["name"] == "echo":
            result = {"structuredContent": given, "content": [{"type": "text", "text": json.dumps(given)}]}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"#;
    let entry = serde_json::json!({"command": crate::support::python(), "args": ["-c", server]});
    project.write("mcp.json", format!(r#"{{"mcpServers": {{"s": {entry}}}}}"#));
    let script = format!(
        "{PRELUDE}
rows = [{{'id': n, 'name': f'customer {{n}}', 'amount': n / 4, 'paid': True}} for n in range(315_000)]
assert len(json.dumps(rows, separators=',:')) > 20_000_000
print(s_measure(data='x' * (30 << 20)), s_measure(data=rows), s_echo(data=rows)['data'] == rows)
print(said(lambda: s_measure(data=[[[[[[[[[0]]]]]]]]] * 600_000)))"
    );
    let limit = format!("--data={}", 1 << 30);
    let mut command = project.other_command("prlimit", &[&limit, BINARY, "run", "-"]);
    command.args(["--mcp-config=mcp.json", "--allow=mcp:s", "--timeout=300"]);
    let done = finish(&mut command, &script);
    let phrases = ["31457280 315000 True", "a run's limit is 448 MiB"];
    assert_has(&done.expect(0, &[]).stdout, &phrases);
}

#[test]
fn built_in_tools_refuse_costly_patterns_and_paths_and_take_large_real_ones() {
    let project = Project::new();
    project.write("a.txt", format!("{} id0999\n", "é".repeat(40)));
    let script = format!(
        r"{PRELUDE}
for call in (
    lambda: search_files(r'\w{{1500}}'),
    lambda: search_files(r'\pL' * 1000, ignore_case=True),
    lambda: search_files('a' * 140_000),
    lambda: find_files('*a' * 3000),
    lambda: read_file('a/' * 3000),
    lambda: read_file('a' * 300_000),
):
    assert 'limit' in said(call), said(call)
assert 'panic' not in (said(lambda: find_files('{{a,' * 600 + '}}' * 600)) or '')
print(len(search_files(r'\w{{40}}')), len(search_files('|'.join(f'id{{n:04}}' for n in range(2000)))))"
    );
    assert_eq!(project.printed(&script, &[]), "1 1");
}

#[test]
fn a_user_tools_result_counts_as_it_is_when_parsed() {
    let project = Project::new();
    project.write(
        "tools/dense/tool.json",
        r#"{"description": "1", "parameters": {"type": "object"}}"#,
    );
    project.write(
        "tools/dense/main.py",
        "def run(input): return [[[0]]] * 50_000",
    );
    let flags = ["--tools-dir=tools", "--allow=dense", "--max-call-memory=16"];
    let printed = project.printed(&format!("{PRELUDE}print(said(dense))"), &flags);
    assert_has(
        &printed,
        &["dense ran, but its result was dropped", "`max_call_memory`"],
    );
}

#[test]
fn a_line_that_there_is_no_room_to_search_is_said_and_not_passed_over() {
    let project = Project::new();
    project.write("one-line.txt", "x".repeat(3 << 20));
    let script = format!("{PRELUDE}print(said(lambda: search_files('y')))");
    let printed = project.printed(&script, &["--max-call-memory", "1"]);
    assert_has(&printed, &["`one-line.txt`", "`max_call_memory`"]);
}
