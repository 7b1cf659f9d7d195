//! A script is interrupted first, and killed only if that fails.

use std::sync::atomic::Ordering;
use std::time::Duration;

use protoagent_tools::{Outcome, RunOptions, Session};

use super::{printed, process_and_folder};
use crate::support::{eventually, eventually_async, every_python, is_running};
use crate::tools::Rig;

/// Cancels the script once a thread of its own is in the tool `hang`.
async fn cancelled(rig: &Rig, session: &Session, script: &str) -> Outcome {
    let seen = rig.seen.clone();
    let options = RunOptions::default().cancel_on(async move { seen.hanging.notified().await });
    let outcome = session.run_with(script, &options).await.unwrap();
    assert!(outcome.cancelled && !outcome.ok, "{outcome:?}");
    outcome
}

const START_HANGING: &str = "
import asyncio, os, signal, subprocess, threading, time
from concurrent.futures import ThreadPoolExecutor
def hang_quietly():
    try: hang()
    except ToolError: pass
def cancel_me():
    threading.Thread(target=hang_quietly, daemon=True).start()
x = 0";

#[tokio::test]
async fn an_interrupt_keeps_the_variables_whatever_the_script_was_doing() {
    for python in every_python() {
        let rig = Rig::new(|settings| settings.python = Some(python));
        let session = rig.host.session();
        printed(&session, START_HANGING).await;
        let scripts = [
            "hang()",
            "cancel_me()\nwhile True: pass",
            "cancel_me()\ntime.sleep(600)",
            "cancel_me()\nsubprocess.run(['sleep', '600'])",
            "cancel_me()\nos.system('sleep 600')",
            "cancel_me()\nawait asyncio.sleep(600)",
            "with ThreadPoolExecutor(2) as pool: list(pool.map(lambda _: hang(), [1]))",
            "try: hang()\nexcept: time.sleep(600)",
            "cancel_me()\nthreading.Thread(target=time.sleep, args=[600]).start()",
        ];
        for (number, script) in scripts.into_iter().enumerate() {
            let outcome = cancelled(&rig, &session, &format!("x += 1\n{script}")).await;
            assert!(!outcome.state_lost, "{script}: {outcome:?}");
            let said = printed(&session, "count(n=x)['n']").await;
            assert_eq!(said, (number + 1).to_string(), "{script}");
        }
        eventually_abandoned(&rig, scripts.len()).await;
    }
}

async fn eventually_abandoned(rig: &Rig, calls: usize) {
    let all_are = || rig.seen.abandoned.load(Ordering::SeqCst) == calls;
    eventually_async("each call is cut off", all_are).await;
}

#[tokio::test]
async fn a_time_out_says_where_it_struck_and_that_the_variables_are_kept() {
    let session = Rig::plain().host.session();
    printed(&session, "x = 1").await;
    let options = RunOptions::default().timeout(Duration::from_millis(500));
    let outcome = session.run_with("while x: pass", &options).await.unwrap();
    assert!(outcome.timed_out && outcome.exit_code.is_none());
    let said = outcome.for_model();
    for phrase in [
        "while x: pass",
        "Timed out after 500ms.",
        "keeps its variables",
    ] {
        assert!(said.contains(phrase), "{said}");
    }
}

#[tokio::test]
async fn an_interrupt_reaches_the_scripts_threads_and_frees_its_pool() {
    for python in every_python() {
        let rig = Rig::new(|settings| settings.python = Some(python));
        let session = rig.host.session();
        printed(&session, START_HANGING).await;
        let script = "started = threading.Barrier(3)\ndef spin():\n    started.wait()\n    while True: pass\n\
                      pool = ThreadPoolExecutor(1)\npool.submit(spin)\n\
                      thread = threading.Thread(target=spin)\nthread.start()\nstarted.wait()\nhang()";
        cancelled(&rig, &session, script).await;
        let next = session
            .run("thread.join()\npool.submit(count, 1).result()")
            .await
            .unwrap();
        assert_eq!((&*next.stdout, &*next.stderr), ("{'n': 1}\n", ""));
        let told =
            "last script was cancelled. Calls that already ran, and would run again: 1 x hang";
        assert!(next.for_model().contains(told), "{}", next.for_model());
    }
}

#[tokio::test]
async fn a_script_that_obeys_at_once_costs_earlier_scripts_no_children_and_leaves_no_alarm() {
    let rig = Rig::plain();
    let session = rig.host.session();
    let script = "import signal, subprocess\nchild = subprocess.Popen(['sleep', '600'])";
    printed(&session, script).await;
    cancelled(&rig, &session, "signal.alarm(500)\nhang()").await;
    assert_eq!(
        printed(&session, "child.poll(), signal.alarm(0)").await,
        "(None, 0)"
    );
}

#[tokio::test]
async fn a_script_that_survives_an_interrupt_has_no_tools_any_more() {
    let rig = Rig::plain();
    let session = rig.host.session();
    let script = "try: hang()\nexcept KeyboardInterrupt: echo()";
    let outcome = cancelled(&rig, &session, script).await;
    assert!(
        outcome
            .stderr
            .contains("ToolError: the script has ended or been stopped"),
        "{}",
        outcome.stderr
    );
    assert_eq!(rig.reached(), ["hang"]);
}

#[tokio::test]
async fn an_interpreter_that_is_lost_is_replaced_and_both_runs_say_so() {
    let rig = Rig::plain();
    let session = rig.host.session();
    printed(&session, "_ = open('kept', 'w').write('file')").await;
    let ignoring = "signal.signal(signal.SIGINT, signal.SIG_IGN)\ncancel_me()\ntime.sleep(600)";
    for script in [ignoring, "os._exit(0)", "os.abort()"] {
        printed(&session, START_HANGING).await;
        let (process, _) = process_and_folder(&session).await;
        let outcome = match script == ignoring {
            true => cancelled(&rig, &session, script).await,
            false => session.run(script).await.unwrap(),
        };
        assert!(outcome.state_lost && outcome.for_model().contains("are lost"));
        eventually("it has gone", || !is_running(&process));

        let script = "print('x' in globals(), open('kept').read(), count(n=1))";
        let next = session.run(script).await.unwrap();
        assert_eq!(next.stdout, "False file {'n': 1}\n");
        assert!(next.state_lost && next.for_model().contains("were lost"));
        assert!(!session.run("pass").await.unwrap().state_lost);
    }
}

#[tokio::test]
async fn dropping_a_runs_future_kills_the_interpreter_and_the_next_run_says_so() {
    let rig = Rig::plain();
    let session = rig.host.session();
    let (process, _) = process_and_folder(&session).await;
    tokio::select! {
        _ = session.run("hang()") => panic!("it returned"),
        () = rig.seen.hanging.notified() => {}
    }
    eventually_async("it has gone", || !is_running(&process)).await;
    let next = session.run("pass").await.unwrap();
    assert!(next.ok && next.state_lost);
}

#[tokio::test]
async fn a_run_that_is_cancelled_before_it_starts_disturbs_nothing() {
    let rig = Rig::plain();
    let session = rig.host.session();
    printed(&session, "x = 1").await;
    let options = RunOptions::default().cancel_on(async {});
    let outcome = session.run_with("x = 2", &options).await.unwrap();
    assert!(outcome.cancelled && !outcome.state_lost);
    assert_eq!(printed(&session, "x").await, "1");
}
