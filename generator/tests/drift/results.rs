//! Results must not widen, nor lose a field.

use serde_json::{Value, json};

use crate::support::{check, returning};

fn object(fields: Value) -> Value {
    json!({"type": "object", "properties": fields})
}

fn closed(fields: Value) -> Value {
    json!({"type": "object", "properties": fields, "additionalProperties": false})
}

#[test]
fn fields_come_and_go() {
    let s = json!({"type": "string"});
    let (one, two) = (json!({"a": s}), json!({"a": s, "b": s}));
    let required = json!({"type": "object", "properties": one, "required": ["a"]});
    check(
        returning,
        json!([
            [object(one.clone()), object(two.clone()), "harmless result.b: is new"],
            [closed(one.clone()), closed(two.clone()),
                "breaking result.b: is new, where the old schema and its Rust bindings refuse it"],
            [object(two.clone()), object(one.clone()), "breaking result.b: was removed"],
            [closed(two), closed(one.clone()), "breaking result.b: was removed"],
            [object(one.clone()), {"type": "object"}, "breaking result.a: was removed"],
            [object(json!({"userId": s})), object(json!({"user_id": s})), "breaking result.userId: is gone, and seems to be renamed to `user_id`"],
            [required, object(one.clone()), "breaking result.a: is now optional"],
            [object(one.clone()), required, "harmless result.a: is now required"],
            [closed(one.clone()), object(one), "breaking result.*: keys that aren't listed are now allowed"],
        ]),
    );
}

#[test]
fn values_may_only_become_fewer() {
    check(
        |schema| returning(&object(json!({"a": schema}))),
        json!([
            [{"enum": [1, 2]}, {"enum": [1, 2, 3]}, "breaking result.a: can now be 3"],
            [{"enum": [1, 2]}, {"enum": [1]}, "harmless result.a: can no longer be 2"],
            [{"type": "string"}, {"type": "string", "nullable": true}, "breaking result.a: was string, and is now string or null"],
            [{"type": "number"}, {"type": "integer"}, "harmless result.a: was number, and is now integer"],
            [{"minItems": 1}, {}, "breaking result.a: no longer has `minItems` 1"],
            [{"default": 1}, {"default": 2}, "harmless result.a: its default was 1, and is now 2"],
        ]),
    );
}

#[test]
fn a_result_is_judged_as_its_caller_gets_it() {
    let s = json!({"type": "string"});
    let holding = |inner: &Value| object(json!({"result": inner}));
    let boxed = |inner: &Value| {
        let mut schema = holding(inner);
        schema["x-fastmcp-wrap-result"] = true.into();
        schema
    };
    let as_list = |result: &Value| {
        let kind = result.as_str().unwrap_or("text");
        let kept = json!({"source": "mcp:s", "sourceName": "t", "result": kind});
        let mut tool = json!({"name": "t", "inputSchema": {}, "_meta": {"protoagent": kept}});
        if result.is_object() {
            tool["outputSchema"] = result.clone();
        }
        json!({"version": 1, "tools": [tool]})
    };
    check(
        as_list,
        json!([
            [
                "text",
                holding(&s),
                "breaking result: was text, and is now a structured value"
            ],
            [
                holding(&s),
                "text",
                "breaking result: was a structured value, and is now text"
            ],
            [
                holding(&s),
                "json",
                "breaking result: was a structured value, and is now any JSON"
            ],
            [
                "json",
                holding(&s),
                "harmless result: was any JSON, and is now a structured value"
            ],
            [
                "text",
                "json",
                "breaking result: was text, and is now any JSON"
            ],
            [
                "text",
                boxed(&s),
                "harmless result: was text, and is now a value that is taken out of its `result` box"
            ],
            [
                holding(&s),
                boxed(&s),
                "breaking result: was a structured value, and is now a value that is taken out of its `result` box"
            ],
            [
                boxed(&holding(&s)),
                holding(&s),
                "harmless result: was a value that is taken out of its `result` box, and is now a structured value"
            ],
            [
                boxed(&s),
                boxed(&json!({"type": "integer"})),
                "breaking result: was string, and is now integer"
            ],
        ]),
    );
}
