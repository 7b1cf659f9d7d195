//! One language's fixed names, for the tools of one catalog.

use foldhash::HashSet;

use crate::catalog::{Catalog, Tool};
use crate::diagnostic::{Diagnostic, quoted};
use crate::lock::{
    COMPONENTS, FUNCTION, Lock, PlaceNames, Rules, Section, ToolNames, check_section,
};
use crate::names::Scope;
use crate::source_id::SourceId;

/// What the lock fixes for each tool, or else what the tool's pulled file does.
#[derive(Debug, Default)]
pub struct LockedTools {
    /// Each tool's key in a lock, and after those the key of each API's components.
    pub keys: Vec<String>,
    /// The names under each key, which are empty if none is fixed.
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
    pub fn new(catalog: &Catalog, lock: &Lock, rules: &Rules) -> Self {
        let tools = catalog.tools();
        let section = lock.section(rules.language);
        let mut locked = Self {
            keys: keys(catalog),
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
            let definition = tool.definition();
            for (place, names) in definition.pinned.names(rules.language) {
                // One of an API's operations carries the names of its components.
                let key = match place.starts_with(COMPONENTS) {
                    true => api_key(definition.source.api()),
                    false => key.clone(),
                };
                if !section.contains_key(&key) {
                    pinned
                        .entry(key)
                        .or_default()
                        .insert(place.clone(), names.clone());
                }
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
fn keys(catalog: &Catalog) -> Vec<String> {
    let key = |tool: &Tool| {
        let definition = tool.definition();
        match &definition.source {
            SourceId::Mcp(_) | SourceId::OpenApi(_) => {
                format!("{}/{}", definition.source, definition.source_name)
            }
            _ => definition.name.clone(),
        }
    };
    let mut scope = Scope::default();
    let apis = catalog.model().apis.iter();
    let apis: Vec<_> = apis.map(|api| api_key(api.name.as_deref())).collect();
    scope.reserve(&apis);
    let keys = catalog
        .tools()
        .iter()
        .map(|tool| scope.numbered(&key(tool), "#"));
    keys.chain(apis).collect()
}

/// The key of an API's components. A document that is read as a file of definitions has no name.
pub fn api_key(name: Option<&str>) -> String {
    name.map_or_else(|| "openapi".to_owned(), |name| format!("openapi:{name}"))
}
