//! What a caller is told about arguments that don't fit.

use std::net::Ipv4Addr;

use protoagent_tools::{ErrorKind, Host, RunOptions, Tool, ToolError};
use serde_json::{Value, json};

use super::snapshot;
use crate::support::settings;

#[tokio::test]
async fn a_refusal_names_the_tool_the_path_what_was_expected_and_the_signature() {
    let way = |kind: &str, field: &str| json!({"type": "object", "properties": {"kind": {"const": kind}, field: {"type": "string"}}, "required": ["kind", field]});
    let parameters = json!({
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "speed": {"anyOf": [{"enum": ["express", "standard"]}, {"type": "null"}]},
            "copies": {"type": "integer", "minimum": 1},
            "by": {"oneOf": [way("parcel", "street"), way("parcels", "depot")]},
            "items": {"type": "array", "items": {"$ref": "#/$defs/Item"}},
        },
        "$defs": {"Item": {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"], "additionalProperties": false}},
    });
    let host = Host::new(settings(&["ship"])).unwrap();
    host.register(Tool::new("ship", "Ships.", parameters, async |_| {
        Ok(Value::Null)
    }))
    .unwrap();
    let mut report = String::new();
    for arguments in [
        json!({"sped": "express"}),
        json!({"speed": "Express"}),
        json!({"speed": "overnight"}),
        json!({"copies": "2"}),
        json!({"copies": 0, "colour": 1}),
        json!({"by": {"kind": "parcl", "street": "a"}}),
        json!({"by": {"kind": "parcel", "street": 1}}),
        json!({"by": {"kind": "parcel"}}),
        json!({"by": {}}),
        json!({"items": [{"title": "a"}, {"titel": "b"}]}),
        json!({"items": "[{\"title\": \"a\"}]"}),
        json!([]),
    ] {
        let error = host
            .call("ship", arguments.clone(), &RunOptions::default())
            .await
            .unwrap_err()
            .to_string();
        let (problems, signature) = error.split_once("\nSignature: ").unwrap();
        assert!(
            signature.starts_with("ship(") && signature.contains("list[{title: str}]"),
            "{signature}"
        );
        report += &format!("{arguments}\n{problems}\n\n");
    }
    snapshot("arguments", &report);
}

/// Its schema takes any strings, and its parsing doesn't.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Route {
    hops: u8,
    #[schemars(with = "String")]
    from: Ipv4Addr,
    #[schemars(with = "Option<String>")]
    to: Ipv4Addr,
}

fn host_with_own_checks() -> Host {
    let host = Host::new(settings(&["addRoute", "payOut"])).unwrap();
    let add = async |Route { hops, from, to }| Ok::<_, String>(format!("{hops} {from} {to}"));
    host.register(Tool::from_fn("addRoute", add)).unwrap();
    let pay = Tool::new("payOut", "Pays.", json!({}), async |_| {
        Err::<Value, _>(ToolError::new(ErrorKind::Arguments, "no such account"))
    });
    host.register(pay).unwrap();
    host
}

#[tokio::test]
async fn a_call_that_a_handlers_parsing_rejects_names_the_argument_and_did_not_run() {
    let host = host_with_own_checks();
    for (script, message) in [
        ("add_route(1.0, 'x', to='192.0.2.1')", "`from_`: invalid"),
        ("add_route(1, '192.0.2.1', to='x')", "`to`: invalid"),
        ("add_route(1, '192.0.2.1')", "missing field `to`"),
    ] {
        let outcome = host.run(script).await.unwrap();
        let text = outcome.for_model();
        let message = format!("ToolArgumentError: add_route: {message}");
        assert!(text.contains(&message), "{text}");
        assert!(text.ends_with("No tool call ran."), "{text}");
        assert_eq!(outcome.calls[0].kind, Some(ErrorKind::Arguments));
    }

    let options = RunOptions::default();
    let direct = host.call("addRoute", json!({"hops": 1, "from": "x"}), &options);
    let error = direct.await.unwrap_err().to_string();
    assert!(error.starts_with("addRoute: `from`: invalid"), "{error}");
}

#[tokio::test]
async fn a_tools_own_argument_error_is_listed_as_a_call_that_ran() {
    let outcome = host_with_own_checks().run("pay_out()").await.unwrap();
    let text = outcome.for_model();
    assert!(
        text.contains("ToolArgumentError: no such account"),
        "{text}"
    );
    assert!(text.ends_with("again: 1 x pay_out (failed)."), "{text}");
}
