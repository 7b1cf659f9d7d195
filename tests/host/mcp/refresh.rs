//! Once a server has given a list, no run waits long for another.

use std::time::Duration;

use protoagent_tools::{Host, Outcome, RunOptions};
use serde_json::json;
use tokio::time::timeout;

use super::client::{Client, Sdk};
use super::{Q, assert_has, configure, quirky};
use crate::support::{Project, eventually, is_running, settings};

/// Far longer than a run takes, and far shorter than the server's time limit.
const PROMPT: Duration = Duration::from_secs(60);
/// How long a caller waits for a refresh.
const REFRESH_WAIT: Duration = Duration::from_secs(2);

/// A project whose server `q` obeys the files `hold-lists`, `hold-starts`, `release`,
/// `fail-starts` and `upgraded`, and writes its process id to `starts`.
fn project() -> Project {
    let project = Project::new();
    let mut entry = quirky(&["--quirk", "counts-starts", "--log", "log"]);
    entry["cwd"] = json!(project.path(""));
    entry["startup_timeout_sec"] = json!(600);
    configure(&project, json!({"q": entry}));
    project
}

/// A host that has the server's first list.
async fn host(project: &Project) -> Host {
    let mut settings = settings(&["mcp:q"]);
    settings.mcp_config = vec![project.path("mcp.json")];
    let host = Host::new(settings).unwrap();
    host.prepare().await.unwrap();
    host
}

async fn run(host: &Host, script: &str) -> Outcome {
    let outcome = timeout(PROMPT, host.run(script)).await;
    let outcome = outcome.expect("the run was held up").unwrap();
    assert!(outcome.ok, "{}", outcome.stderr);
    outcome
}

async fn crash(host: &Host) {
    let options = RunOptions::default();
    host.call("q_crash", json!({}), &options).await.unwrap_err();
}

/// Asks for the tools five times, in less time than three waits for a refresh would take.
async fn assert_no_more_waiting(host: &Host) {
    let asking = async {
        for _ in 0..5 {
            host.tools().await.unwrap();
        }
    };
    timeout(3 * REFRESH_WAIT, asking).await.expect("it waited");
}

fn started_servers(project: &Project) -> Vec<String> {
    project.read("starts").lines().map(str::to_owned).collect()
}

/// A host whose server has crashed and hangs on starting again, and the id of that process.
async fn host_that_reconnects(project: &Project) -> (Host, String) {
    let host = host(project).await;
    project.write("hold-starts", "");
    crash(&host).await;
    let outcome = run(&host, "print('q_add' in dir(tools))").await;
    assert_eq!(outcome.stdout, "True\n");
    eventually("it starts again", || started_servers(project).len() == 2);
    (host, started_servers(project).remove(1))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_hangs_on_listing_is_waited_for_once() {
    let project = project();
    let host = host(&project).await;
    project.write("hold-lists", "");
    run(&host, "tools.q_grow(name='new')").await;

    let outcome = run(&host, "print(tools.q_add(a=1, b=2), 'q_new' in dir(tools))").await;
    assert_eq!(outcome.stdout, "3 False\n");
    assert_has(&outcome.warnings.concat(), &["`q`", "its last tool list"]);
    assert_no_more_waiting(&host).await;
    assert_eq!(project.read("log").matches("tools/list").count(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_hangs_on_reconnecting_holds_up_neither_runs_nor_close() {
    let project = project();
    let (host, server) = host_that_reconnects(&project).await;
    assert_no_more_waiting(&host).await;
    assert_eq!(started_servers(&project).len(), 2);

    timeout(PROMPT, host.close()).await.expect("close waited");
    eventually("the server ends", || !is_running(&server));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refresh_ends_with_its_host() {
    let project = project();
    let (host, server) = host_that_reconnects(&project).await;
    assert!(is_running(&server));
    drop(host);
    eventually("the server ends", || !is_running(&server));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_run_after_a_crash_has_the_restarted_servers_tools() {
    let project = project();
    let host = host(&project).await;
    project.write("upgraded", "");
    crash(&host).await;
    let outcome = run(&host, "print(tools.q_upgraded())").await;
    assert_eq!(outcome.stdout, "upgraded\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_fails_to_restart_is_not_tried_for_each_run() {
    let project = project();
    let host = host(&project).await;
    project.write("fail-starts", "");
    crash(&host).await;
    for _ in 0..20 {
        host.tools().await.unwrap();
    }
    assert_has(&host.take_warnings().concat(), &["its last tool list"]);
    // Each attempt starts it twice, once for each generation of the protocol.
    let attempts = started_servers(&project).len() / 2;
    assert!(attempts < 5, "{attempts} attempts");

    // A call doesn't wait for the next attempt, and the run after it has the new list.
    project.write("upgraded", "");
    std::fs::remove_file(project.path("fail-starts")).unwrap();
    run(&host, "tools.q_pid()").await;
    run(&host, "tools.q_upgraded()").await;
}

#[test]
fn a_list_that_comes_late_is_announced() {
    let project = project();
    let client = Client::start(Sdk::TypeScript, &project, &Q);
    project.write("hold-lists", "");
    client.printed("q_grow(name='late')");
    assert!(!client.description().contains("q_late("));

    project.write("release", "");
    client.await_announcement();
    assert_eq!(client.printed("print(q_late())"), "grown");
}
