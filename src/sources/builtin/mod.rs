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

pub(crate) use workspace::Workspace;

use crate::Tool;
use crate::resources::Resources;

/// Makes a tool of the name given.
type Constructor = fn(&str, Arc<Workspace>) -> Tool;

const TOOLS: &[(&str, Constructor)] = &[
    ("read_file", |name, workspace| {
        file_tool(name, workspace, read::read_file)
    }),
    ("list_dir", |name, workspace| {
        file_tool(name, workspace, read::list_dir)
    }),
    ("find_files", |name, workspace| {
        file_tool(name, workspace, search::find_files)
    }),
    ("search_files", |name, workspace| {
        file_tool(name, workspace, search::search_files)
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
) -> Tool
where
    A: DeserializeOwned + JsonSchema + Send + 'static,
    R: Serialize + JsonSchema + Send + 'static,
{
    Tool::from_fn_with_resources(name, move |arguments: A, resources: Resources| {
        let (workspace, for_thread) = (Arc::clone(&workspace), resources.clone());
        async move {
            let working = resources.work(true, move || work(&workspace, arguments, &for_thread));
            working.await.map_err(|error| error.to_string())?
        }
    })
}
