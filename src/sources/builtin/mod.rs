//! The five built-in tools, all read-only.

mod clock;
mod limit;
mod pattern;
mod read;
mod reader;
mod search;
mod workspace;

use std::sync::Arc;

use protoagent_generator::internal::SourceId;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use workspace::Workspace;

use crate::resources::Resources;
use crate::{Tool, ToolError};

/// Makes a tool of the name given.
type Constructor = fn(&str, Arc<Workspace>) -> Tool;

const TOOLS: &[(&str, Constructor)] = &[
    ("read_file", |name, workspace| {
        file_tool(name, workspace, read::read_file, Value::String)
    }),
    ("list_dir", |name, workspace| {
        file_tool(name, workspace, read::list_dir, list_as_json)
    }),
    ("find_files", |name, workspace| {
        file_tool(name, workspace, search::find_files, list_as_json)
    }),
    ("search_files", |name, workspace| {
        file_tool(name, workspace, search::search_files, list_as_json)
    }),
    ("current_time", |name, _| {
        Tool::from_fn(name, clock::current_time)
    }),
];

pub(crate) fn is_built_in(name: &str) -> bool {
    TOOLS.iter().any(|(known, _)| *known == name)
}

pub(crate) fn tools(workspace: &Arc<Workspace>) -> Vec<Tool> {
    let mut tools = Vec::new();
    for (name, construct) in TOOLS {
        let mut tool = construct(name, Arc::clone(workspace));
        tool.definition.source = SourceId::Builtin;
        tool.definition.read_only = true;
        tools.push(tool);
    }
    tools
}

/// A tool that does `work` on one of its run's threads. Long work stops once its call has ended.
fn file_tool<A, R>(
    name: &str,
    workspace: Arc<Workspace>,
    work: fn(&Workspace, A, &Resources) -> Result<R, String>,
    into_json: fn(R) -> Value,
) -> Tool
where
    A: DeserializeOwned + JsonSchema + Send + 'static,
    R: JsonSchema + 'static,
{
    Tool::with_schemas_of::<A, R, _>(name, move |arguments, resources| {
        let (workspace, for_thread) = (Arc::clone(&workspace), resources.clone());
        let work = move || work(&workspace, arguments, &for_thread).map(into_json);
        async move { resources.work(true, work).await?.map_err(ToolError::tool) }
    })
}

fn list_as_json<T: Serialize>(items: Vec<T>) -> Value {
    json!(items)
}
