//! Reads a server's bytes as messages, the same on every transport.
//!
//! It is strict only about what a call needs: which request is answered, and whether it failed.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use rmcp::ErrorData;
use rmcp::model::ErrorCode;
use serde_json::{Map, Value};

use crate::resources::{Compact, parse_compact};

/// The most bytes in one message, on any transport.
pub(super) const MESSAGE_LIMIT: usize = 64 << 20;
pub(super) const TOO_LONG: &str = "its answer is over the 64 MiB limit of an MCP message";
/// A reply's id is this near to one of its ends.
pub(super) const EDGE_BYTES: usize = 256;

/// One thing that a server sent.
#[derive(Debug, PartialEq)]
pub(super) enum Incoming {
    Reply {
        /// `None` if it has none that we could have sent.
        id: Option<i64>,
        outcome: Result<Value, ErrorData>,
        /// Whether it could as well be a line of logging, as `{"error": "no cache"}` could.
        is_doubtful: bool,
    },
    /// A request or a notification.
    Unasked(Value),
}

/// The messages in a line, an event or a body. A banner or a line of logging holds none.
pub(super) fn read(bytes: &[u8]) -> Vec<Incoming> {
    match parse_compact(bytes) {
        Ok(value) => messages_in(value),
        Err(_) => read_mended(&mend(bytes)),
    }
}

fn messages_in(value: Value) -> Vec<Incoming> {
    match value {
        Value::Array(batch) => batch.into_iter().filter_map(classify).collect(),
        single => Vec::from_iter(classify(single)),
    }
}

/// Reads each JSON value, and passes over what a server printed around them with no newline.
fn read_mended(mut text: &str) -> Vec<Incoming> {
    const MAX_ATTEMPTS: usize = 16;
    static START: LazyLock<Regex> = LazyLock::new(|| compile(r#"(\[\s*)?\{\s*""#));
    let mut messages = Vec::new();
    for _ in 0..MAX_ATTEMPTS {
        let Some(start) = START.find(text) else { break };
        text = &text[start.start()..];
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        match values.next() {
            Some(Ok(Compact(value))) => {
                messages.extend(messages_in(value));
                text = &text[values.byte_offset()..];
            }
            Some(Err(error)) if reply_id(text.as_bytes()).is_some() => {
                let cause = format!(
                    "its answer is not valid JSON (NaN and Infinity aren't, nor is nesting past \
                     128 levels): {error}: {}",
                    text.trim()
                );
                messages.extend(unreadable_reply(text.as_bytes(), cause));
                break;
            }
            _ => text = &text[start.len()..],
        }
    }
    messages
}

/// Puts U+FFFD for bad bytes, and for half a surrogate pair, which JavaScript makes whenever it cuts
/// an emoji in two.
fn mend(bytes: &[u8]) -> String {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        let backslash = r"\\\\";
        let pair = r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}";
        let half = r"\\ud[89a-f][0-9a-f]{2}";
        compile(&format!("(?i){backslash}|{pair}|(?<half>{half})"))
    });
    let text = String::from_utf8_lossy(bytes);
    let replace_half = |escape: &Captures| match escape.name("half") {
        Some(_) => char::REPLACEMENT_CHARACTER.to_string(),
        None => escape[0].to_owned(),
    };
    let mended = ESCAPES.replace_all(&text, replace_half);
    mended.into_owned()
}

fn classify(value: Value) -> Option<Incoming> {
    let Value::Object(mut fields) = value else {
        return None;
    };
    let error = fields.get("error").filter(|error| says_something(error));
    let has_outcome = error.is_some() || fields.contains_key("result");
    let is_doubtful = !is_surely_message(&fields);
    if !has_outcome && is_doubtful {
        return None;
    }
    if !has_outcome && fields.get("method").is_some_and(Value::is_string) {
        fields.insert("jsonrpc".to_owned(), "2.0".into());
        return Some(Incoming::Unasked(fields.into()));
    }

    let id = fields.get("id").and_then(request_number);
    let outcome = match error {
        // Its words may be in the fields beside it.
        Some(_) if is_doubtful => Err(failure(Value::from(fields).to_string())),
        Some(error) => Err(server_error(error)),
        None if has_outcome => Ok(fields["result"].take()),
        None => {
            id?;
            let shown = Value::from(fields);
            Err(failure(format!(
                "its answer has neither a result nor an error: {shown}"
            )))
        }
    };
    Some(Incoming::Reply {
        id,
        outcome,
        is_doubtful,
    })
}

/// A line of JSON logging may have an `id`, a `result` or an `error` too, but not in MCP's form.
fn is_surely_message(fields: &Map<String, Value>) -> bool {
    const KEYS: [&str; 5] = ["id", "result", "error", "method", "params"];
    let has = |key: &str, inner: &str| {
        fields
            .get(key)
            .is_some_and(|part| part.get(inner).is_some())
    };
    let has_only_our_keys = fields.keys().all(|key| KEYS.contains(&key.as_str()));
    let is_in_form = has("result", "content")
        || has("result", "tools")
        || (has("error", "code") && has("error", "message"));
    let is_addressed =
        fields.contains_key("id") || (has_only_our_keys && fields.contains_key("method"));
    fields.contains_key("jsonrpc") || (is_addressed && (has_only_our_keys || is_in_form))
}

/// Whether an `error` field is more than the blank that some serializers write for none.
pub(super) fn says_something(error: &Value) -> bool {
    match error {
        Value::Null => false,
        Value::Bool(is_set) => *is_set,
        Value::Number(code) => code.as_i64() != Some(0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => items.iter().any(says_something),
        Value::Object(fields) => fields.values().any(says_something),
    }
}

/// Our ids are integers from 0 up, and some servers give them back as `"7"` or `7.0`.
fn request_number(id: &Value) -> Option<i64> {
    match id {
        Value::String(text) => text.parse().ok(),
        _ => {
            let number = id.as_f64().filter(|number| number.fract() == 0.0)?;
            (number >= 0.0).then_some(number as i64)
        }
    }
}

/// An error in any shape, with all that it says.
pub(super) fn server_error(error: &Value) -> ErrorData {
    let code = error["code"].as_i64().and_then(|code| code.try_into().ok());
    let code = code.map_or(ErrorCode::INTERNAL_ERROR, ErrorCode);
    let message = error["message"].as_str().filter(|text| !text.is_empty());
    let (Some(message), Some(fields)) = (message, error.as_object()) else {
        let words = error.as_str().map_or(error.to_string(), str::to_owned);
        return ErrorData::new(code, words, None);
    };
    let mut rest = fields.clone();
    rest.retain(|key, value| key != "message" && !value.is_null());
    rest.retain(|key, value| key != "code" || !value.is_number());
    let data = match rest.get("data") {
        Some(data) if rest.len() == 1 => Some(data.clone()),
        _ if rest.is_empty() => None,
        _ => Some(rest.into()),
    };
    ErrorData::new(code, message.to_owned(), data)
}

/// An error's message, followed by its data.
pub(super) fn words_of(error: &ErrorData) -> String {
    match &error.data {
        Some(data) => format!("{} {data}", error.message),
        None => error.message.to_string(),
    }
}

/// Whether an error's words say that the server doesn't know the session.
pub(super) fn names_lost_session(error: &ErrorData) -> bool {
    static PHRASES: LazyLock<Regex> = LazyLock::new(|| {
        let session = r"(mcp.)?session(.?id)?";
        let before = "no|valid|such|active|find|unknown|expired|missing|terminated";
        let after = "not.found|expired|terminated|invalid|unknown|not exist|not valid|timed out";
        compile(&format!(
            r"(?i)({before})[ _]{session}\b|\b{session}(\b.{{0,80}}|_)({after})|server not initiali[sz]ed"
        ))
    });
    PHRASES.is_match(&words_of(error))
}

/// A request's failure in our own words.
pub(super) fn failure(cause: impl Into<String>) -> ErrorData {
    ErrorData::internal_error(cause.into(), None)
}

/// A failure for the request that unreadable bytes were meant to answer. `None` if they are no reply.
pub(super) fn unreadable_reply(bytes: &[u8], cause: String) -> Option<Incoming> {
    Some(Incoming::Reply {
        id: Some(reply_id(bytes)?),
        outcome: Err(failure(cause)),
        is_doubtful: false,
    })
}

/// The two ends of a message, which hold its id.
pub(super) fn edges(bytes: &[u8]) -> Vec<u8> {
    let (head, rest) = bytes.split_at(bytes.len().min(EDGE_BYTES));
    let tail = &rest[rest.len().saturating_sub(EDGE_BYTES)..];
    [head, tail].concat()
}

fn reply_id(bytes: &[u8]) -> Option<i64> {
    static REPLY: LazyLock<Regex> = LazyLock::new(|| {
        let version = r#""jsonrpc":"2\.0""#;
        let id = r#""id":"?(\d+)"?"#;
        let body = r#""(?:result|error)":"#;
        let orders = [
            format!(r"^\{{(?:{version},{id}|{id}(?:,{version})?),{body}"),
            format!(r"^\{{(?:{version},)?{body}.*,{id}(?:,{version})?\}}$"),
        ];
        compile(&orders.join("|"))
    });
    let mut edges = edges(bytes);
    edges.retain(|byte| !byte.is_ascii_whitespace());
    let edges = String::from_utf8_lossy(&edges);
    let groups = REPLY.captures(&edges)?;
    let id = groups.iter().skip(1).flatten().next()?;
    id.as_str().parse().ok()
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is constant, and tested")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_half_a_surrogate_pair_is_replaced() {
        let line = br#"{"a": "\ud83d \ud83d\ude00 \\ud83d"}"#;
        let mended: Value = mend(line).parse().unwrap();
        assert_eq!(mended["a"], "\u{fffd} 😀 \\ud83d");
    }

    #[test]
    fn a_broken_reply_gives_up_its_id_and_a_log_line_has_none() {
        for (line, id) in [
            (r#"{"jsonrpc": "2.0", "id": 7, "result": NaN}"#, Some(7)),
            (r#"{"result": {"id": 1, "x": NaN}, "id": "7"}"#, Some(7)),
            (r#"{"id": 7, "error": NaN, "jsonrpc": "2.0"}"#, Some(7)),
            (r#"{"level": 30, "id": 7, "msg": NaN}"#, None),
            ("Listening", None),
        ] {
            assert_eq!(reply_id(line.as_bytes()), id, "{line}");
        }
    }

    #[test]
    fn logging_is_no_message() {
        for line in [
            r#"{"method": "GET", "url": "/", "id": 7}"#,
            "{}",
            "[1]",
            "42",
        ] {
            assert_eq!(read(line.as_bytes()), [], "{line}");
        }
    }
}
