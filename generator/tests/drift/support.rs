//! Builds lists of tools, and writes their changes as lines.

use std::sync::Arc;

use protoagent_generator::internal::{
    Catalog, Change, PythonModule, ToolList, changes, read_stream,
};
use serde_json::{Value, json};

/// The list in a file with these definitions.
pub fn list(definitions: &Value) -> ToolList {
    let loaded = read_stream("tools.json", definitions.to_string().as_bytes()).unwrap();
    ToolList {
        module: PythonModule::new(Arc::new(Catalog::new(loaded.definitions).unwrap())),
        faults: loaded.faults,
        unselected: Vec::new(),
    }
}

pub fn taking(schema: &Value) -> Value {
    json!([{"name": "t", "inputSchema": schema}])
}

pub fn returning(schema: &Value) -> Value {
    json!([{"name": "t", "inputSchema": {"properties": {}}, "outputSchema": schema}])
}

/// The arguments of a tool that takes only `x`. Any `$defs` move to the root.
pub fn with_x(schema: &Value) -> Value {
    let mut root = json!({"type": "object", "properties": {"x": schema}});
    let inner = root["properties"]["x"].as_object_mut();
    if let Some(definitions) = inner.and_then(|inner| inner.remove("$defs")) {
        root["$defs"] = definitions;
    }
    root
}

pub fn between(old: &Value, new: &Value) -> Vec<Change> {
    changes(&list(old), &list(new))
}

/// Each change as its verdict, its place or else its tool, and its message without any doubt.
pub fn lines(old: &Value, new: &Value) -> Vec<String> {
    let line = |change: Change| {
        let verdict = match (change.breaking, change.undecided) {
            (true, true) => "undecided",
            (true, false) => "breaking",
            (false, false) => "harmless",
            (false, true) => panic!("what is undecided must break: {change:?}"),
        };
        let mut parts = change.message.split(" (can't decide: ");
        let message = parts.next().unwrap();
        assert_eq!(parts.next().is_some(), change.undecided, "{change:?}");
        format!(
            "{verdict} {}: {message}",
            change.place.unwrap_or(change.tool)
        )
    };
    between(old, new).into_iter().map(line).collect()
}

/// Checks a table whose rows are an old value, a new one, and the lines of their changes.
#[track_caller]
pub fn check(as_list: impl Fn(&Value) -> Value, rows: Value) {
    let mut wrong = Vec::new();
    for row in rows.as_array().unwrap() {
        let [old, new, expected @ ..] = &row.as_array().unwrap()[..] else {
            panic!("a row is too short: {row}");
        };
        let found = lines(&as_list(old), &as_list(new));
        if expected != found {
            wrong.push(format!("{old}\n{new}\ngave {found:#?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
