//! The five built-in tools, all read-only.

mod clock;
mod limit;
mod read;
mod search;
mod workspace;

use std::sync::Arc;

use protoagent_generator::internal::SourceId;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

pub(crate) use workspace::Workspace;

use crate::Tool;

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

/// A tool that does `work` on a thread for blocking calls. A thread can't be stopped, so long work
/// checks its token, which is cancelled when the call is.
fn file_tool<A, R>(
    name: &str,
    workspace: Arc<Workspace>,
    work: fn(&Workspace, A, &CancellationToken) -> Result<R, String>,
) -> Tool
where
    A: DeserializeOwned + JsonSchema + Send + 'static,
    R: Serialize + JsonSchema + Send + 'static,
{
    Tool::from_fn(name, move |arguments: A| {
        let workspace = Arc::clone(&workspace);
        async move {
            let cancel = CancellationToken::new();
            let _cancel_on_drop = cancel.clone().drop_guard();
            let task = tokio::task::spawn_blocking(move || work(&workspace, arguments, &cancel));
            task.await.map_err(|error| error.to_string())?
        }
    })
}
