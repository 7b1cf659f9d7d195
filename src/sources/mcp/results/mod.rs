//! What an MCP result means to a caller. The tool's definition decides the value's type, and every
//! other part of the answer travels beside it.

mod blocks;
mod parts;
mod spelling;
mod typed;
mod unseen;

use protoagent_generator::internal::{ResultKind, Tool};
use serde_json::{Value, json};

use self::blocks::{is_binary, joined_text, plain_text, resource_text, words};
use self::parts::Parts;
use self::spelling::{spells, spells_box_of};
use self::typed::Promise;
use self::unseen::unseen_parts;
use crate::notices::Notice;
use crate::resources::{
    Held, NoRoom, Reservation, block, is_large, memory_of, memory_when_parsed, parse_compact,
};
use crate::{Call, Output};

/// What a call gave, with what to tell the model of it, or else the message that it failed with.
pub(super) async fn read(
    answer: Value,
    tool: &Tool,
    call: &Call,
) -> Result<(Output, Vec<Notice>), String> {
    let bytes = memory_of(&answer);
    let held = call.resources.hold(answer, bytes);
    let answer = held.map_err(NoRoom::words_for_lost_result)?;
    let (kind, schema) = (tool.result_kind(), tool.result_schema());
    // Its text may be parsed, to many times its size.
    if !is_large(bytes * 16) {
        return read_now(answer, kind, schema, &call.name_for_caller);
    }
    let (schema, name) = (schema.cloned(), call.name_for_caller.clone());
    let reading = move || read_now(answer, kind, schema.as_ref(), &name);
    let read = call.resources.work(true, reading).await;
    read.map_err(|error| error.to_string())?
}

fn read_now(
    answer: Held<Value>,
    kind: ResultKind,
    schema: Option<&Value>,
    name: &str,
) -> Result<(Output, Vec<Notice>), String> {
    let (answer, mut memory) = answer.into_parts();
    let output = interpret(answer, kind, schema, &mut memory)?;
    let notices = unseen_parts(name, &output);
    Ok((output, notices))
}

/// The value that a tool of this `kind` returned. Text that is parsed for it counts in `memory`.
fn interpret(
    answer: Value,
    kind: ResultKind,
    schema: Option<&Value>,
    memory: &mut Reservation,
) -> Result<Output, String> {
    let parts = Parts::of(answer);
    if parts.is_error {
        return Err(failure_message(parts));
    }
    // The blocks' text is joined in a copy.
    let texts = parts.blocks.iter().filter_map(plain_text);
    let counted = memory.try_add(block(texts.map(str::len).sum()));
    counted.map_err(NoRoom::words_for_lost_result)?;
    let promise = Promise::new(kind, schema);
    let has_data = parts
        .structured
        .as_ref()
        .is_some_and(|data| !data.is_null());
    let parses_text = match &promise {
        Some(promise) => !promise.is_of_text(),
        None => parts.blocks.len() > 1 || parts.stray.is_some(),
    };
    if parses_text && !has_data {
        let counted = memory.try_add(memory_of_parsed_text(&parts.blocks));
        counted.map_err(NoRoom::words_for_lost_result)?;
    }
    match promise {
        Some(promise) => typed_output(parts, &promise),
        None => Ok(text_output(parts)),
    }
}

fn memory_of_parsed_text(blocks: &[Value]) -> usize {
    let texts = blocks.iter().filter_map(words);
    let data = texts.filter(|text| text.trim_start().starts_with(['[', '{']));
    data.map(|text| memory_when_parsed(text.as_bytes())).sum()
}

fn text_output(mut parts: Parts) -> Output {
    let mut text = joined_text(&parts.blocks);
    let has_no_content = parts.has_no_content();
    let structured = parts.structured.filter(|data| !data.is_null());
    let data = match structured {
        data if has_no_content => {
            let data = data.or_else(|| parts.stray.take());
            if let Some(data) = data {
                text = data.to_string();
                parts.blocks.clear();
            }
            None
        }
        // Some SDKs write an empty object for none.
        Some(Value::Object(fields)) if fields.is_empty() => None,
        Some(data) if spells(&text, &data) || is_box_of(&text, &data) => None,
        Some(data) => Some(data),
        None if parts.blocks.len() == 1 && parts.stray.is_none() => None,
        None if is_json(&text) => None,
        None => json_in_one_part(&parts.blocks).or_else(|| parts.stray.take()),
    };
    let mut output = Output::from(Value::from(text));
    output.structured = data;
    parts.blocks.extend(parts.stray.map(block_of));
    if !is_one_plain_block(&parts.blocks, &output.result) {
        output.blocks = parts.blocks;
    }
    output
}

fn typed_output(mut parts: Parts, promise: &Promise) -> Result<Output, String> {
    let text = joined_text(&parts.blocks);
    let beside_box = parts
        .structured
        .as_ref()
        .and_then(|data| promise.beside_box(data));
    let structured = parts.structured.and_then(|data| promise.value_in(data));
    let mut in_stray = || promise.value_in_text(&parts.stray.take()?.to_string());
    let value = match structured {
        Some(value) => Some(value),
        None if text.is_empty() => in_stray().or_else(|| promise.value_in_text("")),
        None => promise
            .list_in_blocks(&parts.blocks)
            .or_else(|| promise.value_in_text(&text))
            .or_else(|| promise.value_in_text(&json_in_one_part(&parts.blocks)?.to_string()))
            .or_else(in_stray),
    };
    let Some(value) = value else {
        return Err(format!(
            "the call was made and didn't fail, but it sent no structured content, and its schema \
             doesn't allow what it sent instead: {text:?}"
        ));
    };
    let mut output = Output::from(value);
    parts
        .blocks
        .extend(beside_box.into_iter().chain(parts.stray).map(block_of));
    if !blocks_only_repeat(&parts.blocks, &output.result) {
        output.blocks = parts.blocks;
    }
    Ok(output)
}

/// A block for data that has no other place.
fn block_of(data: Value) -> Value {
    json!({"type": "text", "text": data.to_string()})
}

/// The JSON that the text blocks spell, or else the one block that spells any. A notice or a link
/// beside it keeps the whole text from being JSON.
fn json_in_one_part(blocks: &[Value]) -> Option<Value> {
    let plain: Vec<&str> = blocks.iter().filter_map(plain_text).collect();
    if let Ok(data) = parse_compact(plain.join("\n")) {
        return Some(data);
    }
    let texts = blocks
        .iter()
        .filter_map(|block| resource_text(block).or(plain_text(block).map(Into::into)));
    let mut parsed = texts.filter_map(|text| parse_compact(&*text).ok());
    let data = parsed
        .next()
        .filter(|data| data.is_object() || data.is_array())?;
    parsed.next().is_none().then_some(data)
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// Whether `data` is only the box that an SDK puts around the JSON that `text` spells.
fn is_box_of(text: &str, data: &Value) -> bool {
    let holds_it = |inner: &Value| spells(text, inner) || (inner == text && is_json(text));
    in_lone_box(data).is_some_and(holds_it)
}

/// What `data` holds, if it is a box with nothing beside its `result`.
fn in_lone_box(data: &Value) -> Option<&Value> {
    let fields = data.as_object().filter(|fields| fields.len() == 1)?;
    fields.get("result")
}

/// A client makes this one block from a string, so it needn't be sent.
fn is_one_plain_block(blocks: &[Value], value: &Value) -> bool {
    let [only] = blocks else {
        return false;
    };
    let has_only_type_and_text = only.as_object().is_some_and(|fields| fields.len() == 2);
    has_only_type_and_text && plain_text(only).is_some_and(|text| value == text)
}

/// Whether the blocks are only `value` written out, whole, in its box or item by item.
fn blocks_only_repeat(blocks: &[Value], value: &Value) -> bool {
    if value.is_string() {
        return blocks.is_empty() || is_one_plain_block(blocks, value);
    }
    let Some(texts) = blocks.iter().map(plain_text).collect::<Option<Vec<_>>>() else {
        return false;
    };
    if let [text] = texts[..]
        && spells(text, value)
    {
        return true;
    }
    // Whether or not the schema marks it as one, the text may have a box that the value lacks.
    let value = in_lone_box(value).unwrap_or(value);
    let is_whole = |text: &&str| {
        text.is_empty() || value == text || spells(text, value) || spells_box_of(text, value)
    };
    let is_item_by_item = |items: &Vec<Value>| {
        let mut pairs = texts.iter().zip(items);
        texts.len() == items.len() && pairs.all(|(text, item)| item == text || spells(text, item))
    };
    texts.iter().all(is_whole) || value.as_array().is_some_and(is_item_by_item)
}

/// All that a failed call said, short of binary data.
fn failure_message(parts: Parts) -> String {
    let text = joined_text(&parts.blocks);
    let mut lines = Vec::new();
    for data in [parts.structured, parts.stray].into_iter().flatten() {
        if !data.is_null() && !spells(&text, &data) {
            lines.push(data.to_string());
        }
    }
    if parts.blocks.iter().any(|block| words(block).is_some()) {
        let unknown = parts
            .blocks
            .iter()
            .filter(|block| words(block).is_none() && !is_binary(block));
        lines.extend(unknown.map(Value::to_string));
    }
    lines.insert(0, text);
    lines.retain(|line| !line.is_empty());
    if lines.is_empty() {
        "it failed, with no message".to_owned()
    } else {
        lines.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn text(text: &str) -> Value {
        json!({"type": "text", "text": text})
    }

    fn interpret(
        answer: Value,
        kind: ResultKind,
        schema: Option<&Value>,
    ) -> Result<Output, String> {
        super::interpret(answer, kind, schema, &mut Reservation::default())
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
        let error = value_of(result, ResultKind::Structured, json!({"type": "object"}));
        let error = error.unwrap_err();
        assert!(
            error.ends_with(r#"what it sent instead: "done""#),
            "{error}"
        );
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
