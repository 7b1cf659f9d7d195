//! Calls that end before they have left the host never take effect.

use std::process::Command;
use std::time::Duration;

use protoagent_tools::{ErrorKind, Host, RunOptions};
use serde_json::{Value, json};

use super::{Listening, configure, fixture};
use crate::support::{Project, python, settings};

/// More than a pipe or a loopback socket holds.
const LARGE: usize = 16 << 20;

fn on_stdio(project: &Project) {
    let args = json!([fixture("stalling.py"), project.path("resume")]);
    configure(project, json!({"q": {"command": python(), "args": args}}));
}

async fn stalled_host(project: &Project) -> Host {
    let mut settings = settings(&["mcp:q"]);
    settings.mcp_config.push(project.path("mcp.json"));
    settings.max_call_memory = Some(64);
    let host = Host::new(settings).unwrap();
    let options = RunOptions::default();
    for (tool, arguments) in [("q_act", json!({"name": "first"})), ("q_stall", json!({}))] {
        host.call(tool, arguments, &options).await.unwrap();
    }
    host
}

/// A call that is cancelled after a while. It can't end otherwise, since the server has stalled.
async fn abandon(host: &Host, arguments: Value) {
    let options = RunOptions::default().cancel_on(tokio::time::sleep(Duration::from_secs(2)));
    let error = host.call("q_act", arguments, &options).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::Tool, "q_act: cancelled")
    );
}

/// The names of the calls that took effect. The server reads in order, so none can come later.
async fn acted_after_resuming(host: &Host, project: &Project) -> Value {
    project.write("resume", "");
    let acted = host
        .call("q_acted", json!({}), &RunOptions::default())
        .await;
    acted.unwrap().result
}

#[tokio::test]
async fn neither_a_half_written_call_nor_those_behind_it_take_effect() {
    let project = Project::new();
    on_stdio(&project);
    let host = stalled_host(&project).await;
    abandon(&host, json!({"name": "half", "text": "x".repeat(1 << 20)})).await;
    abandon(&host, json!({"name": "behind"})).await;
    assert_eq!(acted_after_resuming(&host, &project).await, "first");
}

#[tokio::test]
async fn a_half_sent_request_over_http_takes_no_effect_and_a_whole_one_follows_a_redirect() {
    let project = Project::new();
    let mut command = Command::new(python());
    command.arg(fixture("stalling.py")).args(["resume", "http"]);
    let server = Listening::start(&project, &mut command);
    let url = format!("http://127.0.0.1:{}/moved", server.port);
    configure(&project, json!({"q": {"url": url}}));
    let host = stalled_host(&project).await;
    abandon(&host, json!({"name": "half", "text": "x".repeat(LARGE)})).await;
    assert_eq!(acted_after_resuming(&host, &project).await, "first");

    let whole = json!({"name": "whole", "text": "x".repeat(1 << 20)});
    let acted = host.call("q_act", whole, &RunOptions::default()).await;
    assert_eq!(acted.unwrap().result, "first whole");
}

#[tokio::test]
async fn calls_queued_for_a_stalled_server_are_bounded_and_end_with_their_run() {
    let project = Project::new();
    on_stdio(&project);
    let host = stalled_host(&project).await;
    // One run stops being read at 32 MiB, so it takes several to fill the host.
    let script = "
import os, queue, threading
errors = queue.Queue()
def act():
    try: q_act(name='queued', text='x' * 7_000_000)
    except ToolError as error: errors.put(error)
for _ in range(8): threading.Thread(target=act, daemon=True).start()
print(errors.get(), flush=True)
os._exit(0)";
    let options = RunOptions::default().timeout(Duration::from_secs(60));
    let runs = [(); 3].map(|()| Box::pin(host.run_with(script, &options)));
    let (first, _, others) = futures_util::future::select_all(runs).await;
    let refusal = first.unwrap().stdout;
    assert!(
        refusal.contains("was not made") && refusal.contains("`max_call_memory`"),
        "{refusal}"
    );
    drop(others);
    assert_eq!(acted_after_resuming(&host, &project).await, "first");
}
