//! One language's fixed names, for the tools of one catalog.

use foldhash::HashSet;

use crate::catalog::Tool;
use crate::diagnostic::{Diagnostic, quoted};
use crate::lock::{FUNCTION, Lock, PlaceNames, Rules, Section, ToolNames, check_section};
use crate::names::Scope;
use crate::source_id::SourceId;

/// What the lock fixes for each tool, or else what the tool's pulled file does.
#[derive(Debug, Default)]
pub struct LockedTools {
    /// Each tool's key in a lock.
    pub keys: Vec<String>,
    /// Each tool's names, which are empty if none is fixed.
    pub tools: Vec<ToolNames>,
    /// Every function's name, as [`Rules::identity`] gives it. The names of tools that have gone
    /// are among them, so that none is given to another.
    pub functions: HashSet<String>,
    /// The same for types.
    pub types: HashSet<String>,
    /// Why the names in a pulled file weren't used.
    pub faults: Vec<Diagnostic>,
}

impl LockedTools {
    pub fn new(tools: &[Tool], lock: &Lock, rules: &Rules) -> Self {
        let section = lock.section(rules.language);
        let mut locked = Self {
            keys: keys(tools),
            ..Self::default()
        };
        locked.reserve(section, rules);
        let mut pinned = locked.pinned(tools, section, rules);
        locked.reserve(&pinned, rules);
        for key in &locked.keys {
            let names = section.get(key).cloned().or_else(|| pinned.remove(key));
            locked.tools.push(names.unwrap_or_default());
        }
        locked
    }

    pub fn place(&self, tool: usize, place: &str) -> Option<&PlaceNames> {
        self.tools[tool].get(place)
    }

    pub fn name(&self, tool: usize, place: &str) -> Option<&str> {
        self.place(tool, place)?.name.as_deref()
    }

    /// The names in pulled files, for the tools that `section` lacks. Its own names come first.
    fn pinned(&mut self, tools: &[Tool], section: &Section, rules: &Rules) -> Section {
        let mut pinned = Section::new();
        for (tool, key) in tools.iter().zip(&self.keys) {
            let names = tool.definition().pinned.names(rules.language);
            if !names.is_empty() && !section.contains_key(key) {
                pinned.insert(key.clone(), names.clone());
            }
        }
        for entry in pinned.values_mut().flat_map(ToolNames::values_mut) {
            let is_taken = |name: &str| {
                self.types.contains(name) || self.functions.contains((rules.identity)(name))
            };
            entry.name.take_if(|name| is_taken(name));
            entry.shared.take_if(|name| is_taken(name));
            entry.aliases.retain(|name| !is_taken(name));
        }
        for fault in check_section(&pinned, rules) {
            let key = &fault.path[0];
            if pinned.remove(key).is_some() {
                let message = format!(
                    "the names that were pulled with {} are ignored, since {}",
                    quoted(key),
                    fault.message
                );
                let help = "`pull` all the tools into one file";
                self.faults.push(Diagnostic::new(message).with_help(help));
            }
        }
        pinned
    }

    fn reserve(&mut self, section: &Section, rules: &Rules) {
        for (place, entry) in section.values().flatten() {
            if place == FUNCTION {
                let function = entry.name.as_deref().map(rules.identity);
                self.functions.extend(function.map(str::to_owned));
            } else {
                self.types.extend(entry.all_names().map(str::to_owned));
            }
        }
    }
}

/// A server's tool goes by its server and its own name. Its name in the catalog can be taken by
/// another server's tool.
fn keys(tools: &[Tool]) -> Vec<String> {
    let key = |tool: &Tool| {
        let definition = tool.definition();
        match &definition.source {
            SourceId::Mcp(_) => format!("{}/{}", definition.source, definition.source_name),
            _ => definition.name.clone(),
        }
    };
    let mut scope = Scope::default();
    let keys = tools.iter().map(|tool| scope.numbered(&key(tool), "#"));
    keys.collect()
}
