//! What a run may do ends with it.

use std::time::Duration;

use protoagent_tools::RunOptions;

use super::{printed, printed_with, process_and_folder};
use crate::support::{eventually, eventually_async, is_running};
use crate::tools::{ATTEMPT, Rig};

/// Writes once the other end has gone. Another test's fork can hold a copy until its `exec`.
const WRITE_WHEN_CLOSED: &str = "
import os, select
def write_when_closed(number, line):
    select.select([number], [], [], 20)
    attempt(lambda: os.write(number, line))
";

#[tokio::test]
async fn each_run_has_its_own_token_budget_and_id() {
    let rig = Rig::new(|settings| settings.max_calls = Some(1));
    let session = rig.host.session();
    let script = format!(
        "{ATTEMPT}import os\ntokens = globals().get('tokens', set()) | {{os.environ['PROTOAGENT_TOKEN']}}\n\
         print(len(tokens))\nattempt(echo)\nattempt(echo)"
    );
    assert_eq!(
        printed(&session, &script).await,
        "1\ndone\nToolBlockedError"
    );
    assert_eq!(
        printed(&session, &script).await,
        "2\ndone\nToolBlockedError"
    );
    let larger = RunOptions::default().max_calls(2);
    assert_eq!(
        printed_with(&session, &script, &larger).await,
        "3\ndone\ndone"
    );
    let mut ids: Vec<_> = rig.rows().into_iter().map(|row| row.run_id).collect();
    ids.dedup();
    assert_eq!(ids.len(), 3);
}

#[tokio::test]
async fn an_earlier_runs_connection_is_closed_by_the_host() {
    let rig = Rig::plain();
    let session = rig.host.session();
    let script = "import os\nold = os.dup(int(os.environ['PROTOAGENT_BRIDGE'][3:]))";
    printed(&session, script).await;
    let script = format!(
        "{ATTEMPT}{WRITE_WHEN_CLOSED}\
         write_when_closed(old, b'{{\"id\": 1, \"tool\": \"echo\", \"args\": {{}}}}\\n')"
    );
    assert_eq!(printed(&session, &script).await, "BrokenPipeError");
    assert!(rig.rows().is_empty());
}

#[tokio::test]
async fn a_thread_left_behind_reaches_no_tool_even_during_a_later_run() {
    let rig = Rig::plain();
    let session = rig.host.session();
    let script = format!(
        "{ATTEMPT}
import threading
from concurrent.futures import ThreadPoolExecutor
begun, go = threading.Event(), threading.Event()
def late():
    begun.set()
    go.wait()
    attempt(echo)
    child = threading.Thread(target=attempt, args=[echo])
    child.start()
    child.join()
    attempt(ThreadPoolExecutor(1).submit(echo).result)
left = threading.Thread(target=late, daemon=True)
left.start()
_ = begun.wait()"
    );
    let first = session.run(&script).await.unwrap();
    assert!(
        first.ok && first.stderr.contains("left threads running (1)"),
        "{first:?}"
    );
    let said = printed(&session, "go.set()\nleft.join()").await;
    assert_eq!(said, ["ToolBlockedError"; 3].join("\n"));
    assert!(rig.rows().is_empty());
}

#[tokio::test]
async fn a_call_left_behind_keeps_its_own_descriptor_until_it_ends() {
    let rig = Rig::plain();
    let session = rig.host.session();
    // A run that imports or has a value tells the host, which the held thread would block.
    printed(&session, "import os, select, sys, threading").await;
    // The thread is held where a pause can catch it: it has the number, and is about to use it.
    let script = format!(
        "{ATTEMPT}{WRITE_WHEN_CLOSED}
number = int(os.environ['PROTOAGENT_BRIDGE'][3:])
held, go = threading.Event(), threading.Event()
def hold(frame, event, function):
    if event == 'c_call' and function.__name__ == 'write':
        sys.setprofile(None)
        held.set()
        go.wait()
        write_when_closed(number, b'\\n')
def late():
    sys.setprofile(hold)
    attempt(echo)
left = threading.Thread(target=late, daemon=True)
left.start()
_ = held.wait()"
    );
    assert!(session.run(&script).await.unwrap().ok);
    let script = "go.set()\nleft.join()\nattempt(lambda: os.fstat(number))\nattempt(echo)";
    let said = printed(&session, script).await;
    assert_eq!(said, "BrokenPipeError\nToolError\nOSError\ndone");
    assert_eq!(rig.reached(), ["echo"]);
}

#[tokio::test]
async fn a_pool_serves_later_runs_and_a_run_waits_for_its_own_work() {
    let rig = Rig::plain();
    let session = rig.host.session();
    let script = "import threading\nfrom concurrent.futures import ThreadPoolExecutor\n\
                  pool = ThreadPoolExecutor(2)\n\
                  for n in range(20): pool.submit(count, n=n)\n\
                  threading.Timer(0.05, echo).start()";
    assert_eq!(session.run(script).await.unwrap().calls.len(), 21);
    let script = "[row['n'] for row in pool.map(count, range(3))]";
    assert_eq!(printed(&session, script).await, "[0, 1, 2]");
}

#[tokio::test]
async fn tasks_that_an_interrupted_run_had_queued_never_run() {
    let rig = Rig::plain();
    let session = rig.host.session();
    let script = "from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(1)\n\
                  tasks = [pool.submit(tool) for tool in (hang, echo, echo)]";
    let seen = rig.seen.clone();
    let options = RunOptions::default().cancel_on(async move { seen.hanging.notified().await });
    assert!(session.run_with(script, &options).await.unwrap().cancelled);
    printed(&session, "pool.shutdown()").await;
    assert_eq!(rig.reached(), ["hang"]);
}

fn is_stopped(process: &str) -> bool {
    let tasks = std::fs::read_dir(format!("/proc/{process}/task")).unwrap();
    let mut states = tasks.map(|task| std::fs::read_to_string(task.unwrap().path().join("stat")));
    states.all(|stat| stat.unwrap().contains(") T "))
}

#[tokio::test]
async fn threads_and_children_are_off_the_processor_between_runs() {
    let session = Rig::plain().host.session();
    let (process, _) = process_and_folder(&session).await;
    let script = "import subprocess, sys, threading\n\
                  threading.Thread(target=exec, args=['while True: pass', {}], daemon=True).start()\n\
                  child = subprocess.Popen([sys.executable, '-c', 'while True: pass'])\nchild.pid";
    let child = printed(&session, script).await;
    eventually("all are stopped", || {
        is_stopped(&process) && is_stopped(&child)
    });
    assert_eq!(printed(&session, "print(child.poll())").await, "None");
    session.close().await;
    eventually("the child has gone", || !is_running(&child));
}

#[tokio::test]
async fn a_session_that_is_woken_between_runs_is_killed() {
    let session = Rig::plain().host.session();
    let (process, _) = process_and_folder(&session).await;
    let script = "import threading\n\
                  threading.Thread(target=exec, args=['while True: pass', {}], daemon=True).start()";
    printed(&session, script).await;
    // As a timer of its own could.
    let id = rustix::process::Pid::from_raw(process.parse().unwrap()).unwrap();
    rustix::process::kill_process(id, rustix::process::Signal::CONT).unwrap();
    eventually_async("it is killed", || !is_running(&process)).await;
    let options = RunOptions::default().timeout(Duration::from_secs(60));
    assert!(session.run_with("pass", &options).await.unwrap().state_lost);
}
