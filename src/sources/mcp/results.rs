//! What an MCP result means to a caller. The tool's definition decides, never the data.

use protoagent_generator::internal::ResultKind;
use serde_json::Value;

use crate::Output;

/// The value that a tool of this `kind` returned, or the message that it failed with.
pub(super) fn interpret(
    mut result: Value,
    kind: ResultKind,
    schema: Option<&Value>,
) -> Result<Output, String> {
    let mut structured = result.get_mut("structuredContent").map(Value::take);
    let blocks = match result.get_mut("content").map(Value::take) {
        Some(Value::Array(blocks)) => blocks,
        _ => Vec::new(),
    };
    let texts: Vec<&str> = blocks.iter().filter_map(text_of).collect();
    let text = texts.join("\n");
    if result["isError"] == true {
        return Err(failure_message(&text, &blocks, structured));
    }

    // Null is a value only where the schema could mean it. Elsewhere it stands for "none".
    let schema_allows_null = schema.is_some_and(|schema| schema["type"] != "object");
    if structured == Some(Value::Null) && !schema_allows_null {
        structured = None;
    }
    let value = match (kind, structured) {
        (ResultKind::Text | ResultKind::Json, Some(data)) if blocks.is_empty() => {
            data.to_string().into()
        }
        (ResultKind::Text | ResultKind::Json, _) => text.into(),
        (ResultKind::Structured, Some(data)) => data,
        (ResultKind::Structured, None) => from_text(text, schema)?,
        (ResultKind::Boxed, Some(data)) => unbox(data),
        (ResultKind::Boxed, None) => from_boxed_text(text, schema)?,
    };
    let mut output = Output::from(value);
    if !blocks_only_repeat(&output.result, &blocks) {
        output.blocks = blocks;
    }
    Ok(output)
}

fn text_of(block: &Value) -> Option<&str> {
    if block["type"] == "text" {
        block["text"].as_str()
    } else {
        None
    }
}

/// Whether the blocks add nothing to `value`, so that they needn't be sent with it.
fn blocks_only_repeat(value: &Value, blocks: &[Value]) -> bool {
    if !value.is_string() {
        // Text beside structured data is that data, written out.
        return blocks.iter().all(|block| text_of(block).is_some());
    }
    // A client makes one plain block from a string, so anything else must be sent.
    match blocks {
        [] => true,
        [only] => {
            let has_only_type_and_text = only.as_object().is_some_and(|fields| fields.len() == 2);
            has_only_type_and_text && only["text"] == *value
        }
        _ => false,
    }
}

/// All that a failed call said, short of binary data.
fn failure_message(text: &str, blocks: &[Value], structured: Option<Value>) -> String {
    let mut parts = vec![text.to_owned()];
    for block in blocks {
        if let Some(attached) = block["resource"]["text"].as_str().or(block["uri"].as_str()) {
            parts.push(attached.to_owned());
        }
    }
    if let Some(data) = structured {
        let is_in_text = text.parse::<Value>().is_ok_and(|parsed| parsed == data);
        if !data.is_null() && !is_in_text {
            parts.push(data.to_string());
        }
    }
    parts.retain(|part| !part.is_empty());
    if parts.is_empty() {
        "it failed, with no message".to_owned()
    } else {
        parts.join("\n")
    }
}

/// What is in the box `{"result": ...}`. Data that is not in one stays as it is.
fn unbox(mut data: Value) -> Value {
    data.get_mut("result").map(Value::take).unwrap_or(data)
}

/// The value of a tool that has a schema, yet sent only text.
fn from_text(text: String, schema: Option<&Value>) -> Result<Value, String> {
    if schema.is_some_and(|schema| schema["type"] == "string") {
        return Ok(text.into());
    }
    text.parse().map_err(|_| {
        format!(
            "it promised structured content but sent none, and its text is not JSON: {text:.300}"
        )
    })
}

/// As [`from_text`], where the text may spell the box, or only what is in it.
fn from_boxed_text(text: String, schema: Option<&Value>) -> Result<Value, String> {
    let inner_schema = schema.and_then(|schema| schema.pointer("/properties/result"));
    let data = from_text(text, inner_schema)?;
    if data.as_object().is_some_and(|fields| fields.len() == 1) {
        Ok(unbox(data))
    } else {
        Ok(data)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn text(text: &str) -> Value {
        json!({"type": "text", "text": text})
    }

    fn value_of(result: Value, kind: ResultKind, schema: Value) -> Result<Value, String> {
        Ok(interpret(result, kind, Some(&schema))?.result)
    }

    #[test]
    fn text_stays_text_even_beside_structured_content() {
        let result = json!({"content": [text("[1]")], "structuredContent": [1]});
        let output = interpret(result, ResultKind::Text, None).unwrap();
        assert_eq!(output, Output::from(json!("[1]")));
    }

    #[test]
    fn blocks_are_kept_where_they_say_more_than_the_text() {
        let annotated = json!({"type": "text", "text": "a", "annotations": {}});
        let image = json!({"type": "image", "data": ""});
        for blocks in [vec![text("a"), text("b")], vec![annotated], vec![image]] {
            let output = interpret(json!({"content": blocks}), ResultKind::Text, None);
            assert_eq!(output.unwrap().blocks, blocks);
        }
    }

    #[test]
    fn text_beside_a_structured_value_is_not_sent_again() {
        let result = json!({"content": [text("{}"), text("")], "structuredContent": {}});
        let output = interpret(result, ResultKind::Structured, Some(&json!({})));
        assert_eq!(output.unwrap(), Output::from(json!({})));
    }

    #[test]
    fn null_is_a_value_only_where_the_schema_allows_it() {
        let result = json!({"content": [text("{}")], "structuredContent": null});
        let read = |schema| value_of(result.clone(), ResultKind::Structured, schema);
        assert_eq!(read(json!({"type": ["object", "null"]})), Ok(json!(null)));
        assert_eq!(read(json!({"type": "object"})), Ok(json!({})));
    }

    #[test]
    fn a_box_is_opened_in_data_and_in_text() {
        for result in [
            json!({"structuredContent": {"result": 5}}),
            json!({"content": [text(r#"{"result": 5}"#)]}),
            json!({"content": [text("5")]}),
        ] {
            assert_eq!(value_of(result, ResultKind::Boxed, json!({})), Ok(json!(5)));
        }
    }

    #[test]
    fn a_boxed_string_is_not_parsed() {
        let schema = json!({"properties": {"result": {"type": "string"}}});
        let value = value_of(json!({"content": [text("5")]}), ResultKind::Boxed, schema);
        assert_eq!(value, Ok(json!("5")));
    }

    #[test]
    fn a_missing_structured_value_is_an_error() {
        let result = json!({"content": [text("done")]});
        let error = value_of(result, ResultKind::Structured, json!({})).unwrap_err();
        assert!(error.contains("promised structured content"), "{error}");
    }

    #[test]
    fn a_failure_says_each_thing_once() {
        let link = json!({"type": "resource_link", "uri": "file:///log"});
        for (content, data, message) in [
            (
                json!([text("no"), link]),
                json!([1]),
                "no\nfile:///log\n[1]",
            ),
            (json!([text("[ 1 ]")]), json!([1]), "[ 1 ]"),
            (json!([]), json!(null), "it failed, with no message"),
        ] {
            let result = json!({"isError": true, "content": content, "structuredContent": data});
            let error = value_of(result, ResultKind::Structured, json!({})).unwrap_err();
            assert_eq!(error, message);
        }
    }
}
