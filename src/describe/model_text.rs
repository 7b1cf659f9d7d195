//! The text that tells a model which functions a script has.

use std::collections::BTreeMap;
use std::path::PathBuf;

use protoagent_generator::internal::{self as generator, Prompt, SourceId};
use serde_json::json;

use super::definition::ToolDefinition;
use crate::registry::{ToolEntry, Toolbox, one_of};
use crate::selection::Fence;
use crate::text::{list_some, shorten};
use crate::{Detail, Settings};

/// The default room for tools in `execute_code`'s description.
const ROOMY_BUDGET: usize = 12_000;
/// The room when there are too many to list.
const TIGHT_BUDGET: usize = 1_000;
const TOO_MANY_TO_LIST: usize = 300;
const MAX_SERVERS_NAMED: usize = 30;
const SUMMARY_CHARS: usize = 160;

/// The functions of `tools`, at the settings' `detail` and within their `budget`.
pub(crate) fn prompt(toolbox: &Toolbox, tools: &[&ToolEntry], settings: &Settings) -> String {
    prompt_within(toolbox, tools, settings, settings.budget).text
}

fn prompt_within(
    toolbox: &Toolbox,
    tools: &[&ToolEntry],
    settings: &Settings,
    budget: Option<usize>,
) -> Prompt {
    let detail = match settings.detail {
        Some(Detail::Names) => generator::Detail::Names,
        Some(Detail::Signatures) | None => generator::Detail::Signatures,
        Some(Detail::Full) => generator::Detail::Full,
    };
    toolbox.python().prompt(&one_of(tools), detail, budget)
}

/// The tool through which a model runs scripts inside `fence`.
pub(crate) fn execute_code_tool(
    toolbox: &Toolbox,
    fence: &Fence,
    settings: &Settings,
) -> ToolDefinition {
    let tools = toolbox.bridged(fence);
    let is_crowded = tools.len() > TOO_MANY_TO_LIST;
    let default_budget = if is_crowded {
        TIGHT_BUDGET
    } else {
        ROOMY_BUDGET
    };
    let budget = settings.budget.unwrap_or(default_budget);
    let functions = prompt_within(toolbox, &tools, settings, Some(budget));

    let mut description = guidance(settings);
    if !functions.complete {
        description += "Not every signature is shown. Before you call a function that isn't, \
                        look it up with a tool search or print its `help()`.\n";
    }
    if is_crowded {
        description += &servers(&tools);
    }
    description += "\n";
    description += functions.text.trim_end();

    let code = json!({"type": "string", "description": "The Python script."});
    ToolDefinition {
        name: "execute_code".to_owned(),
        description,
        parameters: json!({"type": "object", "properties": {"code": code}, "required": ["code"]}),
        returns: None,
    }
}

/// What a script is for, and what it may do.
fn guidance(settings: &Settings) -> String {
    let mut text = protoagent_templates::host::EXECUTE_CODE
        .replace("{seconds}", &settings.timeout().as_secs_f64().to_string())
        .replace("{characters}", &settings.output_truncate().to_string());
    let grants = &settings.script_grants;
    for (access, paths) in [("read", &grants.read), ("read and write", &grants.write)] {
        if !paths.is_empty() {
            text += &format!(
                "As an exception, it may {access}: {}.\n",
                absolute_paths(paths)
            );
        }
    }
    if grants.network {
        text += "As an exception, it may use the network.\n";
    }
    text
}

fn absolute_paths(paths: &[PathBuf]) -> String {
    let absolute = paths
        .iter()
        .filter_map(|path| std::path::absolute(path).ok());
    let shown: Vec<_> = absolute.map(|path| path.display().to_string()).collect();
    shown.join(", ")
}

/// Where only the first few names fit, this says what there is to search for.
fn servers(tools: &[&ToolEntry]) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for tool in tools {
        if let SourceId::Mcp(server) = &tool.definition().source {
            *counts.entry(server).or_default() += 1;
        }
    }
    if counts.is_empty() {
        return String::new();
    }
    let mut servers = Vec::new();
    for (server, count) in counts {
        servers.push(format!("{} ({count})", shorten(server, 24)));
    }
    let servers = list_some(&servers, MAX_SERVERS_NAMED, "more");
    format!("Servers, with their number of functions: {servers}.\n")
}

/// The signature and summary of the functions inside `fence` that best match `query`.
pub(crate) fn search_functions(
    toolbox: &Toolbox,
    fence: &Fence,
    query: &str,
    limit: usize,
) -> String {
    let found = toolbox
        .search(query)
        .filter(|entry| entry.is_bridged(fence));
    let mut text = String::new();
    for entry in found.take(limit.max(1)) {
        text += &format!("{}\n", entry.signature());
        let words: Vec<_> = entry.definition().description.split_whitespace().collect();
        if !words.is_empty() {
            text += &format!("    {}\n", shorten(&words.join(" "), SUMMARY_CHARS));
        }
    }
    if text.is_empty() {
        text += "No function matches. Try other words.\n";
    }
    text
}

/// The full description of each function named, or why there is none inside `fence`.
pub(crate) fn describe_functions<'a>(
    toolbox: &Toolbox,
    fence: &Fence,
    names: impl Iterator<Item = &'a str>,
) -> String {
    let bridged = toolbox.bridged(fence);
    let mut found = Vec::new();
    let mut text = String::new();
    for name in names {
        let by_function = bridged.iter().find(|entry| entry.function_name() == name);
        match by_function.or_else(|| bridged.iter().find(|entry| entry.name() == name)) {
            Some(entry) => found.push(*entry),
            None => text += &no_such_function(toolbox, fence, &shorten(name, 100)),
        }
    }
    if !found.is_empty() {
        text += &toolbox
            .python()
            .prompt(&one_of(&found), generator::Detail::Full, None)
            .text;
    }
    text
}

fn no_such_function(toolbox: &Toolbox, fence: &Fence, name: &str) -> String {
    match toolbox.nearest_function(name, fence) {
        Some(near) => format!("There is no function `{name}`. Did you mean `{near}`?\n"),
        None => format!("There is no function `{name}`.\n"),
    }
}
