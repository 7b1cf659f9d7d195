//! Results in rmcp's types, made from only those fields of a server's that rmcp or we use.

use std::collections::HashSet;

use rmcp::model::{ListToolsResult, ServerResult, Tool};
use serde_json::{Value, json};

/// The key that we add to a tool whose marks for headers break the protocol's rules.
const BAD_MARKS: &str = "protoagent/badHeaderMarks";

pub(super) fn nothing() -> ServerResult {
    ServerResult::empty(())
}

/// For an answer to `server/discover`. `None` if it names no versions.
pub(super) fn discovery(result: &Value) -> Option<ServerResult> {
    let discovery = json!({
        "resultType": "complete",
        "supportedVersions": result["supportedVersions"],
        "capabilities": capabilities(result),
        "instructions": result["instructions"].as_str(),
        "ttlMs": 0,
        "cacheScope": "private",
    });
    let discovery = serde_json::from_value(discovery).ok()?;
    Some(ServerResult::DiscoverResult(discovery))
}

/// For an answer to `initialize`. `None` if it names no version.
pub(super) fn greeting(result: &Value) -> Option<ServerResult> {
    let greeting = json!({
        "protocolVersion": result["protocolVersion"],
        "capabilities": capabilities(result),
        "instructions": result["instructions"].as_str(),
        "serverInfo": {"name": "", "version": ""},
    });
    let greeting = serde_json::from_value(greeting).ok()?;
    Some(ServerResult::InitializeResult(greeting))
}

fn capabilities(result: &Value) -> Value {
    match &result["capabilities"]["tools"] {
        Value::Null | Value::Bool(false) => json!({}),
        tools => json!({"tools": {"listChanged": tools["listChanged"] == true}}),
    }
}

/// For a page of tools. Over HTTP, rmcp copies into headers the arguments that a schema marks.
pub(super) fn tool_list(result: &Value) -> ServerResult {
    let mut marked = Vec::new();
    for tool in result["tools"].as_array().into_iter().flatten() {
        let schema = &tool["inputSchema"];
        if marks_a_header(schema)
            && let (Some(name), Some(schema)) = (tool["name"].as_str(), schema.as_object())
        {
            marked.push(Tool::new(name.to_owned(), "", schema.clone()));
        }
    }
    ServerResult::ListToolsResult(ListToolsResult::with_all_items(marked))
}

/// Notes in a page of tools which of them rmcp has dropped from its stand-in. It checks their marks
/// where the protocol has them.
pub(super) fn note_dropped_tools(page: &mut Value, kept: &ListToolsResult) {
    let kept = HashSet::<&str>::from_iter(kept.tools.iter().map(|tool| &*tool.name));
    let tools = page.get_mut("tools").and_then(Value::as_array_mut);
    for tool in tools.into_iter().flatten() {
        let is_dropped = tool["name"]
            .as_str()
            .is_some_and(|name| !kept.contains(name));
        if is_dropped && marks_a_header(&tool["inputSchema"]) {
            tool[BAD_MARKS] = true.into();
        }
    }
}

pub(super) fn has_bad_marks(tool: &Value) -> bool {
    tool[BAD_MARKS] == true
}

pub(super) fn marks_a_header(schema: &Value) -> bool {
    let properties = schema["properties"].as_object();
    schema.get("x-mcp-header").is_some()
        || properties.is_some_and(|properties| properties.values().any(marks_a_header))
}
