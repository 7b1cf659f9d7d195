//! Approval and progress through `serve`, on both protocols.

use serde_json::{Value, json};

use super::{CURRENT, Q, assert_has, fixture, project_with, quirky};
use crate::load::requests::RawClient;
use crate::support::{BINARY, Project, eventually, finish, installed, is_running};

const ASK: [&str; 4] = ["--ask", "mcp:q:writes", "--audit", "audit.jsonl"];

/// One call that is read-only, then single calls, then calls that wait together.
const SCRIPT: &str = "\
from concurrent.futures import ThreadPoolExecutor
def add(a):
    try: return q_add(a, 0)
    except ToolBlockedError: return 'no'
q_pid()
print(add(1), add(2), add(3), *ThreadPoolExecutor().map(add, [4, 5]), q_count())";

fn approvals(project: &Project) -> Value {
    let rows = project.json_lines("audit.jsonl");
    rows.iter().map(|row| row["approval"].clone()).collect()
}

fn seen_by([program, script, mode]: [&str; 3], project: &Project, plan: &Value) -> Value {
    let mut command = project.other_command(program, &[]);
    command
        .arg(fixture(script))
        .args([mode, &plan.to_string(), BINARY, "serve"]);
    command
        .args(Q)
        .args(ASK)
        .env("NODE_PATH", installed("node/node_modules"));
    finish(&mut command, "")
        .expect(0, &[])
        .stdout
        .parse()
        .unwrap()
}

fn a_user_is_asked_and_sees_progress(client: [&str; 3], protocol: &str) {
    let project = project_with(quirky(&[]));
    let answers = json!([
        {"action": "accept", "content": {}},
        {"action": "decline"},
        {"action": "cancel"},
        {"action": "accept", "content": {"for_run": true}},
        {"action": "accept"},
    ]);
    let seen = seen_by(
        client,
        &project,
        &json!({"code": SCRIPT, "answers": answers}),
    );

    assert_eq!(seen["protocol"], protocol);
    assert_has(
        seen["text"].as_str().unwrap(),
        &["1 no no 4 5 counted", "they declined"],
    );
    assert_eq!(seen["questions"].as_array().unwrap().len(), 5);
    assert_has(
        seen["questions"][1].as_str().unwrap(),
        &["q_add {", "\"a\": 2,"],
    );
    let (yes, no) = ("approved", "declined");
    assert_eq!(
        approvals(&project),
        json!([null, yes, no, no, yes, yes, yes])
    );
    let progress = [
        "q_pid: began",
        "q_add: waits for approval",
        "q_add: was declined",
        "q_count: 1 of 2, step",
    ];
    assert_has(&seen["progress"].to_string(), &progress);
}

#[test]
fn python_on_the_current_protocol() {
    a_user_is_asked_and_sees_progress(["python", "asking_client.py", "auto"], CURRENT);
}

#[test]
fn python_on_the_older_protocol() {
    a_user_is_asked_and_sees_progress(["python", "asking_client.py", "legacy"], "2025-11-25");
}

#[test]
fn typescript_on_the_current_protocol() {
    a_user_is_asked_and_sees_progress(["node", "asking_client.cjs", "auto"], CURRENT);
}

#[test]
fn typescript_on_the_older_protocol() {
    a_user_is_asked_and_sees_progress(["node", "asking_client.cjs", "legacy"], "2025-11-25");
}

/// It asks about its own process id.
const ONE_CALL: &str =
    "import os\ntry: print(q_add(os.getpid(), 0))\nexcept ToolBlockedError: print('refused')";

fn serve(project: &Project, flags: &[&str]) -> RawClient {
    RawClient::start(project.command(&["serve"]).args(Q).args(ASK).args(flags))
}

/// Sends a request of the current protocol, with `more` among its parameters.
fn request(client: &mut RawClient, code: &str, mut more: Value) {
    more["name"] = "execute_code".into();
    more["arguments"]["code"] = code.into();
    more["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": CURRENT,
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    });
    let id = fastrand::u32(..);
    client.send(
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": more}).to_string(),
    );
}

fn yes(asked: &Value) -> Value {
    let responses = json!({"approval": {"action": "accept"}});
    json!({"requestState": asked["result"]["requestState"], "inputResponses": responses})
}

fn process_in(question: &Value) -> String {
    let (_, rest) = question["message"]
        .as_str()
        .unwrap()
        .split_once("\"a\": ")
        .unwrap();
    rest.split_once(',').unwrap().0.to_owned()
}

#[test]
fn a_yes_fits_only_its_own_request_and_only_once() {
    let project = project_with(quirky(&[]));
    let mut client = serve(&project, &[]);
    request(&mut client, ONE_CALL, json!({}));
    let asked = client.receive();
    let process = process_in(&asked["result"]["inputRequests"]["approval"]["params"]);

    let guessed = json!({"result": {"requestState": "ask_0"}});
    for (code, answer) in [("q_add(9, 9)", yes(&asked)), (ONE_CALL, yes(&guessed))] {
        request(&mut client, code, answer);
        assert_eq!(client.receive()["error"]["code"], -32602);
    }
    // With no answer, the question comes again.
    request(
        &mut client,
        ONE_CALL,
        json!({"requestState": asked["result"]["requestState"]}),
    );
    let asked = client.receive();
    request(&mut client, ONE_CALL, yes(&asked));
    assert_eq!(client.text(), process);
    request(&mut client, ONE_CALL, yes(&asked));
    assert_eq!(client.receive()["error"]["code"], -32602);
    assert_eq!(approvals(&project), json!(["approved"]));
    client.close();
}

#[test]
fn a_script_whose_question_expires_between_requests_is_cancelled_and_a_late_yes_makes_no_call() {
    let project = project_with(quirky(&[]));
    let mut client = serve(&project, &["--approval-timeout", "1"]);
    let script = format!("q_pid()\n{ONE_CALL}\nq_pid()");
    request(&mut client, &script, json!({}));
    let asked = client.receive();
    let process = process_in(&asked["result"]["inputRequests"]["approval"]["params"]);
    eventually("the script has ended", || !is_running(&process));
    request(&mut client, &script, yes(&asked));
    assert_has(
        &client.text(),
        &["Cancelled", "nobody answered in time", "q_pid"],
    );
    assert_eq!(approvals(&project), json!([null, "expired"]));
    client.close();
}

#[test]
fn a_sessions_next_script_cancels_one_that_waits_and_is_told_what_it_did() {
    let project = project_with(quirky(&[]));
    let mut client = serve(&project, &[]);
    request(
        &mut client,
        "x = 42",
        json!({"arguments": {"session": "new"}}),
    );
    let started = client.text();
    let in_session = json!({"arguments": {"session": started.rsplit(' ').next()}});
    request(
        &mut client,
        &format!("q_pid()\n{ONE_CALL}"),
        in_session.clone(),
    );
    assert_eq!(client.receive()["result"]["resultType"], "input_required");
    request(&mut client, "print(x)", in_session);
    assert_has(
        &client.text(),
        &["42", "last script was cancelled", "q_pid"],
    );
    client.close();
}

#[test]
fn a_script_with_more_questions_than_a_client_takes_still_gets_its_result_through() {
    let project = project_with(quirky(&[]));
    let plan = json!({
        "code": "for a in range(12): print(q_add(a, 0))",
        "answers": vec![json!({"action": "accept"}); 12],
    });
    for client in [
        ["python", "asking_client.py", "auto"],
        ["node", "asking_client.cjs", "auto"],
    ] {
        let seen = seen_by(client, &project, &plan);
        assert_has(
            seen["text"].as_str().unwrap(),
            &["8\n9\n", "only 10 questions"],
        );
    }
}

#[test]
fn a_script_whose_client_never_comes_back_ends_with_serve() {
    let project = project_with(quirky(&[]));
    let mut client = serve(&project, &[]);
    request(&mut client, ONE_CALL, json!({}));
    let process = process_in(&client.receive()["result"]["inputRequests"]["approval"]["params"]);
    assert!(is_running(&process));
    client.close();
    assert!(!is_running(&process));
    assert_eq!(project.json_lines("audit.jsonl")[0]["success"], false);
}

fn older_client(project: &Project, flags: &[&str], elicitation: Value) -> RawClient {
    let mut client = serve(project, flags);
    let params = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {"elicitation": elicitation},
        "clientInfo": {"name": "test", "version": "1"},
    });
    client.send(
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}).to_string(),
    );
    assert!(client.receive()["result"].is_object());
    client.begin(1, ONE_CALL);
    client
}

#[test]
fn an_older_clients_error_or_unknown_answer_is_no_yes() {
    let project = project_with(quirky(&[]));
    let answers = [
        (
            json!({"error": {"code": -1, "message": "no screen"}}),
            "no screen",
        ),
        (json!({"result": {"action": "perhaps"}}), "they declined"),
    ];
    for (mut answer, phrase) in answers {
        let mut client = older_client(&project, &[], json!({}));
        answer["jsonrpc"] = "2.0".into();
        answer["id"] = client.receive()["id"].take();
        client.send(answer.to_string());
        assert_has(&client.text(), &["refused", phrase]);
        client.close();
    }
    let mut only_links = older_client(&project, &[], json!({"url": {}}));
    assert_has(&only_links.text(), &["refused", "nobody to ask"]);
    only_links.close();
}

#[test]
fn an_older_clients_dialog_is_withdrawn_when_it_expires_or_its_request_is_cancelled() {
    let project = project_with(quirky(&[]));
    for timeout in ["1", "600"] {
        let mut client = older_client(&project, &["--approval-timeout", timeout], json!({}));
        let question = client.receive();
        if timeout == "600" {
            client.send(r#"{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}"#);
        }
        let mut messages = std::iter::repeat_with(|| client.receive());
        let withdrawal = messages.find(|message| message["method"] == "notifications/cancelled");
        assert_eq!(withdrawal.unwrap()["params"]["requestId"], question["id"]);
        let process = process_in(&question["params"]);
        eventually("the script has ended", || !is_running(&process));
        client.close();
    }
    assert_eq!(approvals(&project), json!(["expired", null]));
}
