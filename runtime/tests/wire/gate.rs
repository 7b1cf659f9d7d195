use std::io::{Read, Write};

use protoagent_runtime::Client;
use serde_json::json;

use crate::Served;

fn reaches(address: &str, token: &str) -> bool {
    Client::connect(address, token)
        .and_then(|client| client.call("echo", &json!({})))
        .is_ok()
}

#[test]
fn a_wrong_token_reaches_no_tool_and_leaves_the_run_its_connection() {
    let served = Served::tcp();
    let token = &served.token;
    for wrong in [
        "",
        &token[1..],
        &format!("{token}0"),
        &"x".repeat(token.len()),
    ] {
        assert!(!reaches(&served.address, wrong));
    }
    assert!(reaches(&served.address, token));
    assert_eq!(served.finish(), ["echo"]);
}

#[test]
fn a_second_connection_is_refused_even_with_the_token() {
    let served = Served::tcp();
    let mut early = served.socket();
    let first = served.client();
    first.call("echo", &json!({})).unwrap();
    assert!(!reaches(&served.address, &served.token));
    _ = write!(early, "{}\n{{\"id\":1,\"tool\":\"echo\"}}\n", served.token);
    assert_eq!(early.read(&mut [0]).unwrap_or(0), 0);
    assert_eq!(served.finish(), ["echo"]);
}

#[test]
fn a_finished_runs_token_reaches_nothing() {
    let (finished, next) = (Served::tcp(), Served::tcp());
    let (client, token) = (finished.client(), finished.token.clone());
    client.call("echo", &json!({})).unwrap();
    finished.finish();
    assert!(client.call("echo", &json!({})).is_err());
    assert!(!reaches(&next.address, &token));
    assert!(next.finish().is_empty());
}

#[test]
fn silent_connections_do_not_hold_up_the_real_one() {
    let served = Served::tcp();
    let _silent: Vec<_> = (0..100).map(|_| served.socket()).collect();
    assert!(reaches(&served.address, &served.token));
}

#[cfg(unix)]
#[test]
fn a_socket_pair_is_gated_too() {
    for right in [true, false] {
        let mut theirs = None;
        let served = Served::start(|| {
            let (bridge, end) = protoagent_runtime::server::Bridge::pair().unwrap();
            theirs = Some(end);
            bridge
        });
        assert_eq!(
            reaches(&served.address, if right { &served.token } else { "guess" }),
            right
        );
        assert_eq!(served.finish().len(), usize::from(right));
    }
}
