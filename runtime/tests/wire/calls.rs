use protoagent_runtime::{Client, Error, ErrorKind, Text, support};
use serde_json::json;

use crate::Served;

#[test]
fn threads_overlap_and_get_their_own_replies() {
    let served = Served::tcp();
    let client = served.client();
    std::thread::scope(|scope| {
        for n in 0..8 {
            let client = &client;
            scope.spawn(move || {
                assert_eq!(
                    client.call("meet", &json!({"n": n})).unwrap().result,
                    json!({"n": n})
                )
            });
        }
    });
}

#[test]
fn values_cross_unchanged() {
    let served = Served::tcp();
    let value = json!({"text": "é\u{2028}\0\n".repeat(100_000), "numbers": [u64::MAX, i64::MIN, 0.1, 1e300]});
    assert_eq!(served.client().call("echo", &value).unwrap().result, value);
}

#[test]
fn a_failure_keeps_its_kind() {
    let served = Served::tcp();
    let error = served.client().call("other", &json!({})).unwrap_err();
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::Blocked, "no such tool")
    );
}

#[test]
fn an_oversized_result_fails_its_own_call() {
    let served = Served::tcp();
    let client = served.client();
    assert!(
        client
            .call("huge", &json!({}))
            .unwrap_err()
            .message()
            .contains("32 MiB")
    );
    assert!(client.call("echo", &json!({})).is_ok());
}

#[test]
fn the_end_of_the_run_fails_a_waiting_call() {
    let served = Served::tcp();
    let client = served.client();
    let waiting = std::thread::spawn(move || client.call("hang", &json!({})));
    while served.reached.lock().unwrap().is_empty() {
        std::thread::yield_now();
    }
    served.finish();
    assert!(
        waiting
            .join()
            .unwrap()
            .unwrap_err()
            .message()
            .contains("closed")
    );
}

/// Files that the first release generated are checked in, and call these.
#[test]
fn the_helpers_of_released_bindings_keep_a_texts_blocks() {
    async fn draw((): &(), (): ()) -> Result<Text, Error> {
        Ok(Text::from("drawn").with_blocks(vec![json!({"type": "image"})]))
    }
    let client = Client::in_process(|_, arguments| support::serve_text(&(), draw, arguments));
    let text: Text = support::call_text(&client, "draw", &()).unwrap();
    assert_eq!(
        (&*text, &text.blocks()[0]["type"]),
        ("drawn", &json!("image"))
    );
    assert_eq!(support::call(&client, "draw", &()), Ok("drawn".to_owned()));
}

#[test]
fn a_client_can_cross_catch_unwind() {
    let served = Served::tcp();
    let client = served.client();
    let caught = std::panic::catch_unwind(|| client.call("echo", &json!({})));
    assert_eq!(caught.unwrap().unwrap().result, json!({}));
}
