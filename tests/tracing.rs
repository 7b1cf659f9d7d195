//! Spans. A subscriber is global, so this test has a process of its own.

use protoagent_tools::{Host, Settings, Tool};
use serde_json::json;
use tracing_subscriber::fmt::format::FmtSpan;

#[tokio::test]
async fn calls_are_spans_inside_their_runs() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE);
    subscriber.with_writer(log.reopen().unwrap()).init();

    let mut settings = Settings::default();
    settings.allow.push("echo".to_owned());
    let host = Host::new(settings).unwrap();
    let echo = Tool::new("echo", "", json!({}), async |call| Ok(call.arguments));
    host.register(echo).unwrap();
    let run_id = host.run("echo()").await.unwrap().run_id;

    let log = std::fs::read_to_string(log.path()).unwrap();
    let run = format!("run{{run_id=\"{run_id}\"");
    let is_call_in_run =
        |line: &str| line.contains(&run) && line.contains("tool_call{tool=\"echo\"");
    assert!(log.lines().any(is_call_in_run), "{log}");
}

#[path = "host/cache_folder.rs"]
mod cache_folder;
