//! Real servers on the older HTTP+SSE transport.

use std::process::{Command, Stdio};

use serde_json::json;

use super::client::{Client, Sdk, success};
use super::oauth::Guarded;
use super::{Listening, Q, assert_has, configure, fixture, printed};
use crate::support::{Project, eventually, installed};

fn everything(project: &Project, port: &str) -> Listening {
    let mut node = Command::new("node");
    node.arg("--require").arg(fixture("loopback.cjs"));
    node.arg(installed("node/node_modules/.bin/mcp-server-everything"));
    Listening::start(
        project,
        node.arg("sse").env("PORT", port).stderr(Stdio::null()),
    )
}

#[test]
fn it_is_used_when_named_and_when_a_post_is_refused() {
    let project = Project::new();
    let server = everything(&project, "0");
    let url = format!("http://127.0.0.1:{}/sse", server.port);
    let script = "from concurrent.futures import ThreadPoolExecutor\n\
                  sent = [str(number) * 30_000 for number in range(12)]\n\
                  print(list(ThreadPoolExecutor(6).map(q_echo, sent)) == ['Echo: ' + text for text in sent])";
    for entry in [
        json!({"type": "sse", "url": url}),
        json!({"url": url}),
        json!({"transport": "sse", "url": url}),
    ] {
        configure(&project, json!({"q": entry}));
        assert_eq!(printed(&project, script), "True");
    }

    configure(&project, json!({"q": {"url": url + "/wrong"}}));
    project
        .cli(&[&["call", "q_echo"], &Q[..]].concat())
        .expect(2, &["404", "Cannot POST"]);
}

#[test]
fn a_stream_that_ends_fails_its_call_and_is_opened_again() {
    let project = Project::new();
    let server = everything(&project, "0");
    let port = server.port.clone();
    configure(
        &project,
        json!({"q": {"type": "sse", "url": format!("http://127.0.0.1:{port}/sse")}}),
    );
    let client = Client::start(Sdk::Python, &project, &Q);
    client.begin("print(failure(q_trigger_long_running_operation, duration=600))");
    eventually("the call has come", || {
        std::fs::read_to_string(project.path("requests.log"))
            .is_ok_and(|log| log.contains("tools/call"))
    });
    drop(server);
    assert_has(&success(&client.answer()), &["dropped the session"]);

    let _server = everything(&project, &port);
    assert_has(&client.printed("print(q_echo('again'))"), &["Echo: again"]);
}

#[test]
fn it_takes_a_login_and_renews_it() {
    let python = Guarded::python(&["sse"]);
    for entry in [json!({"type": "sse"}), json!({})] {
        python.configure("sse", entry);
        python
            .cli(&["call", "q_length"])
            .expect(2, &["protoagent-tools login q"]);
    }
    python.log_in();
    python.expire_tokens();
    assert_eq!(python.call(&["q_length", "text=abc"]), "3 long");
    python.cli(&["call", "q_write"]).expect(1, &["more scopes"]);

    let typescript = Guarded::typescript(&[]);
    typescript.configure("sse", json!({}));
    typescript
        .cli(&["call", "q_hello"])
        .expect(2, &["protoagent-tools login q"]);
    typescript.log_in();
    assert_eq!(typescript.call(&["q_hello"]), "hello");
}

#[test]
fn an_endpoint_of_another_origin_is_refused() {
    let other = Guarded::python(&[]);
    let guarded = Guarded::typescript(&[&other.url("mcp")]);
    for entry in [json!({"type": "sse"}), json!({})] {
        guarded.configure("astray", entry);
        guarded
            .cli(&["call", "q_hello"])
            .expect(2, &["`endpoint` event is refused"]);
    }
    assert!(!other.project.path("requests.jsonl").exists());
}
