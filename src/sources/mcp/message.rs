//! Reads one line from a server as a message, or finds the request that it failed to answer.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use rmcp::ErrorData;
use rmcp::model::{CustomResult, RequestId, ServerJsonRpcMessage, ServerResult};
use serde::Deserialize;
use serde_json::Value;

/// The most bytes in one message, on any transport.
pub(super) const MESSAGE_LIMIT: usize = 64 << 20;
/// A reply's id is this near to one of its ends.
pub(super) const EDGE_BYTES: usize = 256;

/// The JSON in a line, mended if need be.
pub(super) fn parse(line: &[u8]) -> Result<Value, String> {
    if let Ok(json) = serde_json::from_slice(line) {
        return Ok(json);
    }
    mend(line).parse().map_err(|error| {
        format!(
            "its answer is not valid JSON \
             (NaN and Infinity aren't, nor is nesting past 128 levels): {error}"
        )
    })
}

/// Drops a banner that lacked its newline. Puts U+FFFD for bad bytes, and for half a surrogate
/// pair, which JavaScript makes whenever it cuts an emoji in two.
fn mend(line: &[u8]) -> String {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        let backslash = r"\\\\";
        let pair = r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}";
        let half = r"\\ud[89a-f][0-9a-f]{2}";
        compile(&format!("(?i){backslash}|{pair}|(?<half>{half})"))
    });
    let text = String::from_utf8_lossy(line);
    let start = text.find("{\"").unwrap_or(0);
    let replace_half = |escape: &Captures| match escape.name("half") {
        Some(_) => char::REPLACEMENT_CHARACTER.to_string(),
        None => escape[0].to_owned(),
    };
    let mended = ESCAPES.replace_all(&text[start..], replace_half);
    mended.into_owned()
}

/// The message that `json` spells.
pub(super) fn from_json(mut json: Value) -> Result<ServerJsonRpcMessage, String> {
    // Tools and content stay as they were sent: rmcp's types would drop fields and round numbers.
    let is_data = json["result"]["content"].is_array() || json["result"]["tools"].is_array();
    if is_data && let Ok(id) = RequestId::deserialize(&json["id"]) {
        let result = ServerResult::CustomResult(CustomResult(json["result"].take()));
        return Ok(ServerJsonRpcMessage::response(result, id));
    }
    serde_json::from_value(json).map_err(|_| "its answer is not a JSON-RPC message".to_owned())
}

/// An error for the request that an unreadable line was meant to answer. `None` if it is no reply.
pub(super) fn failed_reply(line: &[u8], cause: String) -> Option<ServerJsonRpcMessage> {
    let id = RequestId::Number(reply_id(line)?);
    let error = ErrorData::internal_error(cause, None);
    Some(ServerJsonRpcMessage::error(error, Some(id)))
}

fn reply_id(line: &[u8]) -> Option<i64> {
    static REPLY: LazyLock<Regex> = LazyLock::new(|| {
        let version = r#""jsonrpc":"2\.0""#;
        let id = r#""id":(\d+)"#;
        let body = r#""(?:result|error)":"#;
        let orders = [
            format!(r"^\{{(?:{version},{id}|{id},{version}),{body}"),
            format!(r"^\{{(?:{version},)?{body}.*,{id}(?:,{version})?\}}$"),
            format!(r"^\{{{id},{body}.*{version}\}}$"),
        ];
        compile(&orders.join("|"))
    });
    let (head, rest) = line.split_at(line.len().min(EDGE_BYTES));
    let tail = &rest[rest.len().saturating_sub(EDGE_BYTES)..];
    let mut edges = [head, tail].concat();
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
        let line = br#"Ready... {"a": "\ud83d \ud83d\ude00 \\ud83d"}"#;
        assert_eq!(parse(line).unwrap()["a"], "\u{fffd} 😀 \\ud83d");
    }

    #[test]
    fn a_broken_reply_gives_up_its_id_and_a_log_line_has_none() {
        for (line, id) in [
            (r#"{"jsonrpc": "2.0", "id": 7, "result": NaN}"#, Some(7)),
            (r#"{"result": {"id": 1, "x": NaN}, "id": 7}"#, Some(7)),
            (r#"{"id": 7, "error": NaN, "jsonrpc": "2.0"}"#, Some(7)),
            (r#"{"level": 30, "id": 7, "msg": NaN}"#, None),
            ("Listening", None),
        ] {
            assert_eq!(reply_id(line.as_bytes()), id, "{line}");
        }
    }
}
