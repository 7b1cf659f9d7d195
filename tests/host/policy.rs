//! Limits and the hook, which treat a script's call and a direct one alike.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use protoagent_tools::{ErrorKind, RateLimit, RunOptions, Via};
use serde_json::json;

use crate::support::is_running;
use crate::tools::Rig;

fn limited(name: &str, max: usize) -> Rig {
    Rig::new(|settings| {
        _ = settings
            .rate_limits
            .insert(name.into(), RateLimit::new(max, Duration::from_secs(3600)))
    })
}

#[tokio::test]
async fn validation_is_the_same_on_both_paths() {
    let rig = Rig::plain();
    for arguments in [json!({}), json!({"n": "1"}), json!({"n": 1, "typo": 2})] {
        let direct = rig
            .host
            .call("count", arguments.clone(), &RunOptions::default())
            .await
            .unwrap_err();
        assert_eq!(direct.kind(), ErrorKind::Arguments);
        let script = format!(
            "try: tools('count', **{arguments})\nexcept ToolArgumentError as error: print(error)"
        );
        assert_eq!(rig.printed(&script).await, direct.message());
    }
    assert!(rig.reached().is_empty());
}

#[tokio::test]
async fn direct_and_bridged_calls_share_a_window_across_runs() {
    let rig = limited("echo", 3);
    rig.host
        .call("echo", json!({}), &RunOptions::default())
        .await
        .unwrap();
    assert_eq!(rig.printed("attempt(echo)").await, "done");
    assert_eq!(
        rig.printed("attempt(echo); attempt(echo); attempt(lambda: count(1))")
            .await,
        "done\nToolBlockedError\ndone"
    );
    let refusal = rig
        .host
        .call("echo", json!({}), &RunOptions::default())
        .await
        .unwrap_err();
    assert!(
        refusal.message().starts_with("Blocked by policy:")
            && refusal.message().contains("try again in")
    );
}

#[tokio::test]
async fn a_ptc_limit_binds_scripts_alone_even_under_threads() {
    let rig = limited("ptc:echo", 5);
    let script = "from concurrent.futures import ThreadPoolExecutor as Pool\npool = Pool(16)\n\
                  print(sum(call.exception() is None for call in [pool.submit(echo) for _ in range(64)]))";
    assert_eq!(rig.printed(script).await, "5");
    assert!(
        rig.host
            .call("echo", json!({}), &RunOptions::default())
            .await
            .is_ok()
    );
}

#[tokio::test]
async fn each_run_has_its_own_call_budget() {
    let rig = Rig::new(|settings| settings.max_calls = Some(2));
    for _ in 0..2 {
        assert_eq!(
            rig.printed("for _ in range(3): attempt(echo)").await,
            "done\ndone\nToolBlockedError"
        );
    }
}

#[tokio::test]
async fn refused_calls_cannot_grow_an_outcome_without_bound() {
    let rig = Rig::new(|settings| settings.max_calls = Some(1));
    let outcome = rig
        .host
        .run("for _ in range(1500):\n    try: echo()\n    except ToolError: pass")
        .await
        .unwrap();
    assert_eq!((outcome.calls.len(), rig.rows().len()), (1001, 1500));
}

#[tokio::test]
async fn a_call_that_ran_is_listed_however_many_were_refused_before_it() {
    let rig = Rig::new(|settings| settings.max_calls = Some(1));
    let script =
        "for _ in range(1100):\n    try: tools('gone')\n    except ToolError: pass\necho()\n1 / 0";
    let outcome = rig.host.run(script).await.unwrap();
    assert!(outcome.for_model().ends_with("would run again: 1 x echo."));
}

#[tokio::test]
async fn the_hook_sees_both_paths_and_can_refuse() {
    let rig = Rig::plain();
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    rig.host.set_policy(move |call| {
        log.lock().unwrap().push((
            call.via,
            call.session_id.to_string(),
            call.context::<u8>().copied(),
        ));
        async move {
            tokio::task::yield_now().await;
            assert_ne!(call.arguments["n"], 3, "a hook's bug");
            if call.arguments["n"] == 2 {
                Err("two is too many".into())
            } else {
                Ok(())
            }
        }
    });
    let options = RunOptions::default().session_id("chat").context(7u8);
    let script = "for n in (1, 2, 3):\n    try: count(n)\n    except ToolBlockedError as error: print(error)";
    let printed = rig.host.run_with(script, &options).await.unwrap().stdout;
    assert_eq!(
        printed,
        "Blocked by policy: two is too many\nBlocked by policy: the policy hook panicked\n"
    );
    assert_eq!(
        rig.host
            .call("count", json!({"n": 2}), &options)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::Blocked
    );
    assert_eq!(
        asked.lock().unwrap()[2..],
        [Via::Ptc, Via::Direct].map(|via| (via, "chat".to_owned(), Some(7)))
    );
    assert_eq!(rig.reached(), ["count"]);
}

const HANG: &str = "import os, subprocess\nprint('so far')\necho(pids=[os.getpid(), subprocess.Popen(['sleep', '600']).pid], at=os.getcwd())\nhang()";

async fn assert_nothing_is_left(rig: &Rig) {
    rig.host.close().await;
    let rows = rig.rows();
    assert_eq!(
        (rows[1].tool.as_str(), rows[1].success, rows[1].kind),
        ("ptc:hang", false, None)
    );
    assert!(!std::path::Path::new(rows[0].args["at"].as_str().unwrap()).exists());
    let is_over = || {
        rig.seen.abandoned.load(Ordering::SeqCst) == 1
            && !rows[0].args["pids"]
                .as_array()
                .unwrap()
                .iter()
                .any(is_running)
    };
    let ended = async {
        while !is_over() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), ended)
        .await
        .unwrap();
}

#[tokio::test]
async fn cancelling_a_run_ends_its_processes_and_calls_but_keeps_its_output() {
    let rig = Rig::plain();
    let seen = rig.seen.clone();
    let outcome = rig
        .host
        .run_with(
            HANG,
            &RunOptions::default().cancel_on(async move { seen.hanging.notified().await }),
        )
        .await
        .unwrap();
    assert!(outcome.cancelled && !outcome.ok && !outcome.timed_out && outcome.stdout == "so far\n");
    assert_nothing_is_left(&rig).await;
}

#[tokio::test]
async fn dropping_a_runs_future_does_the_same() {
    let rig = Rig::plain();
    tokio::select! {
        outcome = rig.host.run(HANG) => panic!("{outcome:?}"),
        () = rig.seen.hanging.notified() => {}
    }
    assert_nothing_is_left(&rig).await;
}
