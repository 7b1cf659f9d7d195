//! The stream of what happens in a run.

use std::sync::{Arc, Mutex};

use protoagent_tools::{Decision, RunOptions};
use serde_json::{Value, json};

use crate::tools::Rig;

/// The events of a host from now on, as JSON.
pub fn listen(host: &protoagent_tools::Host) -> impl Fn() -> Vec<Value> + use<> {
    let events = Arc::<Mutex<Vec<Value>>>::default();
    let log = events.clone();
    host.on_event(move |event| log.lock().unwrap().push(json!(event)));
    move || events.lock().unwrap().clone()
}

fn kinds(events: &[Value]) -> Vec<&str> {
    let kinds = events.iter().map(|event| event["kind"].as_str().unwrap());
    kinds.collect()
}

fn output(events: &[Value]) -> String {
    let texts = events.iter().filter_map(|event| event["text"].as_str());
    texts.collect()
}

#[tokio::test]
async fn a_runs_events_come_in_order_with_the_ids_of_its_rows_and_no_secret() {
    let rig = Rig::new(|settings| settings.ask.push("echo".into()));
    rig.host.set_approver(async |_| Decision::Yes);
    let events = listen(&rig.host);
    let options = RunOptions::default().session_id("chat");
    let script = "echo(password='dummy-password')\ntry: fail()\nexcept ToolError: pass";
    let outcome = rig.host.run_with(script, &options).await.unwrap();

    let events = events();
    let expected = "run_began call_began call_waits call_ended call_began call_ended run_ended";
    assert_eq!(kinds(&events).join(" "), expected);
    let is_its_own =
        |event: &Value| event["run_id"] == outcome.run_id && event["session_id"] == "chat";
    assert!(events.iter().all(is_its_own));
    assert!(!json!(events).to_string().contains("dummy-password"));
    assert_eq!(events[3]["approval"], "approved");
    assert_eq!(events[5]["call_number"], rig.rows()[1].call_number);
    assert_eq!(events[5]["error_kind"], "tool");
    assert_eq!(events[6]["success"], true);
}

#[tokio::test]
async fn they_come_while_the_run_lasts_and_a_dropped_run_still_ends() {
    let rig = Rig::plain();
    let events = listen(&rig.host);
    tokio::select! {
        outcome = rig.host.run("hang()") => panic!("{outcome:?}"),
        () = rig.seen.hanging.notified() => {}
    }
    let events = events();
    assert_eq!(
        kinds(&events),
        ["run_began", "call_began", "call_ended", "run_ended"]
    );
    assert_eq!(events[3]["success"], false);
}

#[tokio::test]
async fn a_direct_call_has_only_a_calls_events_and_a_listener_that_panics_costs_nothing() {
    let rig = Rig::plain();
    rig.host.on_event(|_| panic!("a listener's bug"));
    let events = listen(&rig.host);
    let called = rig
        .host
        .call("echo", json!({}), &RunOptions::default())
        .await;
    assert!(called.is_ok());
    assert_eq!(kinds(&events()), ["call_began", "call_ended"]);
}

#[tokio::test]
async fn output_is_whole_characters_and_a_flood_of_it_or_of_refused_calls_is_bounded() {
    let rig = Rig::new(|settings| settings.max_calls = Some(5));
    let events = listen(&rig.host);
    rig.printed("print('語' * 50_000)").await;
    assert_eq!(output(&events()).trim(), "語".repeat(50_000));

    let events = listen(&rig.host);
    let flood =
        "print('x' * 5_000_000)\nfor _ in range(1100): attempt(lambda: tools('none'))\necho()";
    rig.printed(flood).await;
    let events = events();
    let output = output(&events);
    assert!(output.len() < 1_200_000 && output.ends_with("later output has no events.]\n"));
    let ended: Vec<_> = events
        .iter()
        .filter(|event| event["kind"] == "call_ended")
        .collect();
    assert_eq!((ended.len(), &ended[1005]["tool"]), (1006, &json!("echo")));
}
