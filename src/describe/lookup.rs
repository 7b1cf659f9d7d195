//! Search and descriptions for a person, who may read saved lists, and is told what policy hides.
//!
//! None of this may reach a model: `model_text` has what that is told.

use std::collections::HashSet;
use std::sync::Arc;

use protoagent_generator::internal::{Diagnostic, closest};

use super::model_text::{NO_MATCH, describe_among, no_such_function, summaries};
use super::servers;
use crate::registry::{Refusal, ToolEntry, Toolbox};
use crate::selection::{Fence, Selection};
use crate::text::printable;

pub(crate) struct Lookup {
    /// The tools of a run.
    toolbox: Arc<Toolbox>,
    /// The same, or with the servers that a run wouldn't start.
    every_tool: Arc<Toolbox>,
    selection: Selection,
}

impl Lookup {
    pub(crate) fn new(toolbox: Arc<Toolbox>, selection: Selection) -> Self {
        Self {
            every_tool: Arc::clone(&toolbox),
            toolbox,
            selection,
        }
    }

    pub(crate) fn widen(&mut self, every_tool: Arc<Toolbox>) {
        self.every_tool = every_tool;
    }

    /// Whether the answer to a search may lie with a server that a run wouldn't start.
    pub(crate) fn needs_widening_for_query(&self, query: &str) -> bool {
        !self.selection.is_explicit || self.matches(query).next().is_none()
    }

    /// The same for a description.
    pub(crate) fn needs_widening_for_names(&self, names: &[String]) -> bool {
        let is_known = |name: &String| self.is_tool(name) || self.is_server(name);
        !names.iter().all(is_known)
    }

    /// Why some of those servers, or of their tools, were left out. A run's own are among its warnings.
    pub(crate) fn server_faults(&self) -> impl Iterator<Item = &Diagnostic> {
        let own: HashSet<_> = self.toolbox.faults().map(Diagnostic::message).collect();
        let faults = self.every_tool.faults();
        faults.filter(move |fault| !own.contains(fault.message()))
    }

    /// The best matches that the selection has.
    pub(crate) fn search(&self, query: &str, limit: usize) -> String {
        let text = summaries(&self.toolbox, self.matches(query).take(limit.max(1)));
        if !text.is_empty() {
            text + &servers::absences(&self.toolbox)
        } else if self.refused_matches(query, limit).is_empty() {
            NO_MATCH.to_owned()
        } else {
            "No function that a run could call matches.\n".to_owned()
        }
    }

    /// For each of the best matches of all that the selection lacks, why it does.
    pub(crate) fn refused_matches(&self, query: &str, limit: usize) -> Vec<String> {
        let best = self.every_tool.search(query).take(limit.max(1));
        best.filter_map(|entry| self.refusal_of(entry)).collect()
    }

    pub(crate) fn describe(&self, names: &[String]) -> String {
        let names = names.iter().map(String::as_str);
        let why_not = |name: &str| self.why_not_described(name);
        describe_among(&self.toolbox, &self.selected(), names, why_not)
    }

    /// Whether it names a tool of the selection.
    pub(crate) fn is_tool(&self, name: &str) -> bool {
        self.selected().iter().any(|entry| entry.is_called(name))
    }

    fn is_server(&self, name: &str) -> bool {
        self.selected().iter().any(|entry| is_of(entry, name))
    }

    fn selected(&self) -> Vec<&ToolEntry> {
        let entries = self.toolbox.entries().iter();
        entries.filter(|entry| self.is_selected(entry)).collect()
    }

    fn is_selected(&self, entry: &ToolEntry) -> bool {
        entry.refusal_if_live(&self.selection).is_none()
    }

    fn matches(&self, query: &str) -> impl Iterator<Item = &ToolEntry> {
        let found = self.toolbox.search(query);
        found.filter(|entry| self.is_selected(entry))
    }

    fn refusal_of(&self, entry: &ToolEntry) -> Option<String> {
        let refusal = entry.refusal_if_live(&self.selection)?;
        let mut text = format!("`{}` is {}.", entry.function_name(), refusal.reason());
        if refusal == Refusal::NotAllowed {
            text += &format!(" Add `--allow {}`.", entry.name());
        }
        Some(printable(&text))
    }

    fn why_not_described(&self, name: &str) -> String {
        let entries = self.every_tool.entries();
        let mut named = entries.iter().filter(|entry| entry.is_called(name));
        if let Some(refusal) = named.find_map(|entry| self.refusal_of(entry)) {
            return refusal + "\n";
        }
        let mut of_server = entries.iter().filter(|entry| is_of(entry, name));
        if let Some(entry) = of_server.next() {
            let refusal = entry.refusal_if_live(&self.selection);
            let is_alike = of_server.all(|other| other.refusal_if_live(&self.selection) == refusal);
            return match refusal.filter(|_| is_alike) {
                Some(Refusal::NotAllowed) => {
                    let source = &entry.definition().source;
                    format!("The server {name} is not allowed. Add `--allow {source}`.\n")
                }
                Some(refusal) => format!("The server {name} is {}.\n", refusal.short_reason()),
                None => {
                    format!("A run could call no tool of the server {name}: `list` says why.\n")
                }
            };
        }
        let mut skipped = self.every_tool.skipped().iter();
        if skipped.any(|tool| tool.name.as_deref() == Some(name)) {
            return format!("`{name}` has a broken definition: `check` says how.\n");
        }
        // A run's own tools have the first claim to a suggestion.
        let fence = Fence::default();
        let near = closest(name, entries.iter().map(ToolEntry::function_name));
        match near.filter(|_| self.toolbox.nearest_function(name, &fence).is_none()) {
            Some(near) => format!("There is no function `{name}`. Did you mean `{near}`?\n"),
            None => no_such_function(&self.toolbox, &fence, name),
        }
    }
}

fn is_of(entry: &ToolEntry, server: &str) -> bool {
    entry.definition().source.server() == Some(server)
}
