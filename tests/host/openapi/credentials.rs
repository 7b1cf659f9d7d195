//! Credentials go to the configured origin, and nowhere else.

use serde_json::json;

use super::{Api, TOKEN, assert_has, fixture, json_reply, listen, redirect};

fn document_with_server(url: &str) -> String {
    let document = std::fs::read_to_string(fixture("recorder.yaml")).unwrap();
    format!("{document}servers: [{{url: '{url}'}}]\n")
}

#[test]
fn a_redirect_to_another_origin_is_not_followed() {
    let api = Api::recorder(json!({}));
    let other = listen(&api.project, "recorder.py");
    let target = format!("http://127.0.0.1:{}/v1/things/a", other.port);
    api.reply(json!({"/v1/things/a": redirect(302, &target)}));
    let script = "print(failure(r_get, 'a').response.headers['Location'])";
    assert_eq!(api.printed(script), target);
    assert_eq!(api.lines(), ["GET /v1/things/a"]);
}

#[test]
fn an_operation_on_another_server_is_refused_unless_base_url_replaces_that() {
    let api = Api::recorder(json!({}));
    api.printed("r_elsewhere()");
    let document = document_with_server(&format!("{}/own", api.origin()));
    api.project.write("recorder.yaml", document);
    api.configure("document = 'recorder.yaml'");
    let printed = api.printed("r_get('a')\nprint(failure(r_elsewhere))");
    assert_has(&printed, &["it is on another server", "`base_url`"]);
    assert_eq!(api.lines(), ["GET /v1/uploads", "GET /own/things/a"]);
}

#[test]
fn a_fetched_document_gets_no_credentials_on_another_origin_and_cannot_send_them_to_one() {
    let api = Api::recorder(json!({}));
    let other = listen(&api.project, "recorder.py");
    let document = format!("document = 'http://127.0.0.1:{}/doc'", other.port);
    api.reply(json!({"/doc": {"body": document_with_server(&api.origin())}}));

    api.configure(&format!("{document}\nbase_url = '{}'", api.origin()));
    api.printed("r_get('a')");
    let authorised = |request: serde_json::Value| request["headers"]["authorization"].is_string();
    let requests = api.requests().into_iter();
    assert_eq!(requests.map(authorised).collect::<Vec<_>>(), [false, true]);

    api.configure(&document);
    let phrases = ["a server of another origin", "set `base_url`"];
    api.cli(&["call", "r_get", "name=a"]).expect(2, &phrases);
    assert_eq!(api.lines().last().unwrap(), "GET /doc");
}

#[test]
fn a_token_that_comes_back_is_masked_wherever_it_stands() {
    let padded = format!("{}{TOKEN}", "x".repeat(1990));
    let api = Api::recorder(json!({
        "/v1/things/body": json_reply(&json!({"seen": TOKEN}).to_string()),
        "/v1/things/head": {"headers": {"X-Seen": TOKEN, "Set-Cookie": "session=s1"}},
        "/v1/things/error": {"status": 400, "headers": {"X-Seen": TOKEN}, "body": padded},
        "/v1/files/a": {"body": format!("ÿ{TOKEN}ÿ")},
    }));
    let script = "\
import base64, os
error = failure(r_get, 'error')
print(r_get('body'), with_response(r_get, 'head'), error, error.response, os.environ)
print(base64.b64decode(r_download('a')['base64']))";
    let flags = [
        "--allow=openapi:r",
        "--audit=audit.jsonl",
        "--output-truncate=99999",
    ];
    let printed = api.printed_with(script, &flags);
    assert_eq!(printed.matches("[masked]").count(), 6, "{printed}");
    for text in [printed, api.project.read("audit.jsonl")] {
        assert!(
            !text.contains("dummy-tok") && !text.contains("session=s1"),
            "{text}"
        );
    }
}

#[test]
fn what_the_document_calls_a_credential_is_masked_whatever_its_name_and_in_gzip_too() {
    let echo = json!([
        "first/value",
        "first%2Fvalue",
        "second-value",
        "plain-value"
    ]);
    let api = Api::recorder(json!({"/things/a": {"gzip": true, "body": echo.to_string()}}));
    api.configure(&format!(
        "document = 'recorder.yaml'\nbase_url = '{}?appid=first%2Fvalue'\n\
         headers.x-client = 'second-value'\nheaders.X-Region = 'plain-value'",
        api.origin()
    ));
    assert_eq!(
        api.printed("print(*r_get('a'))"),
        "[masked] [masked] [masked] plain-value"
    );
}
