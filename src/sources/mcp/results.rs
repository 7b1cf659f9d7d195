//! What an MCP result means to a caller. The tool's definition decides, never the data.

use protoagent_generator::internal::ResultKind;
use serde_json::Value;

use crate::Output;

pub(super) fn interpret(
    mut result: Value,
    kind: ResultKind,
    schema: Option<&Value>,
) -> Result<Output, String> {
    // Null is a value only where the schema could mean it. Elsewhere it is how some languages write "none".
    let takes_null =
        result["isError"] != true && schema.is_some_and(|schema| schema["type"] != "object");
    let structured = result
        .get_mut("structuredContent")
        .map(Value::take)
        .filter(|data| takes_null || !data.is_null());
    let blocks = match result.get_mut("content").map(Value::take) {
        Some(Value::Array(blocks)) => blocks,
        _ => Vec::new(),
    };
    let texts: Vec<&str> = blocks
        .iter()
        .filter(|block| block["type"] == "text")
        .filter_map(|block| block["text"].as_str())
        .collect();
    let (text, is_all_text) = (texts.join("\n"), texts.len() == blocks.len());
    if result["isError"] == true {
        return Err(failure(text, &blocks, structured));
    }

    let value = match (kind, structured) {
        (ResultKind::Text | ResultKind::Json, Some(data)) if blocks.is_empty() => {
            data.to_string().into()
        }
        (ResultKind::Text | ResultKind::Json, _) => text.into(),
        (ResultKind::Structured, Some(data)) => data,
        (ResultKind::Structured, None) => from_text(text, schema)?,
        (ResultKind::Boxed, Some(data)) => unbox(data),
        (ResultKind::Boxed, None) => {
            // The text may spell the box, or only what is in it.
            let data = from_text(
                text,
                schema.and_then(|schema| schema.pointer("/properties/result")),
            )?;
            if data.as_object().is_some_and(|fields| fields.len() == 1) {
                unbox(data)
            } else {
                data
            }
        }
    };
    let says_it_all = match &blocks[..] {
        [only] if value.is_string() => {
            only["text"] == value && only.as_object().is_some_and(|fields| fields.len() == 2)
        }
        _ => is_all_text && (blocks.is_empty() || !value.is_string()),
    };
    let mut output = Output::from(value);
    if !says_it_all {
        output.blocks = blocks;
    }
    Ok(output)
}

/// All that a failed call said, short of binary data.
fn failure(text: String, blocks: &[Value], structured: Option<Value>) -> String {
    let data = structured
        .filter(|data| text.parse::<Value>().ok().as_ref() != Some(data))
        .map(|data| data.to_string());
    let attached = blocks
        .iter()
        .filter_map(|block| block["resource"]["text"].as_str().or(block["uri"].as_str()));
    let said: Vec<&str> = [&*text]
        .into_iter()
        .chain(attached)
        .chain(data.as_deref())
        .filter(|part| !part.is_empty())
        .collect();
    if said.is_empty() {
        "it failed, with no message".to_owned()
    } else {
        said.join("\n")
    }
}

fn unbox(mut data: Value) -> Value {
    data.get_mut("result").map(Value::take).unwrap_or(data)
}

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
