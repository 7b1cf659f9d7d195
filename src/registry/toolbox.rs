//! A host's tools at one moment. A run keeps the toolbox that it started with.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use heck::ToSnakeCase;
use protoagent_generator::internal::{
    Catalog, DEFAULT_SET, Definition, Diagnostic, NEVER_BRIDGED, PythonModule, Tool, closest,
};
use serde_json::{Map, Value, json};

use super::entry::ToolEntry;
use crate::blocking::off_thread;
use crate::search::SearchIndex;
use crate::selection::{Fence, Selection, Selector};
use crate::shapes::Known;
use crate::sources::{Backend, IfNameIsTaken, ListedTools, Listing, SkippedTool};
use crate::{Error, lock};

/// Runs with different fences have different stubs.
const MAX_STUBS: usize = 16;

pub(crate) struct Toolbox {
    python: Arc<PythonModule>,
    /// One for each of the catalog's tools, in its order, which is by name.
    entries: Vec<ToolEntry>,
    skipped: Vec<SkippedTool>,
    stubs: Mutex<HashMap<Fence, Arc<Stub>>>,
    search_index: OnceLock<SearchIndex>,
}

/// What a guest is told of a run's tools.
#[derive(PartialEq, Eq)]
pub(crate) struct Stub {
    /// The fence that it was made for.
    pub(crate) fence: Fence,
    /// `protoagent_tools.py`.
    pub(crate) source: String,
    /// JSON with each function's signature and result, for the hints after an error.
    pub(crate) signatures: String,
}

impl Toolbox {
    /// Reads every definition, so it is slow.
    pub(super) fn build(
        listings: &[Arc<dyn Listing>],
        failed_servers: Vec<Diagnostic>,
        selection: &Selection,
        shapes: &Known,
    ) -> Result<Self, Error> {
        let mut gathered = GatheredTools::default();
        let mut fatal = Vec::new();
        for listing in listings {
            match listing.tools() {
                Ok(listed) => gathered.add(listed),
                Err(error) => fatal.extend(error.into_faults()),
            }
        }
        let GatheredTools {
            definitions,
            mut backends,
            mut skipped,
        } = gathered;
        for fault in failed_servers {
            skipped.push(SkippedTool { name: None, fault });
        }
        let catalog = match Catalog::with_shapes(definitions, shapes) {
            Ok(catalog) => catalog,
            Err(clashes) => return Err(Error::from_faults([fatal, clashes].concat())),
        };
        skipped.extend(catalog.faults().iter().cloned().map(SkippedTool::from));
        if !fatal.is_empty() {
            // With the rest, so that one report has all that needs mending.
            fatal.extend(skipped.into_iter().map(|skipped| skipped.fault));
            return Err(Error::from_faults(fatal));
        }

        let python = Arc::new(PythonModule::new(Arc::new(catalog)));
        let mut entries = Vec::new();
        for (position, tool) in python.catalog().tools().iter().enumerate() {
            let backend = backends.remove(&tool.definition().name).flatten();
            entries.push(ToolEntry::new(
                Arc::clone(&python),
                position,
                backend,
                selection,
            ));
        }
        Ok(Self {
            python,
            entries,
            skipped,
            stubs: Mutex::default(),
            search_index: OnceLock::new(),
        })
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        self.python.catalog()
    }

    pub(crate) fn python(&self) -> &PythonModule {
        &self.python
    }

    pub(crate) fn entries(&self) -> &[ToolEntry] {
        &self.entries
    }

    pub(crate) fn skipped(&self) -> &[SkippedTool] {
        &self.skipped
    }

    pub(crate) fn get(&self, name: &str) -> Option<&ToolEntry> {
        let position = self
            .entries
            .binary_search_by(|entry| entry.name().cmp(name));
        self.entries.get(position.ok()?)
    }

    /// The tools that a script inside `fence` could call.
    pub(crate) fn bridged<'a>(&'a self, fence: &Fence) -> Vec<&'a ToolEntry> {
        self.entries
            .iter()
            .filter(|entry| entry.is_bridged(fence))
            .collect()
    }

    /// The function that `name` most likely stands for: misspelt, or without its server's prefix.
    pub(crate) fn nearest_function(&self, name: &str, fence: &Fence) -> Option<&str> {
        let bridged = self.bridged(fence);
        let wanted = name.to_snake_case();
        for entry in &bridged {
            if entry.definition().source_name.to_snake_case() == wanted {
                return Some(entry.function_name());
            }
        }
        closest(name, bridged.iter().map(|entry| entry.function_name()))
    }

    /// The tools that match `query`, best first.
    pub(crate) fn search(&self, query: &str) -> impl Iterator<Item = &ToolEntry> {
        let index = self
            .search_index
            .get_or_init(|| SearchIndex::new(&self.python));
        index
            .rank(query)
            .into_iter()
            .map(|position| &self.entries[position])
    }

    /// The words of a run's fence that may be typos.
    pub(crate) fn unknown_selectors<'a>(
        &'a self,
        fence: &'a Fence,
    ) -> impl Iterator<Item = &'a Selector> {
        let selectors = fence.selectors().iter();
        selectors.filter(|selector| match selector.tool_name() {
            Some(name) => !is_reserved(name) && self.get(name).is_none(),
            None => !self.has_match(selector),
        })
    }

    pub(super) fn has_match(&self, selector: &Selector) -> bool {
        let matches = |entry: &ToolEntry| selector.matches(entry.definition());
        match selector.tool_name() {
            Some(name) => self.get(name).is_some_and(matches),
            None => self.entries.iter().any(matches),
        }
    }

    /// The stub of a run inside `fence`. It is the same `Arc` for as long as it is kept.
    pub(crate) async fn stub(self: &Arc<Self>, fence: &Fence) -> Result<Arc<Stub>, Error> {
        if let Some(stub) = lock(&self.stubs).get(fence) {
            return Ok(Arc::clone(stub));
        }
        let (toolbox, fence) = (Arc::clone(self), fence.clone());
        let stub = Arc::new(off_thread(move || toolbox.write_stub(fence)).await?);
        let mut stubs = lock(&self.stubs);
        if stubs.len() == MAX_STUBS {
            stubs.clear();
        }
        Ok(Arc::clone(stubs.entry(stub.fence.clone()).or_insert(stub)))
    }

    fn write_stub(&self, fence: Fence) -> Stub {
        let bridged = self.bridged(&fence);
        let mut signatures = Map::new();
        for entry in &bridged {
            let result_fields = self.python.result_fields(entry.tool());
            let about = json!({"signature": entry.signature(), "result_fields": result_fields});
            signatures.insert(entry.function_name().to_owned(), about);
        }
        Stub {
            source: self.python.stub(&one_of(&bridged)),
            signatures: Value::Object(signatures).to_string(),
            fence,
        }
    }
}

/// The choice of these tools, in the form that the generator takes.
pub(crate) fn one_of<'a>(entries: &[&'a ToolEntry]) -> impl Fn(&Tool) -> bool + use<'a> {
    let names: HashSet<&str> = entries.iter().map(|entry| entry.name()).collect();
    move |tool| names.contains(tool.definition().name.as_str())
}

/// Whether the name means something to every host, even one that has no such tool.
pub(super) fn is_reserved(name: &str) -> bool {
    DEFAULT_SET.contains(&name) || NEVER_BRIDGED.contains(&name)
}

/// The tools of the sources so far.
#[derive(Default)]
struct GatheredTools {
    definitions: Vec<Definition>,
    backends: HashMap<String, Option<Arc<dyn Backend>>>,
    skipped: Vec<SkippedTool>,
}

impl GatheredTools {
    fn add(&mut self, listed: ListedTools) {
        self.skipped.extend(listed.skipped);
        for tool in listed.tools {
            let name = tool.definition.name.clone();
            match (self.backends.contains_key(&name), listed.if_name_is_taken) {
                (true, IfNameIsTaken::GiveWay) => {}
                (true, IfNameIsTaken::Skip) => {
                    let fault = tool
                        .definition
                        .name_fault("the host has a tool of this name");
                    self.skipped
                        .push((name, fault.with_help("rename the user tool")).into());
                }
                // The catalog refuses two of one name, and says where each is from.
                (true, IfNameIsTaken::Fail) | (false, _) => {
                    self.backends.insert(name, tool.backend);
                    self.definitions.push(tool.definition);
                }
            }
        }
    }
}
