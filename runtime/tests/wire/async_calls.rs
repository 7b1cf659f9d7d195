use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::pin::Pin;
use std::task::{Context, Waker};

use protoagent_runtime::{AsyncClient, Client, ErrorKind};
use serde_json::{Value, json};

use crate::Served;

/// More than a socket's buffers hold, so that writing it waits for the host.
fn large() -> Value {
    json!({"text": "x".repeat(24 << 20)})
}

/// Polls a call once, which queues its request.
fn begin<F: Future + Unpin>(mut call: F) -> F {
    let polled = Pin::new(&mut call).poll(&mut Context::from_waker(Waker::noop()));
    assert!(polled.is_pending());
    call
}

/// A host's end, which reads and replies only when the test says so.
struct SlowHost(BufReader<TcpStream>);

impl SlowHost {
    fn connect() -> (Self, AsyncClient) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("tcp:{}", listener.local_addr().unwrap());
        let client = Client::connect(&address, "token").unwrap();
        let mut host = Self(BufReader::new(listener.accept().unwrap().0));
        assert_eq!(host.line(), "token\n");
        (host, client.into())
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line
    }

    fn await_first_bytes(&mut self) {
        self.0.fill_buf().unwrap();
    }

    /// Reads a request, and replies with its tool's name.
    fn answer(&mut self) -> Value {
        let request: Value = self.line().parse().unwrap();
        let reply = json!({"id": request["id"], "ok": true, "result": request["tool"]});
        writeln!(self.0.get_ref(), "{reply}").unwrap();
        request
    }
}

#[tokio::test]
async fn tasks_and_a_blocked_thread_overlap_on_one_connection() {
    let served = Served::tcp();
    let blocking = served.client();
    let client = AsyncClient::from(blocking.clone());
    let calls = (0..7).map(|n| tokio::spawn(client.call("meet", &json!({"n": n}))));
    let mut calls: Vec<_> = calls.collect();
    calls.push(tokio::task::spawn_blocking(move || {
        blocking.call("meet", &json!({"n": 7}))
    }));
    for (n, call) in calls.into_iter().enumerate() {
        assert_eq!(call.await.unwrap().unwrap().result, json!({"n": n}));
    }
}

#[tokio::test]
async fn far_more_calls_than_the_host_takes_at_once_get_their_own_replies() {
    let served = Served::tcp();
    let client = AsyncClient::from(served.client());
    let calls = (0..5000).map(|n| tokio::spawn(client.call("echo", &json!({"n": n}))));
    let calls: Vec<_> = calls.collect();
    let mut random = fastrand::Rng::with_seed(17);
    for (n, call) in calls.into_iter().enumerate() {
        if random.bool() {
            call.abort();
        } else {
            assert_eq!(call.await.unwrap().unwrap().result, json!({"n": n}));
        }
    }
}

#[tokio::test]
async fn a_call_dropped_in_mid_frame_is_sent_whole_and_its_reply_reaches_nobody() {
    let (mut host, client) = SlowHost::connect();
    let dropped = begin(client.call("dropped", &large()));
    host.await_first_bytes();
    drop(dropped);
    let next = begin(client.call("next", &json!({})));
    assert!(host.answer()["args"] == large());
    host.answer();
    assert_eq!(next.await.unwrap().result, "next");
}

#[tokio::test]
async fn a_call_dropped_before_its_turn_is_never_sent() {
    let (mut host, client) = SlowHost::connect();
    let first = begin(client.call("first", &large()));
    drop(client.call("never polled", &json!({})));
    drop(begin(client.call("queued", &json!({}))));
    let last = begin(client.call("last", &json!({})));
    // Calls outlive their client.
    drop(client);
    assert_eq!(host.answer()["tool"], "first");
    assert_eq!(host.answer()["tool"], "last");
    assert_eq!(last.await.unwrap().result, "last");
    assert_eq!(first.await.unwrap().result, "first");
}

#[tokio::test]
async fn a_closed_connection_fails_calls_that_are_sent_half_sent_queued_and_later() {
    let (mut host, client) = SlowHost::connect();
    let sent = begin(client.call("sent", &json!({})));
    host.line();
    let half_sent = begin(client.call("half sent", &large()));
    host.await_first_bytes();
    let queued = begin(client.call("queued", &json!({})));
    // The client's writer stays stuck.
    host.0.get_ref().shutdown(Shutdown::Write).unwrap();
    for call in [sent, half_sent, queued, client.call("later", &json!({}))] {
        assert_eq!(
            call.await.unwrap_err().message(),
            "the host closed the connection"
        );
    }
}

#[tokio::test]
async fn oversized_arguments_fail_their_own_call() {
    let served = Served::tcp();
    let client = AsyncClient::from(served.client());
    let error = client.call("echo", &[large(), large()]).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Arguments);
    assert!(client.call("echo", &json!({})).await.is_ok());
    assert_eq!(served.finish(), ["echo"]);
}
