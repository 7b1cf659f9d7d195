//! The record of every call.

use protoagent_tools::{AuditRow, RunOptions};
use serde_json::json;

use crate::support::{Project, finish};
use crate::tools::Rig;

#[tokio::test]
async fn every_ending_has_a_row_and_is_counted() {
    let project = Project::new();
    let rig = Rig::new(|settings| settings.audit = Some(project.path("audit.jsonl")));
    let seen = rig.seen.clone();
    let script = "count(1)\nfor name in ('fail', 'count', 'gone', 'hang'):\n    try: tools(name)\n    except ToolError: pass";
    let options = RunOptions::default().session_id("chat");
    let outcome = rig
        .host
        .run_with(
            script,
            &options
                .clone()
                .cancel_on(async move { seen.hanging.notified().await }),
        )
        .await
        .unwrap();
    rig.host
        .call("count", json!({"n": 2}), &options)
        .await
        .unwrap();

    let rows = project.json_lines("audit.jsonl");
    let brief: Vec<_> = rows
        .iter()
        .map(|row| json!([row["tool"], row["via"], row["success"], row["kind"]]))
        .collect();
    let expected = json!([
        ["ptc:count", "ptc", true, null],
        ["ptc:fail", "ptc", false, "tool"],
        ["ptc:count", "ptc", false, "arguments"],
        ["ptc:gone", "ptc", false, "blocked"],
        ["ptc:hang", "ptc", false, null],
        ["count", "direct", true, null],
    ]);
    assert_eq!(json!(brief), expected);
    assert_eq!(
        (&rows[0]["args"], &rows[0]["result_summary"]),
        (&json!({"n": 1}), &json!(r#"{"n":1}"#))
    );
    assert!(
        rows.iter()
            .all(|row| row["session_id"] == "chat" && row["duration_ms"].is_number())
    );
    assert!(
        rows[0]["ts"]
            .as_str()
            .unwrap()
            .parse::<chrono::DateTime<chrono::Utc>>()
            .is_ok()
    );
    assert!(rows[4]["run_id"] == outcome.run_id && rows[5]["run_id"] != outcome.run_id);
    assert_eq!(
        json!(rig.rows()),
        json!(rows),
        "a sink gets what the file does"
    );
    let stats = rig.host.stats();
    assert_eq!(
        (
            stats["count"].calls,
            stats["count"].failures,
            stats.contains_key("gone")
        ),
        (3, 1, false)
    );
}

#[tokio::test]
async fn secrets_and_the_token_are_masked_and_long_values_shortened() {
    let project = Project::new();
    let rig = Rig::new(|settings| settings.audit = Some(project.path("audit.jsonl")));
    let script = "
import os
token = os.environ['PROTOAGENT_TOKEN']
print(token)
echo(**{token: [token, 'x' * 470 + token]}, login={'apiKey': 'dummy-one'}, max_tokens=5)
echo(headers=[{'name': 'Authorization', 'value': 'dummy-two'}], url='postgres://app:dummy-three@db/main')
echo(text='x' * 100_000, rows=[list(range(1000))] * 100)
attempt(lambda: tools.count(n=token, password='dummy-four'))
attempt(lambda: tools(token))";
    let printed = rig.printed(script).await;
    let log = project.read("audit.jsonl");
    assert!(
        !log.contains("dummy") && !log.contains(&printed[..16]),
        "{log}"
    );
    assert!(
        log.contains(r#""max_tokens":5"#) && log.lines().all(|line| line.len() < 5000),
        "{log}"
    );
    assert_eq!(log.lines().count(), 5);
}

#[test]
fn rows_of_concurrent_hosts_are_whole() {
    let project = Project::new();
    let script = "from concurrent.futures import ThreadPoolExecutor as Pool\n_ = list(Pool(8).map(lambda n: find_files('x' * 400), range(200)))";
    std::thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(|| project.printed(script, &["--audit", "a.jsonl"])))
    });
    assert_eq!(project.json_lines("a.jsonl").len(), 800);
}

#[test]
fn a_file_that_cannot_be_opened_stops_the_run_and_a_failed_write_is_reported() {
    let project = Project::new();
    project.write("a.py", "print(len(list_dir()))");
    assert_eq!(
        project
            .cli(&["run", "a.py", "--audit", "gone/a.jsonl"])
            .expect(2, &["gone/a.jsonl"])
            .stdout,
        ""
    );
    assert_eq!(
        project
            .cli(&["call", "list_dir", "--audit", "gone/a.jsonl"])
            .expect(2, &["gone/a.jsonl"])
            .stdout,
        ""
    );
    project
        .cli(&["run", "a.py", "--audit", "/dev/full"])
        .expect(0, &["missing from the audit file"]);
    project
        .cli(&["call", "list_dir", "--audit", "/dev/full"])
        .expect(0, &["missing from the audit file"]);
}

#[tokio::test]
async fn a_sink_that_panics_is_reported_and_stops_nothing() {
    let rig = Rig::plain();
    rig.host.add_sink(|_: &AuditRow| panic!("a sink's bug"));
    let outcome = rig.host.run("echo()").await.unwrap();
    assert!(outcome.ok && outcome.warnings[0].contains("sink"));
}

#[test]
fn a_terminal_shows_calls_and_what_they_saved() {
    let project = Project::new();
    project.write("big.txt", "x".repeat(1005));
    project.write("a.py", "print(len(read_file('big.txt')))");
    let shown = project.on_terminal(&["run", "a.py"], 0);
    assert!(
        shown.contains(r#"> read_file {"path":"big.txt"}"#),
        "{shown}"
    );
    assert!(
        shown.contains("1 call in") && shown.contains("1000 bytes of results kept out"),
        "{shown}"
    );
    assert_eq!(
        finish(&mut project.command(&["run", "a.py"]), "").stderr,
        ""
    );
}

#[tokio::test]
async fn a_direct_calls_warning_is_not_given_to_the_next_run() {
    let rig = Rig::new(|settings| settings.audit = Some("/dev/full".into()));
    rig.host
        .call("echo", json!({}), &RunOptions::default())
        .await
        .unwrap();
    assert_eq!(rig.host.run("1").await.unwrap().warnings, [""; 0]);
    assert!(rig.host.take_warnings()[0].contains("missing from the audit file"));
}

#[tokio::test]
async fn a_runs_warning_is_not_given_to_another_that_ends_first() {
    let rig = Rig::plain();
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let options = RunOptions::default()
        .fence(["hang", "typo"])
        .cancel_on(async { _ = stopped.await });
    let other = async {
        rig.seen.hanging.notified().await;
        let outcome = rig.host.run("1").await.unwrap();
        drop(stop);
        outcome
    };
    let (fenced, other) = tokio::join!(rig.host.run_with("hang()", &options), other);
    assert_eq!(other.warnings, [""; 0]);
    assert!(fenced.unwrap().warnings[0].contains("`typo`"));
}
