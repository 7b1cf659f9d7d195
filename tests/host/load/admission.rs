//! Runs wait their turn.

use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::join_all;
use protoagent_tools::{Call, Host, RunOptions, Tool, ToolError};
use serde_json::json;

use crate::support::{Project, settings};
use crate::tools::Rig;

fn one_at_a_time() -> Rig {
    Rig::new(|settings| settings.max_runs = Some(1))
}

/// Does `work` while a run holds the only turn.
async fn while_full<T>(rig: &Rig, work: impl Future<Output = T>) -> T {
    let forever = RunOptions::default().timeout(Duration::from_secs(3600));
    let working = async {
        rig.seen.hanging.notified().await;
        work.await
    };
    tokio::select! {
        outcome = rig.host.run_with("hang()", &forever) => panic!("{outcome:?}"),
        result = working => result,
    }
}

#[tokio::test]
async fn waiting_uses_none_of_a_runs_time_and_turns_come_in_order() {
    let rig = one_at_a_time();
    let (session, options) = (rig.host.session(), RunOptions::default());
    let mut waiting = Box::pin(async {
        tokio::join!(
            biased;
            rig.host.run("count(1)"),
            session.run("count(2)"),
            rig.host.exec(["true"], &options),
            rig.host.run("count(3)"),
        )
    });
    while_full(&rig, async {
        tokio::time::pause();
        let early = tokio::time::timeout(Duration::from_secs(1000), &mut waiting).await;
        assert!(early.is_err());
        tokio::time::resume();
    })
    .await;
    let outcomes: [_; 4] = waiting.await.into();
    assert!(outcomes.into_iter().all(|outcome| outcome.unwrap().ok));
    let order: Vec<_> = rig.rows().iter().map(|row| row.args["n"].clone()).collect();
    assert_eq!(json!(order), json!([null, 1, 2, 3]));
    assert_eq!(rig.seen.abandoned.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_full_queue_says_busy_and_a_cancelled_run_leaves_it_unrun() {
    let large = format!("echo() #{}", "x".repeat(1_000_000));
    for (script, room) in [("echo()", 1024), (&large, 33)] {
        let rig = one_at_a_time();
        let (cancel, cancelled) = tokio::sync::oneshot::channel::<()>();
        let options = RunOptions::default().cancel_on(async { _ = cancelled.await });
        let queue = (0..room).map(|_| Box::pin(rig.host.run_with(script, &options)));
        let mut queue: Vec<_> = queue.collect();
        while_full(&rig, async {
            for run in &mut queue {
                assert!(futures_util::FutureExt::now_or_never(run).is_none());
            }
            let error = rig.host.run(script).await.unwrap_err().to_string();
            assert!(
                error.contains("busy") && error.contains("`max_runs`"),
                "{error}"
            );
            drop(cancel);
            for outcome in join_all(queue).await {
                assert!(outcome.unwrap().cancelled);
            }
        })
        .await;
        assert_eq!(rig.reached(), ["hang"]);
        assert!(rig.host.run(script).await.unwrap().ok);
    }
}

#[tokio::test]
async fn a_run_that_a_tool_starts_does_not_wait_for_its_callers_turn() {
    let mut settings = settings(&["nested"]);
    settings.max_runs = Some(1);
    let host = Host::new(settings).unwrap();
    let nested = async |call: Call| {
        let host = call.context::<Host>().unwrap();
        let options = RunOptions::default().context(host.clone());
        let script = call.arguments["script"].as_str().unwrap();
        let outcome = host.run_with(script, &options).await;
        Ok(outcome.map_err(ToolError::tool)?.value.unwrap())
    };
    let tool = Tool::new("nested", "", json!({"type": "object"}), nested);
    host.register(tool).unwrap();
    let options = RunOptions::default().context(host.clone());
    let script = r#"nested(script="nested(script='7')")"#;
    let outcome = host.run_with(script, &options).await.unwrap();
    assert_eq!(outcome.value, Some(json!(7)), "{}", outcome.stderr);
}

#[test]
fn no_runs_at_all_is_an_error() {
    Project::new()
        .cli(&["run", "-", "--max-runs", "0"])
        .expect(2, &["`max_runs` is 0"]);
}

#[test]
fn a_burst_fits_a_low_limit_on_open_files() {
    let client = r#"
import json, subprocess, sys
server = subprocess.Popen(sys.argv[1:], stdin=-1, stdout=-1, text=True)
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
about = {"name": "test", "version": "1"}
send(id=0, method="initialize", params={"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about})
server.stdout.readline()
code = "from concurrent.futures import ThreadPoolExecutor as P\nprint(sum(P(4).map(lambda _: one() + len(search_files('x')), range(4))))"
for n in range(40): send(id=n + 1, method="tools/call", params={"name": "execute_code", "arguments": {"code": code}})
print(*{json.loads(server.stdout.readline())["result"]["content"][0]["text"].strip() for _ in range(40)})
server.stdin.close()
server.wait()"#;
    let project = Project::new();
    project.write(
        "tools/one/tool.json",
        r#"{"description": "1", "parameters": {"type": "object"}}"#,
    );
    project.write("tools/one/main.py", "def run(input): return 1");
    project.write("files/a.txt", "x");
    let server = [
        "prlimit",
        "--nofile=256:256",
        crate::support::BINARY,
        "serve",
    ];
    let mut command = project.other_command("python", &["-c", client]);
    command
        .args(server)
        .args(["--audit=a.jsonl", "--timeout=120", "--workspace=files"]);
    command.args(["--tools-dir=tools", "--allow=one"]);
    let done = crate::support::finish(&mut command, "");
    assert_eq!(done.expect(0, &[]).stdout, "8\n");
}
