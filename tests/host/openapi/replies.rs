//! What comes back, whatever the document promised.

use protoagent_runtime::{Caller, ToolArguments};
use protoagent_tools::{Host, RunOptions, Settings};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Api, assert_has, json_reply, redirect};

fn typed(media_type: &str, body: &str) -> Value {
    json!({"headers": {"Content-Type": media_type}, "body": body})
}

#[test]
fn a_reply_that_differs_from_its_schema_is_delivered() {
    let api = Api::recorder(json!({
        "/v1/things/other": json_reply(r#"{"id": "seven", "new": [1]}"#),
        "/v1/things/scalar": typed("application/vnd.x+json", "7"),
        "/v1/things/mislabelled": typed("text/plain", "[1]"),
        "/v1/things/marked": json_reply("\u{ef}\u{bb}\u{bf}{\"id\": 1}"),
        "/v1/things/page": typed("text/html; charset=ISO-8859-1", "<p>é"),
        "/v1/things/nan": json_reply("[NaN]"),
        "/v1/things/bytes": json_reply("ÿ\0"),
        "/v1/things/file": typed("application/octet-stream", "abc"),
        "/v1/things/empty": json_reply(""),
        "/v1/search": json_reply("[2]"),
    }));
    let script = "\
for name in 'other scalar mislabelled marked page bytes file empty'.split():
    print(repr(r_get(name)))
print(r_get('nan').json(), with_response(r_search, key='k', X_Tenant='t').body)";
    assert_eq!(
        api.printed(script),
        "{'id': 'seven', 'new': [1]}\n7\n[1]\n{'id': 1}\n'<p>é'\n{'base64': '/wA='}\n{'base64': 'YWJj'}\nNone\n[nan] [2]"
    );
}

#[test]
fn text_stays_text_and_bytes_can_be_passed_on() {
    let api = Api::recorder(json!({
        "/v1/files/a": typed("image/png", "\u{89}P\0ÿ"),
        "/v1/files/a.sig": typed("text/plain", "[1]"),
    }));
    let script = "\
import base64
print(repr(r_signature('a')), base64.b64decode(r_download('a')['base64']))
r_upload('b', r_download('a'))";
    assert_eq!(api.printed(script), r"'[1]' b'\x89P\x00\xff'");
    assert_eq!(api.requests()[3]["body"], "\u{89}P\0ÿ");
}

#[test]
fn a_reply_that_is_lost_or_cut_is_an_error_and_its_request_is_not_repeated() {
    let api = Api::recorder(json!({
        "/v1/things/silent": {"hang_up": true},
        "/v1/things/cut": {"headers": {"Content-Length": 100}, "body": "[1]"},
        "/v1/things/huge": {"body": "x", "times": (32 << 20) + 1},
        "/v1/things/bomb": {"gzip": true, "body": "x", "times": (32 << 20) + 1},
        "/v1/things/packed": {"headers": {"Content-Encoding": "br"}, "body": "x"},
        "/v1/things/busy": {"status": 503, "headers": {"Retry-After": "7"}, "body": "é".repeat(5000)},
    }));
    let script = "for name in 'silent cut huge bomb packed busy'.split(): print(str(failure(r_post, name))[:99])";
    assert_has(
        &api.printed(script),
        &[
            "r_post: no reply came, though the request may have arrived",
            "r_post: HTTP 200 OK, but its body broke off",
            "r_post: HTTP 200 OK, but its body is over the limit of 32 MiB",
            "r_post: HTTP 200 OK, but its body has the encoding br",
            "r_post: HTTP 503 Service Unavailable (Retry-After: 7): ",
        ],
    );
    assert_eq!(api.requests().len(), 6);
}

#[test]
fn a_redirect_is_followed_unless_that_could_hide_a_write_or_reach_another_operation() {
    let api = Api::recorder(json!({
        "/v1/things/moved": redirect(301, "/v1/things/here"),
        "/v1/things/other": redirect(303, "here"),
        "/v1/things/again": redirect(307, "here"),
        "/v1/things/unlisted": redirect(302, "/store/1"),
        "/v1/things/loop": redirect(307, "loop"),
        "/v1/things/file": redirect(307, "../files/secret"),
        "/v1/things/here": json_reply("1"),
        "/store/1": json_reply("2"),
    }));
    let script = "\
print(r_get('moved'), r_get('other'), r_post('again', body={}), r_get('unlisted'))
print(*[failure(r_get, name).response.status for name in ('loop', 'file')])
print(failure(r_post, 'moved').response.status, failure(r_post, 'other'))";
    assert_eq!(
        api.printed(script),
        "1 1 1 2\n307 307\n301 r_post: HTTP 303 See Other (a redirect to here, which is not \
         followed). The server may have done what was asked"
    );
    let mut arrived = api.requests();
    arrived.retain(|request| request["line"].as_str().unwrap().ends_with("here"));
    let bodies = arrived.iter().map(|request| &request["body"]);
    assert_eq!(bodies.collect::<Vec<_>>(), ["", "", "{}"]);
}

fn host_of(api: &Api) -> Host {
    let mut settings = Settings::load(api.project.path("config.toml")).unwrap();
    settings.allow = vec!["openapi:r".into()];
    Host::new(settings).unwrap()
}

#[tokio::test]
async fn a_reply_that_does_not_fit_a_rust_type_comes_with_the_error() {
    #[derive(Serialize, Deserialize)]
    struct Post {
        name: String,
    }
    impl ToolArguments for Post {
        const TOOL: &str = "r_post";
        type Output = Vec<u8>;
    }
    let api = Api::recorder(json!({"/v1/things/a": {"status": 201, "body": "{\"id\": 1}"}}));
    let client = host_of(&api).client(&RunOptions::default());

    let error = client
        .call_tool(&Post { name: "a".into() })
        .await
        .unwrap_err();

    assert_has(error.message(), &["r_post ran", "doesn't fit"]);
    let http = error.http().unwrap();
    assert_eq!((http.status, &http.body), (201, &json!({"id": 1})));
    assert_eq!(api.requests().len(), 1);
}

#[tokio::test]
async fn a_direct_call_has_the_status_and_the_headers_too() {
    let api = Api::recorder(json!({
        "/v1/things/a": {"status": 201, "headers": {"ETag": "e1"}, "body": "{\"id\": 1}"},
        "/v1/things/b": {"status": 409, "body": "{\"why\": \"taken\"}"},
    }));
    let host = host_of(&api);
    let options = RunOptions::default();

    let output = host
        .call("r_post", json!({"name": "a"}), &options)
        .await
        .unwrap();
    assert_eq!(output.result, json!({"id": 1}));
    let http = output.http.unwrap();
    assert_eq!((http.status, http.headers["etag"].as_str()), (201, "e1"));

    let error = host
        .call("r_post", json!({"name": "b"}), &options)
        .await
        .unwrap_err();
    let http = error.http().unwrap();
    assert_eq!((http.status, &http.body), (409, &json!({"why": "taken"})));
}
