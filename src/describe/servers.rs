//! What a model is told of the servers behind its functions.

use super::execute_code::length;
use crate::registry::{ServerState, ToolEntry, Toolbox};
use crate::text::{list_some, shorten};

pub(super) const MAX_SERVERS_NAMED: usize = 20;
const MAX_NAME_CHARS: usize = 32;
/// Past this many, missing servers are named without their causes.
const MAX_CAUSES: usize = 2;
/// A shorter piece of a server's instructions says nothing.
const MIN_EXCERPT_CHARS: usize = 100;

pub(super) const REST_OF_INSTRUCTIONS: &str = "Servers' instructions are cut short here. describe_tools gives them whole, for a server's name.\n";

/// The servers that have any of `tools`, each with how many.
fn servers_of<'a>(toolbox: &'a Toolbox, tools: &[&ToolEntry]) -> Vec<(&'a ServerState, usize)> {
    let mut servers = Vec::new();
    for server in toolbox.servers() {
        let own = tools
            .iter()
            .filter(|tool| tool.definition().source == server.source);
        match own.count() {
            0 => {}
            count => servers.push((server, count)),
        }
    }
    servers.sort_by_key(|(server, _)| &server.name);
    servers
}

/// The servers that have any of `tools`, or may yet have, by name alone.
pub(super) fn bare_names(toolbox: &Toolbox, tools: &[&ToolEntry]) -> Vec<String> {
    let present = servers_of(toolbox, tools)
        .into_iter()
        .map(|(server, _)| server);
    let missing = toolbox
        .servers()
        .iter()
        .filter(|server| server.is_missing());
    let names = present
        .chain(missing)
        .map(|server| shorten(&server.name, MAX_NAME_CHARS));
    names.collect()
}

/// A line that says what there is to search for. It is empty if there are no servers.
pub(super) fn names(toolbox: &Toolbox, tools: &[&ToolEntry]) -> String {
    let mut names = Vec::new();
    for (server, count) in servers_of(toolbox, tools) {
        let name = shorten(&server.name, MAX_NAME_CHARS);
        names.push(format!("{name} ({count})"));
    }
    if names.is_empty() {
        return String::new();
    }
    let names = list_some(&names, MAX_SERVERS_NAMED, "more");
    format!("Servers, with their number of functions: {names}.\n")
}

/// Lines on the servers whose tools are missing or may fail for now.
pub(super) fn absences(toolbox: &Toolbox) -> String {
    let missing = toolbox
        .servers()
        .iter()
        .filter(|server| server.absence().is_some());
    if missing.clone().count() <= MAX_CAUSES {
        let lines = missing.filter_map(ServerState::absence);
        return lines.map(|line| line + "\n").collect();
    }
    let names = missing.map(|server| shorten(&server.name, MAX_NAME_CHARS));
    let names = list_some(&names.collect::<Vec<_>>(), MAX_SERVERS_NAMED, "more");
    format!(
        "These servers are down or still starting, so their functions are missing or may fail for now: {names}.\n"
    )
}

/// The whole instructions of the servers that have any of `tools`.
pub(super) fn instructions(toolbox: &Toolbox, tools: &[&ToolEntry]) -> String {
    sections(toolbox, tools).concat()
}

/// The same within `room` characters. Short ones stay whole, and the rest share what is left.
pub(super) fn instructions_within(
    toolbox: &Toolbox,
    tools: &[&ToolEntry],
    room: usize,
    if_cut: &str,
) -> String {
    let sections = sections(toolbox, tools);
    let mut lengths: Vec<_> = sections.iter().map(|text| length(text)).collect();
    if lengths.iter().sum::<usize>() <= room {
        return sections.concat();
    }
    lengths.sort_unstable();
    let mut room = room.saturating_sub(length(if_cut));
    let mut share = 0;
    for (index, own) in lengths.iter().enumerate() {
        share = room / (lengths.len() - index);
        if *own > share {
            break;
        }
        room -= own;
    }

    let mut text = String::new();
    for section in sections {
        if length(&section) <= share {
            text += &section;
        } else if share >= MIN_EXCERPT_CHARS {
            let mut left = share - "...\n".len();
            text.extend(section.chars().take_while(|character| {
                left = left.saturating_sub(character.len_utf16());
                left > 0
            }));
            text += "...\n";
        }
    }
    text + if_cut
}

fn sections(toolbox: &Toolbox, tools: &[&ToolEntry]) -> Vec<String> {
    let mut sections = Vec::new();
    for (server, _) in servers_of(toolbox, tools) {
        if let Some(instructions) = &server.instructions {
            let name = shorten(&server.name, MAX_NAME_CHARS);
            sections.push(format!(
                "\nThe server {name} says, of its own tools:\n{instructions}\n"
            ));
        }
    }
    sections
}
