//! Nothing of one caller's reaches another.

use serde_json::{Value, json};

use super::served::Served;
use super::wire::{Caller, id_in, yes_to};
use crate::mcp::{Q, assert_has, project_with, quirky};
use crate::support::{Project, eventually, is_running};

fn three_callers(served: &Served) -> [Caller<'_>; 3] {
    [
        Caller::with_handshake(served),
        Caller::with_handshake(served),
        Caller::stateless(served),
    ]
}

fn serve_q(project: &Project, flags: &[&str]) -> Served {
    Served::start(project, &[&Q[..], flags].concat())
}

#[test]
fn anothers_session_or_output_is_as_unknown_as_one_that_never_was() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    let callers = three_callers(&served);
    for (place, owner) in callers.iter().enumerate() {
        let session = owner.new_session();
        let output = id_in(&owner.run("print('x' * 9999)"), "out");
        let read = |id| {
            format!("try: print(len(read_output('{id}')))\nexcept Exception as error: print(error)")
        };
        for other in [&callers[(place + 1) % 3], &callers[(place + 2) % 3]] {
            let refusal = other.run_in(&session, "kept = 0");
            assert_eq!(
                refusal.replace(&session, "ses_0"),
                other.run_in("ses_0", "kept = 0")
            );
            assert_eq!(other.run(&read(&*output)), other.run(&read("out_0")));
        }
        assert_has(&owner.run_in(&session, "print(kept)"), &["42"]);
        assert_has(&owner.run(&read(&output)), &["10000"]);
    }
}

#[test]
fn a_callers_sessions_and_runs_end_with_its_mcp_session() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    let [leaving, staying, _] = three_callers(&served);
    let kept = staying.new_session();
    let idle = leaving.run_in("new", "import os; print(os.getpid())");
    let idle = idle
        .lines()
        .find(|line| line.parse::<u32>().is_ok())
        .unwrap();
    let mut running = leaving.begin("time.sleep(600)");
    let busy = running.process();
    assert!(is_running(idle) && is_running(&busy));

    assert_eq!(leaving.send("DELETE", "").status, 204);
    eventually("its processes end", || {
        !is_running(idle) && !is_running(&busy)
    });
    assert_eq!(leaving.list().status, 404);
    assert_has(&staying.run_in(&kept, "print(kept)"), &["42"]);
}

#[test]
fn a_caller_that_starts_many_sessions_ends_its_own() {
    let project = Project::new();
    let served = Served::start(&project, &["--max-sessions", "3"]);
    let [modest, greedy, newcomer] = three_callers(&served);
    let oldest = modest.new_session();
    let many = [(); 5].map(|()| greedy.new_session());
    let newest = newcomer.new_session();
    assert_has(
        &greedy.run_in(&many[3], "1"),
        &["no session", "newer ones need its room"],
    );
    assert_has(&greedy.run_in(&many[4], "print(kept)"), &["42"]);
    assert_has(&modest.run_in(&oldest, "print(kept)"), &["42"]);
    assert_has(&newcomer.run_in(&newest, "print(kept)"), &["42"]);
}

#[test]
fn a_caller_with_its_share_takes_no_room_from_another_while_its_own_is_busy() {
    let project = Project::new();
    let served = Served::start(&project, &["--max-sessions", "3"]);
    let [modest, greedy, _] = three_callers(&served);
    let oldest = modest.new_session();
    let code = "import time; print('busy', flush=True); time.sleep(600)";
    let _busy = [20, 21].map(|id| {
        let params = json!({
            "name": "execute_code",
            "arguments": {"code": code, "session": "new"},
            "_meta": {"progressToken": id},
        });
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        let mut reply = greedy.send("POST", &request.to_string());
        reply.message_with("Output: busy");
        reply
    });
    let second = json!({"name": "execute_code", "arguments": {"code": "1", "session": "new"}});
    let second = json!({"jsonrpc": "2.0", "id": 8, "method": "tools/call", "params": second});
    assert_has(
        &greedy.send("POST", &second.to_string()).text(),
        &["no room for another session"],
    );
    assert_has(&modest.run_in(&oldest, "print(kept)"), &["42"]);
}

#[test]
fn a_cancellation_ends_only_its_callers_request() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    let callers = three_callers(&served);
    let mut replies = callers
        .each_ref()
        .map(|caller| caller.begin("time.sleep(600)"));
    let [first, second, third] = replies.each_mut().map(|reply| reply.process());

    callers[0].tell(json!({"method": "notifications/cancelled", "params": {"requestId": 7}}));
    eventually("its run ends", || !is_running(&first));
    assert!(is_running(&second) && is_running(&third));
    // Hanging up cancels only in the stateless protocol. The others can resume a stream.
    drop(replies);
    eventually("the stateless run ends", || !is_running(&third));
    assert!(is_running(&second));
}

#[test]
fn an_answer_counts_only_from_the_caller_that_was_asked() {
    let project = project_with(quirky(&[]));
    let served = serve_q(&project, &["--ask", "q_add"]);
    let [one, two, _] = three_callers(&served);
    let code = json!({"code": "print(q_add(1, 2), q_add(3, 4))"});
    let mut of_one = one.execute(code.clone());
    let question = of_one.message_with("elicitation/create");
    let answer = |question: &Value, result| json!({"id": question["id"], "result": result});
    let for_run = json!({"action": "accept", "content": {"for_run": true}});

    two.tell(answer(&question, for_run.clone()));
    let mut of_two = two.execute(code);
    two.tell(answer(&of_two.message_with("elicitation/create"), for_run));
    assert_has(&of_two.text(), &["3 7"]);
    one.tell(answer(&question, json!({"action": "decline"})));
    assert_has(&of_one.text(), &["declined"]);
}

#[test]
fn a_call_that_waits_for_a_stateless_caller_is_no_others_to_claim_or_end() {
    let project = project_with(quirky(&[]));
    let served = serve_q(&project, &["--ask", "q_add"]);
    let [other, _, owner] = three_callers(&served);
    let session = owner.new_session();
    let arguments = json!({"code": "print(q_add(kept, 1))", "session": session});
    let yes = yes_to(&owner.execute(arguments.clone()).result(), &arguments);

    other
        .request("tools/call", yes.clone())
        .message_with("no call with this");
    assert_has(&other.run_in(&session, "1"), &["no session"]);
    assert_has(&owner.request("tools/call", yes).text(), &["43"]);
}

#[test]
fn each_caller_has_its_own_rate_limits_and_name_in_the_audit() {
    let project = project_with(quirky(&[]));
    project.write(
        "tools.toml",
        "session_rate_limits.q_add = { max = 1, window_seconds = 600 }",
    );
    let served = serve_q(&project, &["--config=tools.toml", "--audit=audit.jsonl"]);
    let callers = three_callers(&served);
    for caller in &callers {
        assert_has(&caller.run("print(q_add(40, 2))"), &["42"]);
        assert_has(&caller.run("print(q_add(40, 2))"), &["rate limit"]);
    }
    eventually("all is recorded", || {
        project.read("audit.jsonl").matches('\n').count() == 6
    });
    let rows = project.json_lines("audit.jsonl");
    let mut ids: Vec<_> = rows.iter().map(|row| &row["session_id"]).collect();
    ids.dedup();
    assert!(ids.len() == 3 && ids[2] == "stateless", "{ids:?}");
    // A reader of the audit mustn't learn what opens an MCP session.
    let secret = callers[0].mcp_session.as_ref().unwrap().replace('-', "");
    assert!(
        !project
            .read("audit.jsonl")
            .replace('-', "")
            .contains(&secret)
    );
}

#[test]
fn news_of_a_servers_lost_state_is_for_the_caller_that_had_some() {
    let project = project_with(quirky(&[]));
    let served = serve_q(&project, &[]);
    let [user, crasher, newcomer] = three_callers(&served);
    user.run("q_pid()");
    assert_has(&crasher.run("q_crash()"), &["ToolError"]);
    assert_eq!(newcomer.run("print(q_add(40, 2))").trim(), "42");
    assert_has(&user.run("q_pid()"), &["started again"]);
}

#[test]
fn a_warning_goes_to_the_log_and_to_no_caller() {
    let project = Project::new();
    let served = Served::start(&project, &["--audit", "/dev/full", "--workspace", "."]);
    for caller in three_callers(&served) {
        assert_eq!(caller.run("current_time(); print(42)").trim(), "42");
    }
    eventually("it is logged", || served.log().contains("/dev/full"));
}
