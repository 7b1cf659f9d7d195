//! How a session ends, and that it leaves nothing.

use std::time::Duration;

use protoagent_tools::Session;

use super::{printed, process_and_folder};
use crate::support::{eventually_async, is_running};
use crate::tools::Rig;

async fn refusal(session: &Session) -> String {
    session.run("pass").await.unwrap_err().to_string()
}

#[tokio::test]
async fn closing_dropping_and_closing_the_host_each_leave_nothing() {
    let rig = Rig::plain();
    let sessions = [(); 3].map(|()| rig.host.session());
    let mut left = Vec::new();
    for session in &sessions {
        left.push(process_and_folder(session).await);
    }
    let has_gone = |index: usize| !is_running(&left[index].0) && !left[index].1.exists();
    let [closed, dropped, last] = sessions;

    closed.close().await;
    assert!(has_gone(0) && refusal(&closed).await.contains("it was closed"));
    drop(dropped);
    eventually_async("the dropped one has gone", || has_gone(1)).await;
    assert!(!has_gone(2));
    rig.host.close().await;
    assert!(has_gone(2) && refusal(&last).await.contains("its host was closed"));
}

#[tokio::test]
async fn closing_cancels_a_run_under_way() {
    let rig = Rig::plain();
    let session = rig.host.session();
    let closing = async {
        rig.seen.hanging.notified().await;
        session.close().await;
    };
    let (outcome, ()) = tokio::join!(session.run("hang()"), closing);
    let outcome = outcome.unwrap();
    assert!(outcome.cancelled && outcome.state_lost, "{outcome:?}");
}

#[tokio::test]
async fn the_session_that_has_been_idle_longest_makes_room() {
    let rig = Rig::new(|settings| settings.max_sessions = Some(2));
    let [first, second, third] = [(); 3].map(|()| rig.host.session());
    printed(&first, "x = 1").await;
    let (process, folder) = process_and_folder(&second).await;
    printed(&first, "x += 1").await;
    printed(&third, "pass").await;

    assert!(refusal(&second).await.contains("needed its room"));
    assert_eq!(printed(&first, "x").await, "2");
    eventually_async("it has gone", || !is_running(&process) && !folder.exists()).await;
}

#[tokio::test]
async fn a_session_that_is_starting_or_running_is_never_evicted() {
    let rig = Rig::new(|settings| settings.max_sessions = Some(1));
    let (first, second) = (rig.host.session(), rig.host.session());
    let (kept, refused) = tokio::join!(biased; printed(&first, "count(n=1)"), refusal(&second));
    assert_eq!(kept, "{'n': 1}");
    assert!(refused.contains("no room for another session"), "{refused}");
    printed(&second, "pass").await;
}

#[tokio::test]
async fn an_idle_session_expires_but_a_running_one_does_not() {
    let idle = Duration::from_secs(20);
    let rig = Rig::new(|settings| {
        settings.session_idle = Some(idle);
        settings.timeout = Some(idle * 100);
        settings.call_timeout = Some(idle * 3);
    });
    let skip = async |time| {
        tokio::time::pause();
        tokio::time::advance(time).await;
        tokio::time::resume();
    };
    let session = rig.host.session();
    let (process, folder) = process_and_folder(&session).await;
    let skipping = async {
        rig.seen.hanging.notified().await;
        skip(idle * 4).await;
    };
    let script = "try: hang()\nexcept ToolTimeoutError: x = 1";
    tokio::join!(printed(&session, script), skipping);
    assert_eq!(printed(&session, "x").await, "1");

    skip(idle).await;
    eventually_async("it has gone", || !is_running(&process) && !folder.exists()).await;
    assert!(refusal(&session).await.contains("it was idle for 20s"));
}
