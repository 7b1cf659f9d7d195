//! Puts the tools of every source under one set of names.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use protoagent_generator::internal::Definition;

use super::servers::ServerState;
use crate::sources::{Backend, Fake, IfNameIsTaken, ListedTool, ListedTools, SkippedTool};

/// The tools of the sources so far.
#[derive(Default)]
pub(super) struct GatheredTools {
    pub(super) definitions: Vec<Definition>,
    pub(super) backends: HashMap<String, Option<Arc<dyn Backend>>>,
    pub(super) skipped: Vec<SkippedTool>,
    /// For each tool that got a number, the name that was taken.
    pub(super) numbered: HashMap<String, String>,
    pub(super) fakes: BTreeMap<String, Fake>,
    /// Tools whose names we made, which wait for all others to have theirs.
    unplaced: Vec<ListedTool>,
}

impl GatheredTools {
    pub(super) fn add(&mut self, listed: ListedTools) {
        self.skipped.extend(listed.skipped);
        self.fakes.extend(listed.fakes);
        for tool in listed.tools {
            let name = &tool.definition.name;
            match (self.backends.contains_key(name), listed.if_name_is_taken) {
                (_, IfNameIsTaken::Number) => self.unplaced.push(tool),
                (true, IfNameIsTaken::GiveWay) => {}
                (true, IfNameIsTaken::Skip) => {
                    let fault = tool
                        .definition
                        .name_fault("the host has a tool of this name")
                        .with_help("rename the user tool");
                    self.skipped.push((name.clone(), fault).into());
                }
                // The catalog refuses two of one name, and says where each is from.
                (true, IfNameIsTaken::Fail) | (false, _) => self.place(tool),
            }
        }
    }

    /// Names the servers' tools, the same in any order. Of several that want one name, the tool of
    /// the server with the longest name has it, or else the tool that spells it so itself.
    pub(super) fn place_prefixed(&mut self, servers: &[ServerState]) {
        let mut tools = std::mem::take(&mut self.unplaced);
        // Until a missing server comes, such a name could lead to the wrong tool.
        for server in servers.iter().filter(|server| server.is_missing()) {
            tools.retain(|tool| !could_take_name(&server.name, &tool.definition));
        }
        tools.sort_by_cached_key(|ListedTool { definition, .. }| {
            let server = server_of(definition);
            let is_ours = definition.name != definition.source_name;
            (
                Reverse(server.len()),
                is_ours,
                definition.source_name.clone(),
            )
        });
        let mut clashing = Vec::new();
        for tool in tools {
            // A saved definition has no backend, and the catalog refuses it.
            match self.backends.get(&tool.definition.name) {
                Some(Some(_)) => clashing.push(tool),
                Some(None) | None => self.place(tool),
            }
        }
        for mut tool in clashing {
            let taken = tool.definition.name.clone();
            let mut number = 2;
            while self.backends.contains_key(&tool.definition.name) {
                tool.definition.name = format!("{taken}_{number}");
                number += 1;
            }
            self.numbered.insert(tool.definition.name.clone(), taken);
            self.place(tool);
        }
    }

    fn place(&mut self, tool: ListedTool) {
        self.backends
            .insert(tool.definition.name.clone(), tool.backend);
        self.definitions.push(tool.definition);
    }
}

/// Whether this server, were it running, could take the tool's name from it.
pub(super) fn could_take_name(server: &str, tool: &Definition) -> bool {
    let own_server = server_of(tool);
    let is_ahead = !own_server.is_empty() && server.len() > own_server.len();
    is_ahead && tool.name.starts_with(&format!("{server}_"))
}

fn server_of(tool: &Definition) -> &str {
    tool.source.server().unwrap_or_default()
}
