//! A signal ends the server in order.

use serde_json::json;

use super::served::{SERVE, Served};
use super::wire::{Caller, greet, key, send, yes_to};
use crate::mcp::{Q, assert_has, project_with, quirky};
use crate::support::{Project, eventually, is_running};

fn begin_shutdown(served: &Served, signal: &str) {
    served.signal(signal);
    eventually("it is stopping", || {
        send(served, "GET /health", &[], "").status == 503
    });
}

#[test]
fn runs_finish_and_are_answered_while_nothing_new_is_taken() {
    let project = project_with(quirky(&[]));
    std::fs::create_dir(project.path("tmp")).unwrap();
    let mut command = project.command(&SERVE);
    command
        .args(Q)
        .args(["--ask", "q_add"])
        .env("TMPDIR", project.path("tmp"));
    let mut served = Served::by(&project, &mut command);
    let (older, stateless) = (Caller::with_handshake(&served), Caller::stateless(&served));
    let processes = older.run_in("new", "import os; print('ids', os.getpid(), q_pid())");
    let processes = processes.lines().find_map(|line| line.strip_prefix("ids "));
    let stream = older.send("GET", "");
    let filter = json!({"notifications": {"toolsListChanged": true}});
    let mut subscription = stateless.request("subscriptions/listen", filter);

    let arguments = json!({"code": "print(q_add(40, 2))"});
    let mut waiting = older.execute(arguments.clone());
    let question = waiting.message_with("elicitation/create");
    let yes = yes_to(&stateless.execute(arguments.clone()).result(), &arguments);
    begin_shutdown(&served, "-TERM");

    assert_eq!(greet(&served, &[&key()]).status, 503);
    assert_eq!(stateless.execute(arguments).status, 503);
    older.tell(json!({"id": question["id"], "result": {"action": "accept"}}));
    assert_eq!(waiting.text().trim(), "42");
    assert_eq!(stateless.request("tools/call", yes).text().trim(), "42");

    // Each stream ends in order, and isn't just cut.
    subscription.result();
    assert!(stream.rest().ends_with("0\r\n\r\n"));
    served.await_success();
    assert!(!processes.unwrap().split(' ').any(is_running));
    assert_eq!(std::fs::read_dir(project.path("tmp")).unwrap().count(), 0);
}

fn runs_are_stopped_and_their_callers_told(flags: &[&str], stop: fn(&Served)) {
    let project = Project::new();
    let mut served = Served::start(&project, flags);
    let callers = [Caller::with_handshake(&served), Caller::stateless(&served)];
    let mut replies = callers.map(|caller| caller.begin("time.sleep(600)"));
    let processes = replies.each_mut().map(|reply| reply.process());
    stop(&served);
    for (reply, printed) in replies.iter_mut().zip(&processes) {
        assert_has(
            &reply.text(),
            &[printed, "Cancelled", "The server is shutting down"],
        );
    }
    served.await_success();
    assert!(!processes.iter().any(is_running));
}

#[test]
fn a_run_that_outlasts_the_grace_is_stopped() {
    let flags = ["--timeout", "1", "--max-timeout", "600"];
    runs_are_stopped_and_their_callers_told(&flags, |served| served.signal("-TERM"));
}

#[test]
fn a_stopped_run_is_not_promised_its_session() {
    let project = Project::new();
    let served = Served::start(&project, &["--timeout", "1", "--max-timeout", "600"]);
    let code = "import time; print('busy', flush=True); time.sleep(600)";
    let arguments = json!({"code": code, "session": "new", "timeout": 600});
    let mut reply = Caller::with_handshake(&served).execute(arguments);
    reply.message_with("Output: busy");
    served.signal("-TERM");
    let text = reply.text();
    assert_has(&text, &["busy", "every session ends"]);
    assert!(
        !text.contains("variables") && !text.contains("ses_"),
        "{text}"
    );
}

#[test]
fn a_second_signal_stops_the_runs() {
    runs_are_stopped_and_their_callers_told(&[], |served| {
        begin_shutdown(served, "-INT");
        served.signal("-INT");
        eventually("it says so", || served.log().contains("interrupted again"));
    });
}
