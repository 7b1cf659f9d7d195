//! The text that tells a model which functions a script has.

use std::collections::HashSet;

use protoagent_generator::internal::{self as generator, Prompt};

use super::servers;
use crate::guest::Helper;
use crate::registry::{ToolEntry, Toolbox, one_of};
use crate::selection::Fence;
use crate::text::{short_line, shorten};
use crate::{Detail, Settings};

const SUMMARY_CHARS: usize = 160;
pub(super) const NO_MATCH: &str = "No function matches. Try other words.\n";

/// The functions of `tools`, at the settings' `detail` and within their `budget`.
pub(crate) fn prompt(toolbox: &Toolbox, tools: &[&ToolEntry], settings: &Settings) -> String {
    prompt_within(toolbox, tools, settings, settings.budget).text
}

pub(super) fn prompt_within(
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
    let mut text = summaries(toolbox, found.take(limit.max(1)));
    if text.is_empty() {
        text += NO_MATCH;
    }
    text + &servers::absences(toolbox)
}

pub(super) fn summaries<'a>(
    toolbox: &Toolbox,
    tools: impl Iterator<Item = &'a ToolEntry>,
) -> String {
    let mut text = String::new();
    for entry in tools {
        text += &format!("{}\n", toolbox.python().marked_signature(entry.tool()));
        let summary = short_line(&entry.definition().description, SUMMARY_CHARS);
        if !summary.is_empty() {
            text += &format!("    {summary}\n");
        }
    }
    text
}

/// The full description of each function named, or why there is none inside `fence`, and then their
/// servers' instructions. A server's name gives its instructions and its functions' names.
pub(crate) fn describe_functions<'a>(
    toolbox: &Toolbox,
    fence: &Fence,
    names: impl Iterator<Item = &'a str>,
) -> String {
    let why_not = |name: &str| no_such_function(toolbox, fence, name);
    describe_among(toolbox, &toolbox.bridged(fence), names, why_not)
}

/// The same for the functions of `tools`. `why_not` has the line for any other name.
pub(super) fn describe_among<'a>(
    toolbox: &Toolbox,
    tools: &[&ToolEntry],
    names: impl Iterator<Item = &'a str>,
    why_not: impl Fn(&str) -> String,
) -> String {
    let mut found = Vec::new();
    let mut text = String::new();
    let mut of_named_servers = Vec::new();
    let mut seen = HashSet::new();
    for name in names.filter(|name| seen.insert(*name)) {
        let by_function = tools.iter().find(|entry| entry.function_name() == name);
        if let Some(entry) = by_function.or(tools.iter().find(|entry| entry.name() == name)) {
            found.push(*entry);
            continue;
        }
        let mut own = tools.to_vec();
        own.retain(|entry| entry.definition().source.server() == Some(name));
        if own.is_empty() {
            text += &why_not(&shorten(name, 100));
        } else {
            text += &functions_of_server(name, &own);
            of_named_servers.extend(own);
        }
    }
    if !found.is_empty() {
        text += &toolbox
            .python()
            .prompt(&one_of(&found), generator::Detail::Full, None)
            .text;
    }
    text + &servers::instructions(toolbox, &[found, of_named_servers].concat())
}

/// The names of a server's functions, with the destructive ones apart, as in a prompt.
fn functions_of_server(server: &str, tools: &[&ToolEntry]) -> String {
    let mut text = String::new();
    for (destructive, label) in [(false, "has"), (true, "has, marked destructive")] {
        let group = tools
            .iter()
            .filter(|entry| entry.definition().destructive == destructive);
        let names: Vec<_> = group.map(|entry| entry.function_name()).collect();
        if !names.is_empty() {
            text += &format!("The server {server} {label}: {}.\n", names.join(", "));
        }
    }
    text
}

pub(super) fn no_such_function(toolbox: &Toolbox, fence: &Fence, name: &str) -> String {
    let mut servers = toolbox.servers().iter();
    let absence = servers.find_map(|server| (server.name == name).then(|| server.absence())?);
    if let Some(cause) = absence.or_else(|| toolbox.why_missing(name, fence)) {
        return format!("{cause}\n");
    }
    if Helper::ALL.map(Helper::usual_name).contains(&name) {
        return format!("`{name}` is no tool, but every script has it: print `help({name})`.\n");
    }
    match toolbox.nearest_function(name, fence) {
        Some(near) => format!("There is no function `{name}`. Did you mean `{near}`?\n"),
        None => format!("There is no function `{name}`.\n"),
    }
}
