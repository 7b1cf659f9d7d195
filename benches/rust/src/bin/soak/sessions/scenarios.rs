//! The kinds of life that a session has.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use protoagent_tools::Outcome;
use serde_json::json;

use super::caller::Caller;
use super::checked_session::{CheckedSession, OWNER_FILE};
use super::{Checked, Holder, SessionScenario, require};
use crate::fixture::{CROWDED_MAX_SESSIONS, SESSION_IDLE};

const EVICTED: &str = "newer ones needed its room";
const NO_ROOM: &str = "no room for another session";

/// It needs nothing from an earlier run.
const CALLS_FOR_EVER: &str = r#"import time
from protoagent_tools import echo
while True:
    echo("again")
    time.sleep(0.01)"#;

const IGNORES_INTERRUPTS: &str = r#"signal.signal(signal.SIGINT, signal.SIG_IGN)
try:
    hang()
finally:
    time.sleep(600)"#;

/// The session's name follows a picture of one pixel, so that no two sessions show the same.
const PRODUCES: &str = r#"pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
picture = base64.b64decode(pixel) + owner.encode()
display(picture)
pathlib.Path("table.csv").write_text(pathlib.Path("given.txt").read_text() * 2)
print(f"{owner}\n" * 2000, end="")
result = base64.b64encode(picture).decode()"#;

macro_rules! scenario {
    ($name:literal, $holder:expr, $steps:ident) => {
        SessionScenario {
            name: $name,
            holder: $holder,
            steps: |caller| Box::pin($steps(caller)),
        }
    };
}

pub fn all() -> Vec<SessionScenario> {
    let mut all = vec![
        scenario!("is dropped", Holder::Program, handle_is_dropped),
        scenario!("is closed in a call", Holder::Program, closed_in_a_call),
        scenario!("is never used again", Holder::Model, never_used_again),
        scenario!("is kept from others", Holder::Model, kept_from_others),
    ];
    for holder in [Holder::Program, Holder::Model] {
        all.extend([
            scenario!("keeps its own state", holder, keeps_its_own_state),
            scenario!("takes runs in turn", holder, takes_runs_in_turn),
            scenario!("gives files and output", holder, gives_files_and_output),
            scenario!("leaves work behind", holder, leaves_work_behind),
            scenario!("times out", holder, times_out),
            scenario!("is cancelled in a call", holder, cancelled_in_a_call),
            scenario!("is cancelled at random", holder, cancelled_at_random),
            scenario!("ignores the interrupt", holder, ignores_the_interrupt),
            scenario!("crashes", holder, crashes),
            scenario!("has a run dropped in a call", holder, dropped_in_a_call),
            scenario!("has a run dropped at random", holder, dropped_at_random),
            scenario!("is killed while idle", holder, killed_while_idle),
            scenario!("is evicted", holder, evicted),
            scenario!("competes for room", holder, competes_for_room),
            scenario!("expires", holder, expires),
        ]);
    }
    all
}

/// Run alone, to push out the sessions that models have left on the crowded host.
pub const EMPTYING: SessionScenario = scenario!("is evicted", Holder::Program, evicted);

/// Run last, since it closes the main host.
pub const CLOSING: SessionScenario = scenario!("loses its host", Holder::Model, host_is_closed);

async fn keeps_its_own_state(caller: &Caller) -> Checked {
    let mut first = CheckedSession::started(caller).await?;
    let mut second = CheckedSession::started(caller).await?;
    for (failure, status) in [("raise ValueError('planned')", 1), ("sys.exit(3)", 3)] {
        let outcome = first.run(failure).await?;
        let is_only_a_failure = outcome.exit_code == Some(status) && !outcome.state_lost;
        require(is_only_a_failure, "a failed script", outcome)?;
        tokio::try_join!(first.check_state(), second.check_state())?;
    }
    first.close().await?;
    second.check_state().await?;
    second.close().await
}

async fn takes_runs_in_turn(caller: &Caller) -> Checked {
    // Runs that overlapped would read the same count.
    let script = "seen = count\ntime.sleep(0.01)\nresult = count = seen + 1";
    let mut session = CheckedSession::started(caller).await?;
    let outcomes = try_join_all((0..4).map(|_| session.succeed(script))).await?;
    let mut counts = Vec::new();
    for outcome in outcomes {
        counts.extend(outcome.value.and_then(|value| value.as_u64()));
    }
    counts.sort_unstable();
    require(counts == [1, 2, 3, 4], "each count once", counts)?;
    session.count = 4;
    session.check_state().await?;
    session.close().await
}

async fn gives_files_and_output(caller: &Caller) -> Checked {
    let mut session = CheckedSession::started(caller).await?;
    let options = caller.options(&Arc::default());
    let options = options.file_content("given.txt", "a,b\n");
    let outcome = session.run_with(PRODUCES, &options).await?;
    require(outcome.ok && outcome.truncated, "cut output", &outcome)?;
    let has_file =
        matches!(&outcome.files[..], [file] if file.name == "table.csv" && file.size == 8);
    require(has_file, "the one new file", &outcome.files)?;
    let picture = json!({"type": "image", "data": outcome.value, "mimeType": "image/png"});
    require(outcome.blocks == [picture], "the picture", &outcome.blocks)?;

    let (_, notice) = outcome.stdout.split_once("read_output(").unzip();
    let (id, _) = notice.and_then(|notice| notice.split_once(')')).unzip();
    let id = id.ok_or("the cut's notice spells no call")?;
    let whole = session
        .succeed(&format!("result = read_output({id})"))
        .await?;
    let printed = format!("{}\n", session.name).repeat(2000);
    require(whole.value == Some(printed.into()), "all output", whole)?;
    session.check_state().await?;
    session.close().await
}

async fn leaves_work_behind(caller: &Caller) -> Checked {
    let mut session = CheckedSession::with_work_left(caller).await?;
    session.remains.wait_until_paused().await?;
    let script = "later.set()\ntried.wait()\nresult = [late_call, child.poll()]";
    let outcome = session.succeed(script).await?;
    let is_right = outcome.value == Some(json!(["ToolBlockedError", null]));
    require(is_right, "a refused thread and a live child", outcome)?;
    session.check_state().await?;
    session.close().await
}

async fn times_out(caller: &Caller) -> Checked {
    let mut session = CheckedSession::with_work_left(caller).await?;
    for script in ["time.sleep(600)", "while True: pass"] {
        require_kept(&session.time_out(script).await?)?;
        session.check_state().await?;
    }
    session.close().await
}

async fn cancelled_in_a_call(caller: &Caller) -> Checked {
    let mut session = CheckedSession::with_work_left(caller).await?;
    let script = "count += 1\nprint(owner)\nhang()";
    let outcome = session.cancel_in_call(script, async { Ok(()) }).await?;
    require_kept(&outcome)?;
    let has_output = outcome.stdout.trim_end() == session.name;
    require(has_output, "the output so far", outcome)?;
    session.count += 1;
    session.check_state().await?;
    session.close().await
}

async fn cancelled_at_random(caller: &Caller) -> Checked {
    let mut session = CheckedSession::started(caller).await?;
    let witness = Arc::default();
    let options = caller.options(&witness);
    let options = options.cancel_on(tokio::time::sleep(caller.delay));
    let outcome = session.run_with(CALLS_FOR_EVER, &options).await?;
    caller.note_calls_seen_by(&witness);
    require(outcome.cancelled, "a cancelled run", &outcome)?;
    require_kept(&outcome)?;
    session.check_state().await?;
    session.close().await
}

async fn ignores_the_interrupt(caller: &Caller) -> Checked {
    let mut session = CheckedSession::with_work_left(caller).await?;
    let cancelling = session.cancel_in_call(IGNORES_INTERRUPTS, async { Ok(()) });
    let outcome = cancelling.await?;
    require(outcome.state_lost, "a killed interpreter", outcome)?;
    session.remains.wait_until_processes_are_gone().await?;
    session.restart().await?;
    session.close().await
}

async fn crashes(caller: &Caller) -> Checked {
    let mut session = CheckedSession::with_work_left(caller).await?;
    for (crash, exit_code) in [("os.abort()", None), ("os._exit(7)", Some(7))] {
        let outcome = session.run(crash).await?;
        let has_crashed = outcome.state_lost && outcome.exit_code == exit_code;
        require(has_crashed, "a crash", outcome)?;
        session.remains.wait_until_processes_are_gone().await?;
        session.restart().await?;
    }
    session.close().await
}

async fn dropped_in_a_call(caller: &Caller) -> Checked {
    let mut session = CheckedSession::with_work_left(caller).await?;
    let witness = Arc::default();
    let options = caller.options(&witness);
    tokio::select! {
        ran = session.run_with("hang()", &options) => return require(false, "no outcome", ran),
        () = witness.hang_began.notified() => caller.note_call("hang", Some(false)),
    }
    session.restart().await?;
    session.close().await
}

/// Whether that kills it depends on whether the script had been sent.
async fn dropped_at_random(caller: &Caller) -> Checked {
    let mut session = CheckedSession::started(caller).await?;
    // The second drop may land while the interpreter is being replaced.
    for _ in 0..2 {
        let witness = Arc::default();
        let options = caller.options(&witness);
        let running = session.run_with(CALLS_FOR_EVER, &options);
        let ran = tokio::time::timeout(caller.delay, running).await;
        caller.note_calls_seen_by(&witness);
        require(ran.is_err(), "no outcome", ran)?;
    }
    session.resume().await?;
    session.close().await
}

async fn killed_while_idle(caller: &Caller) -> Checked {
    let mut session = CheckedSession::with_work_left(caller).await?;
    session.remains.kill_interpreter().await?;
    session.restart().await?;
    // This time nothing uses it again.
    session.leave_work().await?;
    session.remains.kill_interpreter().await?;
    session.close().await
}

async fn evicted(caller: &Caller) -> Checked {
    let _turn = caller.hosts.crowded_turn.lock().await;
    let [mut oldest, mut idlest, mut newest, mut refused] =
        std::array::from_fn(|_| CheckedSession::new(caller, &caller.hosts.crowded));
    oldest.start().await?;
    let first_outcome = idlest.start().await?;
    idlest.leave_work().await?;
    oldest.check_state().await?;
    newest.start().await?;
    idlest.check_ended(EVICTED).await?;
    let kept = first_outcome
        .files
        .iter()
        .find(|file| file.name == OWNER_FILE);
    let kept = kept.and_then(|file| std::fs::read_to_string(file.path.as_ref()?).ok());
    let is_kept = kept.as_ref() == Some(&idlest.name);
    require(is_kept, "a kept file to outlast its session", kept)?;

    // A session that is running a script is never evicted.
    let finds_no_room = async {
        let refusal = refused.start().await.err();
        let is_refused = refusal.as_ref().is_some_and(|text| text.contains(NO_ROOM));
        require(is_refused, NO_ROOM, refusal)
    };
    let both_are_busy =
        async { require_kept(&newest.cancel_in_call("hang()", finds_no_room).await?) };
    require_kept(&oldest.cancel_in_call("hang()", both_are_busy).await?)?;
    for session in [&mut oldest, &mut newest] {
        session.check_state().await?;
        session.close().await?;
    }
    Ok(())
}

/// Which sessions are evicted is left to chance, but none may be given another's state.
async fn competes_for_room(caller: &Caller) -> Checked {
    const PAUSE: Duration = Duration::from_millis(20);
    let _turn = caller.hosts.crowded_turn.lock().await;
    let compete = async |_| {
        let mut session = CheckedSession::new(caller, &caller.hosts.crowded);
        while let Err(refusal) = session.start().await {
            require(refusal.contains(NO_ROOM), NO_ROOM, refusal)?;
            tokio::time::sleep(PAUSE).await;
        }
        for _ in 0..3 {
            tokio::time::sleep(PAUSE).await;
            match session.check_state().await {
                Err(refusal) if session.tells_of_end(&refusal, EVICTED) => break,
                checked => checked?,
            }
        }
        Ok::<_, String>(session)
    };
    let sessions = try_join_all((0..2 * CROWDED_MAX_SESSIONS).map(compete)).await?;
    let mut live = 0;
    for mut session in sessions {
        match session.check_state().await {
            Ok(()) => {
                live += 1;
                session.close().await?;
            }
            Err(refusal) if session.tells_of_end(&refusal, EVICTED) => {
                session.remains.wait_until_gone().await?;
            }
            Err(fault) => return Err(fault),
        }
    }
    require(live == CROWDED_MAX_SESSIONS, "a full host", live)
}

async fn expires(caller: &Caller) -> Checked {
    let mut session = CheckedSession::with_work_left(caller).await?;
    // A use starts its idle time anew.
    tokio::time::sleep(caller.delay).await;
    let last_used = Instant::now();
    session.check_state().await?;
    session.check_ended("it was idle").await?;
    let idle = last_used.elapsed();
    require(idle >= SESSION_IDLE, "all of its idle time", idle)
}

async fn handle_is_dropped(caller: &Caller) -> Checked {
    // Here no expiry can do the work that dropping should.
    let _turn = caller.hosts.crowded_turn.lock().await;
    let mut session = CheckedSession::new(caller, &caller.hosts.crowded);
    session.start().await?;
    session.leave_work().await?;
    let remains = session.remains.clone();
    drop(session);
    remains.wait_until_gone().await
}

async fn never_used_again(caller: &Caller) -> Checked {
    let session = CheckedSession::with_work_left(caller).await?;
    session.remains.wait_until_paused().await?;
    session.remains.wait_until_gone().await
}

async fn closed_in_a_call(caller: &Caller) -> Checked {
    let session = CheckedSession::with_work_left(caller).await?;
    session.cancel_in_call("hang()", session.close()).await?;
    Ok(())
}

async fn kept_from_others(caller: &Caller) -> Checked {
    let mut session = CheckedSession::started(caller).await?;
    let options = caller.options(&Arc::default()).session_id("someone else");
    let ran = session.run_with("count += 1", &options).await;
    let refusal = ran.as_ref().err();
    let is_refused = refusal.is_some_and(|text| text.contains("there is no session"));
    require(is_refused, "a refusal", ran)?;
    session.check_state().await
}

async fn host_is_closed(caller: &Caller) -> Checked {
    let idle = CheckedSession::with_work_left(caller).await?;
    let busy = CheckedSession::with_work_left(caller).await?;
    let closing = async {
        caller.hosts.main.close().await;
        idle.remains.check_closed().await?;
        busy.remains.check_closed().await
    };
    busy.cancel_in_call("hang()", closing).await?;
    idle.check_ended("its host was closed").await
}

fn require_kept(outcome: &Outcome) -> Checked {
    require(!outcome.state_lost, "the variables to be kept", outcome)
}
