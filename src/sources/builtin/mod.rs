//! The five built-in tools, all read-only.

mod clock;
mod read;
mod search;
mod workspace;

use std::sync::Arc;

use protoagent_generator::internal::SourceId;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use workspace::Workspace;

use crate::Tool;

pub(crate) const NAMES: [&str; 5] = [
    "read_file",
    "list_dir",
    "find_files",
    "search_files",
    "current_time",
];

pub(crate) fn tools(workspace: Workspace) -> Vec<Tool> {
    let workspace = Arc::new(workspace);
    let mut tools = vec![
        on_disk("read_file", &workspace, read::read_file),
        on_disk("list_dir", &workspace, read::list_dir),
        on_disk("find_files", &workspace, search::find_files),
        on_disk("search_files", &workspace, search::search_files),
        Tool::from_fn("current_time", clock::current_time),
    ];
    for tool in &mut tools {
        tool.definition.source = SourceId::Builtin;
        tool.definition.read_only = true;
    }
    tools
}

/// A thread can't be cancelled, so long work checks this between files.
struct Wanted(std::sync::Weak<()>);

impl Wanted {
    fn still(&self) -> bool {
        self.0.strong_count() > 0
    }
}

fn on_disk<A, R>(
    name: &str,
    workspace: &Arc<Workspace>,
    work: fn(&Workspace, A, &Wanted) -> Result<R, String>,
) -> Tool
where
    A: DeserializeOwned + JsonSchema + Send + 'static,
    R: Serialize + JsonSchema + Send + 'static,
{
    let workspace = Arc::clone(workspace);
    Tool::from_fn(name, move |arguments: A| {
        let workspace = Arc::clone(&workspace);
        async move {
            let caller = Arc::new(());
            let wanted = Wanted(Arc::downgrade(&caller));
            let done =
                tokio::task::spawn_blocking(move || work(&workspace, arguments, &wanted)).await;
            done.map_err(|error| error.to_string())?
        }
    })
}

/// A list is never cut short unasked, since a script would take the part for the whole.
const MAX_RESULTS: usize = 10_000;

fn capped<T>(
    results: impl Iterator<Item = T>,
    limit: Option<usize>,
    narrow: &str,
) -> Result<Vec<T>, String> {
    let results: Vec<T> = results
        .take(limit.unwrap_or(usize::MAX).min(MAX_RESULTS + 1))
        .collect();
    if results.len() > MAX_RESULTS {
        return Err(format!(
            "there are over {MAX_RESULTS} results: {narrow}, or pass `limit` for the first ones"
        ));
    }
    Ok(results)
}
