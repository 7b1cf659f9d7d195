//! Compares what two versions of a tool take and return.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::change::{Change, ChangeKind};
use super::graph::Graph;
use super::inclusion::{Values, field};
use super::place;
use super::verdicts::judge;
use crate::catalog::{ResultKind, Tool};
use crate::definition::Part;

static TEXT: LazyLock<Value> = LazyLock::new(|| json!({"type": "string"}));
static ANYTHING: Value = Value::Bool(true);

pub fn argument_changes(old: &Tool, new: &Tool) -> Vec<Change> {
    if old.arguments_schema() == new.arguments_schema() {
        return Vec::new();
    }
    let graph = Graph::new([old, new].map(Tool::arguments_schema));
    let [before, after] = [old, new].map(|tool| Values {
        schemas: vec![tool.arguments_schema()],
        are_arguments: true,
        declared: tool.declared_arguments(),
    });
    judge(old.name(), Part::Input, &graph, &before, &after)
}

pub fn result_changes(old: &Tool, new: &Tool) -> Vec<Change> {
    let kinds = (old.result_kind(), new.result_kind());
    if kinds.0 == kinds.1 && old.result_schema() == new.result_schema() {
        return Vec::new();
    }
    let graph = Graph::new([old, new].map(sent_schema));
    let unboxed = [old, new].map(|tool| received_schemas(&graph, tool));
    let schemas = match unboxed {
        [Some(before), Some(after)] => [before, after],
        // A box that is a union has no one schema for its content, so the boxes are compared.
        _ if kinds.0 == kinds.1 => [old, new].map(|tool| vec![sent_schema(tool)]),
        _ => return vec![changed_kind(old, new, true)],
    };
    let [before, after] = schemas.map(|schemas| Values {
        schemas,
        are_arguments: false,
        declared: None,
    });
    let mut changes = judge(old.name(), Part::Output, &graph, &before, &after);
    if kinds.0 == kinds.1 {
        return changes;
    }

    let breaking = changes.iter().any(|change| change.breaking);
    let has_schemas = old.result_schema().is_some() && new.result_schema().is_some();
    // Without a schema on each side, or with the box alone changed, the details only repeat this.
    if !has_schemas || old.result_schema() == new.result_schema() {
        changes.clear();
    }
    changes.insert(0, changed_kind(old, new, breaking));
    changes
}

/// The schema of what the tool sends.
fn sent_schema(tool: &Tool) -> &Value {
    match tool.result_schema() {
        Some(schema) => schema,
        None if tool.result_kind() == ResultKind::Text => &TEXT,
        None => &ANYTHING,
    }
}

/// The schemas of what a caller gets, which is out of its box.
fn received_schemas<'a>(graph: &'a Graph<'a>, tool: &'a Tool) -> Option<Vec<&'a Value>> {
    match tool.result_kind() {
        ResultKind::Boxed => field(graph, sent_schema(tool), "result"),
        _ => Some(vec![sent_schema(tool)]),
    }
}

fn changed_kind(old: &Tool, new: &Tool, breaking: bool) -> Change {
    let [was, is] = [old, new].map(|tool| match tool.result_kind() {
        ResultKind::Structured => "a structured value",
        ResultKind::Boxed => "a value that is taken out of its `result` box",
        ResultKind::Text => "text",
        ResultKind::Json => "any JSON",
    });
    let message = format!("was {was}, and is now {is}");
    Change {
        place: Some(place::written(Part::Output, &[])),
        ..Change::new(old.name(), ChangeKind::ResultKind, breaking, message)
    }
}
