//! What a wait may hold up, and what it may not.

use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use protoagent_tools::{ErrorKind, Host, RunOptions};
use serde_json::json;
use tokio::task::JoinSet;

use crate::support::{Project, finish, settings};
use crate::tools::Rig;

#[tokio::test]
async fn waiting_for_a_user_tools_turn_uses_none_of_its_time() {
    let project = Project::new();
    for (name, seconds, body) in [
        ("slow", 300, "__import__('time').sleep(600)"),
        ("quick", 60, "1"),
    ] {
        let definition = json!({"description": name, "parameters": {"type": "object"}, "timeout_seconds": seconds});
        project.write(&format!("tools/{name}/tool.json"), definition.to_string());
        project.write(
            &format!("tools/{name}/main.py"),
            format!("def run(input): return {body}"),
        );
    }
    let mut settings = settings(&["slow", "quick"]);
    settings.tools_dir.push(project.path("tools"));
    let host = Host::new(settings).unwrap();
    // A call asks for its turn straight after the hook.
    let (admitted, mut admissions) = tokio::sync::mpsc::unbounded_channel();
    host.set_policy(move |_| std::future::ready(admitted.send(()).map_err(|_| String::new())));
    let call = |name: &'static str| {
        let host = host.clone();
        async move { host.call(name, json!({}), &RunOptions::default()).await }
    };

    let mut holders = JoinSet::new();
    for _ in 0..32 {
        holders.spawn(call("slow"));
        admissions.recv().await;
    }
    let last = tokio::spawn(call("quick"));
    admissions.recv().await;
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(100)).await;
    tokio::time::resume();
    tokio::task::yield_now().await;
    assert!(!last.is_finished(), "only 32 run at once");
    holders.shutdown().await;
    assert_eq!(last.await.unwrap().unwrap().result, 1);
}

#[tokio::test]
async fn a_hook_that_never_answers_refuses_a_direct_call() {
    let rig = Rig::new(|settings| {
        settings.timeout = Some(Duration::from_millis(50));
        settings.call_timeout = Some(Duration::from_millis(20));
    });
    rig.host.set_policy(|_| std::future::pending());
    let error = rig
        .host
        .call("echo", json!({}), &RunOptions::default())
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Blocked);
    assert!(
        error.message().ends_with("didn't answer within 50ms"),
        "{error}"
    );
    assert!(rig.reached().is_empty());
}

#[tokio::test]
async fn building_the_catalog_leaves_the_hosts_thread_free() {
    let project = Project::new();
    let pipe = project.path("tools.json");
    finish(std::process::Command::new("mkfifo").arg(&pipe), "").expect(0, &[]);
    let mut settings = settings(&[]);
    settings.schemas.push(pipe.clone());
    let host = Host::new(settings).unwrap();

    // The build can end only after this thread has answered the writer.
    let (opened, is_reading) = tokio::sync::oneshot::channel();
    let (answer, answered) = mpsc::channel();
    let writer = std::thread::spawn(move || {
        let mut pipe = std::fs::File::options().write(true).open(pipe).unwrap();
        opened.send(()).unwrap();
        let was_free = answered.recv_timeout(Duration::from_secs(30)).is_ok();
        pipe.write_all(br#"[{"name": "a", "parameters": {}}]"#)
            .unwrap();
        was_free
    });
    let answering = async {
        is_reading.await.unwrap();
        _ = answer.send(());
    };
    let (tools, ()) = tokio::join!(host.tools(), answering);
    assert_eq!(tools.unwrap().len(), 1);
    assert!(writer.join().unwrap());
}
