//! What an operation returns.

use protoagent_generator::internal::ReplyKind::{self, Binary, Json, Text};
use serde_json::{Value, json};

use super::*;

const BYTES: &str = "{base64: str<base64>}";

#[track_caller]
fn check(operation: Value, more: Value, returns: &str, kind: ReplyKind, accept: &[&str]) {
    let api = Usable::new(&posting(operation, more));
    assert_eq!(api.signature(), format!("api_x() -> {returns}"));
    assert_eq!(api.operation().reply, kind);
    assert_eq!(api.operation().accept, accept);
}

#[test]
fn a_result_is_any_of_the_2xx_bodies() {
    let responds = |responses: Value, returns, kind, accept: &[&str]| {
        check(
            json!({"responses": responses}),
            json!({}),
            returns,
            kind,
            accept,
        );
    };
    let [count, flag] = ["integer", "boolean"].map(|it| json_content(json!({"type": it})));
    let json = &["application/json"];
    responds(
        json!({"200": count, "201": count, "404": flag}),
        "int",
        Json,
        json,
    );
    responds(
        json!({"200": count, "2XX": flag, "204": {}}),
        "int|bool|None",
        Json,
        json,
    );
    responds(json!({"204": {}, "default": flag}), "None", Json, &[]);
    responds(json!({"default": flag}), "bool", Json, json);
    responds(json!({"200": {}, "204": {}}), "Any", Json, &[]);
    responds(json!({"302": {}}), "Any", Json, &[]);
    responds(
        json!({"200": {"content": {"application/json": {}}}}),
        "Any",
        Json,
        json,
    );
    responds(
        json!({"200": {"content": {"text/csv": {}}}}),
        "Text",
        Text,
        &["text/csv"],
    );
    responds(
        json!({"200": {"content": {"image/*": {}}}}),
        BYTES,
        Binary,
        &["image/*"],
    );
}

#[test]
fn swaggers_result_follows_produces() {
    let responds = |produces: &[&str], response: Value, returns, kind, accept| {
        let operation = json!({"produces": produces, "responses": {"200": response}});
        check(
            operation,
            json!({"swagger": "2.0"}),
            returns,
            kind,
            &[accept],
        );
    };
    let of = |kind| json!({"schema": {"type": kind}});
    let json = "application/json";
    responds(&["text/html", json], of("integer"), "int", Json, json);
    responds(&[], of("integer"), "int", Json, json);
    responds(&["text/plain"], of("string"), "Text", Text, "text/plain");
    responds(&[json], of("file"), BYTES, Binary, json);
    responds(
        &["application/zip"],
        json!({}),
        BYTES,
        Binary,
        "application/zip",
    );
}

#[test]
fn head_returns_nothing() {
    let responses = json!({"200": json_content(json!({"type": "integer"}))});
    let api = Usable::new(&document(
        json!({"paths": {"/x": {"head": {"responses": responses}}}}),
    ));
    assert_eq!(api.signature(), "api_head_x() -> None");
    assert!(api.tool().definition().read_only);
}

#[test]
fn a_response_that_is_elsewhere_costs_only_the_results_type() {
    let responses = json!({"200": {"$ref": "common.yaml#/ok"}, "201": json_content(json!({"type": "integer"}))});
    let api = Usable::new(&posting(json!({"responses": responses}), json!({})));
    assert_eq!(api.signature(), "api_x() -> Any");
    assert!(
        api.warnings()
            .contains("at /paths/~1x/post/responses/200/$ref")
    );
}
