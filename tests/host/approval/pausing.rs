//! What a script can do, and what it pays, while a person is asked.

use std::time::Duration;

use protoagent_tools::{Decision, RunOptions};

use super::asking;
use crate::support::{eventually_async, python};

fn is_stopped(process: &serde_json::Value) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat"));
    stat.unwrap().contains(") T ")
}

#[tokio::test]
async fn the_wait_is_not_the_runs_time_and_the_clock_runs_on_after_it() {
    const LIMIT: Duration = Duration::from_secs(3);
    let rig = asking(|settings| {
        settings.timeout = Some(LIMIT);
        settings.call_timeout = Some(LIMIT);
    });
    rig.host.set_approver(async |_| {
        tokio::time::sleep(LIMIT + Duration::from_millis(500)).await;
        Decision::Yes
    });
    let script = "import time\nprint(count(1))\ntime.sleep(600)";
    let outcome = rig.host.run(script).await.unwrap();
    assert_eq!((&*outcome.stdout, outcome.timed_out), ("{'n': 1}\n", true));
}

#[tokio::test]
async fn no_thread_or_child_computes_meanwhile_and_all_go_on_afterwards() {
    let rig = asking(|settings| settings.ask.push("echo".into()));
    rig.host.set_approver(async |question| {
        let processes = question.call.arguments["processes"].as_array().unwrap();
        eventually_async("all are stopped", || processes.iter().all(is_stopped)).await;
        Decision::Yes
    });
    let script = "\
import os, subprocess, threading
child = subprocess.Popen(['cat'], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
def spin():
    while True: pass
threading.Thread(target=spin, daemon=True).start()
echo(processes=[os.getpid(), child.pid])
print(child.communicate(b'alive')[0])";
    assert_eq!(rig.printed(script).await, "b'alive'");
}

#[tokio::test]
async fn a_script_that_is_killed_in_mid_question_ends_its_run_and_makes_no_call() {
    let rig = asking(|_| {});
    rig.host.set_approver(async |question| {
        let process = question.call.arguments["n"].to_string();
        let killed = std::process::Command::new("kill")
            .args(["-9", &process])
            .status();
        assert!(killed.unwrap().success());
        std::future::pending().await
    });
    let outcome = rig.host.run("import os\ncount(os.getpid())").await.unwrap();
    assert!(
        outcome.stderr.contains("The process was ended"),
        "{outcome:?}"
    );
    assert!(rig.reached().is_empty());
}

#[tokio::test]
async fn a_program_is_paused_like_a_script() {
    let rig = asking(|_| {});
    rig.host.set_approver(async |question| {
        eventually_async("it is stopped", || {
            is_stopped(&question.call.arguments["n"])
        })
        .await;
        Decision::Yes
    });
    let stub = rig.host.stub(&RunOptions::default()).await.unwrap();
    let program = format!("{stub}\nimport os\ncount(os.getpid())");
    let command = [python().into_os_string(), "-c".into(), program.into()];
    let outcome = rig
        .host
        .exec(command, &RunOptions::default())
        .await
        .unwrap();
    assert!(outcome.ok, "{}", outcome.stderr);
    assert_eq!(rig.reached(), ["count"]);
}
