//! What a caller is told about arguments that don't fit.

use protoagent_tools::{Host, RunOptions, Tool};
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
