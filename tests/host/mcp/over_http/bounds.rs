//! Each bound on what callers and strangers can make the server hold.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use super::served::{SERVE, Served};
use super::wire::{Caller, Reply, connect, greet, greeting, head, key, send};
use crate::mcp::assert_has;
use crate::support::{BINARY, Project, eventually, is_running};

/// Sends a request's head and the start of its body.
fn begin_upload(served: &Served, length: usize, start: &[u8]) -> TcpStream {
    let mut stream = connect(served);
    write!(stream, "{}", head(served, "POST /mcp", &[&key()], length)).unwrap();
    stream.write_all(start).unwrap();
    stream
}

#[track_caller]
fn assert_refused(mut reply: Reply, status: u16, cause: &str) {
    assert_eq!(reply.status, status);
    assert_has(&reply.message().to_string(), &[cause]);
}

#[test]
fn a_request_has_a_limit_on_its_size() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    let caller = Caller::with_handshake(&served);
    let mut reply = caller.execute(json!({"code": "#".repeat(16 << 20)}));
    assert_eq!(
        (reply.status, reply.message()["id"].take()),
        (413, json!(7))
    );
    assert_refused(
        Reply::read(begin_upload(&served, 1 << 40, b"")),
        413,
        "16 MiB",
    );

    let mut wordy = greeting();
    wordy["params"]["clientInfo"]["name"] = "n".repeat(64 << 10).into();
    assert_refused(
        send(&served, "POST /mcp", &[&key()], &wordy.to_string()),
        413,
        "64 KiB",
    );
    let long_header = format!("X-Long: {}", "x".repeat(128 << 10));
    assert_eq!(greet(&served, &[&long_header]).status, 431);

    let largest = format!("print(6 * 7)#{}", "x".repeat((1 << 20) - 100));
    assert_has(&caller.run(&largest), &["42"]);
}

#[test]
fn open_requests_share_a_limit_on_memory() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    let nearly_all = vec![b' '; (16 << 20) - 1024];
    let uploads = [(); 16].map(|()| begin_upload(&served, 16 << 20, &nearly_all));
    let caller = Caller::stateless(&served);
    // It is no message, so it never holds room that an upload needs. Its values count as 50 kB.
    let probe = json!(vec![0; 500]).to_string();
    let is_full = || send(&served, "POST /mcp", &[&key()], &probe).status == 503;
    eventually("the room is used up", is_full);
    assert_refused(caller.list(), 503, "open requests");
    drop(uploads);
    eventually("there is room again", || caller.list().status == 200);
}

#[test]
fn each_caller_has_a_rate_which_strangers_do_not_use_up() {
    let project = Project::new();
    let served = Served::start(&project, &["--requests-per-minute", "3"]);
    for _ in 0..20 {
        assert_eq!(greet(&served, &[]).status, 401);
        assert_eq!(send(&served, "GET /health", &[], "").status, 200);
    }
    let [hasty, calm] = [(); 2].map(|()| Caller::with_handshake(&served));
    for caller in [&hasty, &Caller::stateless(&served)] {
        let mut replies = (0..10).map(|_| caller.list());
        assert_eq!(replies.next().unwrap().status, 200);
        let refused = replies.find(|reply| reply.status != 200).unwrap();
        let wait: u32 = refused.header("retry-after").unwrap().parse().unwrap();
        assert!((1..=21).contains(&wait), "{wait}");
        assert_refused(refused, 429, "3 requests a minute");
    }
    assert_eq!(calm.list().status, 200);
    assert_eq!(hasty.send("DELETE", "").status, 204);
}

#[test]
fn connections_are_limited_and_strangers_give_way() {
    let project = Project::new();
    // That is 48 connections for callers, and 24 for strangers.
    let mut command =
        project.other_command("sh", &["-c", "ulimit -n 256; exec \"$@\"", "sh", BINARY]);
    let served = Served::by(&project, command.args(SERVE));
    let caller = Caller::with_handshake(&served);
    let mut listening = Caller::stateless(&served).request(
        "subscriptions/listen",
        json!({"notifications": {"toolsListChanged": true}}),
    );
    listening.message_with("acknowledged");

    let strangers: Vec<_> = (0..300).map(|_| connect(&served)).collect();
    assert_has(&caller.run("print(6 * 7)"), &["42"]);
    assert_eq!((&strangers[0]).read(&mut [0]).unwrap(), 0);

    let stateless = Caller::stateless(&served);
    let listen = || {
        stateless.request(
            "subscriptions/listen",
            json!({"notifications": {"toolsListChanged": true}}),
        )
    };
    let mut streams = Vec::new();
    eventually("the callers' connections are all in use", || {
        streams.extend(Some(listen()).filter(|stream| stream.status == 200));
        streams.len() == 47
    });
    assert_refused(listen(), 503, "more connections");
    assert_eq!(send(&served, "GET /health", &[], "").status, 200);
    drop(listening);
    eventually("there is room again", || caller.list().status == 200);
}

#[test]
fn a_head_or_a_body_that_stalls_is_cut_off() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    let (mut silent, mut slow) = (connect(&served), connect(&served));
    slow.write_all(b"POST /mcp HTTP/1.1\r\nHost").unwrap();
    assert_refused(
        Reply::read(begin_upload(&served, 100, b"{")),
        408,
        "too slowly",
    );
    for stream in [&mut silent, &mut slow] {
        stream.read_to_end(&mut Vec::new()).unwrap();
    }
}

#[test]
fn a_client_that_does_not_read_its_answer_is_cut_off() {
    let project = Project::new();
    let served = Served::start(&project, &["--output-truncate", "20000000"]);
    let call = json!({"name": "execute_code", "arguments": {"code": "print('x' * 16_000_000)"}});
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).to_string();
    let session = Caller::with_handshake(&served).mcp_session.unwrap();
    let headers = [&*key(), &format!("Mcp-Session-Id: {session}")];
    let mut stream = connect(&served);
    write!(
        stream,
        "{}{call}",
        head(&served, "POST /mcp", &headers, call.len())
    )
    .unwrap();
    eventually("the server hangs up", || stream.write(b"\n").is_err());
}

#[test]
fn mcp_sessions_are_limited_and_none_is_ended_for_a_newcomer() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    let first = Caller::with_handshake(&served);
    for _ in 1..1024 {
        assert_eq!(greet(&served, &[&key()]).status, 200);
    }
    assert_refused(greet(&served, &[&key()]), 503, "1024 MCP sessions");
    assert_eq!(first.list().status, 200);
    assert_eq!(Caller::stateless(&served).list().status, 200);
    first.send("DELETE", "");
    assert_eq!(greet(&served, &[&key()]).status, 200);
}

#[test]
fn an_idle_mcp_session_ends_with_its_runs_unless_its_client_listens() {
    let project = Project::new();
    let served = Served::start(&project, &["--session-idle", "1"]);
    let listener = Caller::with_handshake(&served);
    let _stream = listener.send("GET", "");
    let vanished = Caller::with_handshake(&served);
    let process = vanished.begin("time.sleep(600)").process();
    eventually("its run ends", || !is_running(&process));
    assert_eq!(vanished.list().status, 404);
    assert_eq!(listener.list().status, 200);
}
