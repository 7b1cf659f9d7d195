//! A host's tools at one moment. A run keeps the toolbox that it started with.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use heck::ToSnakeCase;
use protoagent_generator::internal::{
    Catalog, DEFAULT_SET, Definition, Diagnostic, Language, NEVER_BRIDGED, NamesFile, PythonModule,
    Tool, Views, closest,
};
use serde_json::{Map, Value, json};

use super::entry::ToolEntry;
use super::gather::{GatheredTools, could_take_name};
use super::servers::{self, ServerState};
use crate::blocking::off_thread;
use crate::digest::digest;
use crate::guest::Helper;
use crate::search::SearchIndex;
use crate::selection::{Fence, Selection, Selector};
use crate::shapes::Known;
use crate::sources::{Listing, SkippedTool};
use crate::{Error, Via, lock};

/// Runs with different fences have different stubs.
const MAX_STUBS: usize = 16;

/// A stub that is written or being written, so that runs which come together share the work.
type SharedStub = Shared<BoxFuture<'static, Result<Arc<Stub>, Error>>>;

pub(crate) struct Toolbox {
    python: Arc<PythonModule>,
    names: Arc<NamesFile>,
    /// One for each of the catalog's tools, in its order, which is by name.
    entries: Vec<ToolEntry>,
    skipped: Vec<SkippedTool>,
    /// For each tool that got a number, the name that was taken.
    numbered: HashMap<String, String>,
    servers: Vec<ServerState>,
    selection: Arc<Selection>,
    stubs: Mutex<HashMap<Fence, SharedStub>>,
    search_index: OnceLock<SearchIndex>,
}

/// What a guest is told of a run's tools.
#[derive(PartialEq, Eq)]
pub(crate) struct Stub {
    /// The fence that it was made for.
    pub(crate) fence: Fence,
    /// `protoagent_tools.py`.
    pub(crate) source: String,
    /// That of `source`, which is too long to hash again for each guest.
    pub(crate) digest: String,
    /// JSON with each function's signature and result, for the hints after an error.
    pub(crate) signatures: String,
}

impl Toolbox {
    /// Reads every definition, so it is slow.
    pub(super) fn build(
        listings: &[Arc<dyn Listing>],
        servers: Vec<ServerState>,
        idle_servers: &[String],
        selection: Arc<Selection>,
        shapes: &Known,
        names: Arc<NamesFile>,
    ) -> Result<Self, Error> {
        let mut gathered = GatheredTools::default();
        let mut fatal = Vec::new();
        for listing in listings {
            match listing.tools() {
                Ok(listed) => gathered.add(listed),
                Err(error) => fatal.extend(error.into_faults()),
            }
        }
        gathered.place_prefixed(&servers);
        let GatheredTools {
            definitions,
            mut backends,
            mut skipped,
            numbered,
            mut fakes,
            ..
        } = gathered;
        for fault in servers.iter().filter_map(|server| server.fault.clone()) {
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
            let ignored = catalog.tools().iter().flat_map(Tool::ignored_faults);
            fatal.extend(ignored.cloned());
            return Err(Error::from_faults(fatal));
        }

        let python = Arc::new(PythonModule::locked(Arc::new(catalog), names.lock()));
        let mut entries = Vec::new();
        for (position, tool) in python.catalog().tools().iter().enumerate() {
            let name = &tool.definition().name;
            let real = backends.remove(name).flatten();
            let backend = match fakes.remove(name) {
                Some(fake) => Some(fake.in_place_of(real.as_deref())),
                None => real,
            };
            let is_named_otherwise_in = |list: &[Selector]| {
                has_other_name_in(list, tool.definition(), &numbered, idle_servers)
            };
            entries.push(ToolEntry::new(
                Arc::clone(&python),
                position,
                backend,
                &selection,
                is_named_otherwise_in,
            ));
        }
        // After a typo, a test would reach the real tool.
        if let Some(name) = fakes.keys().next() {
            let error = Error::new(format!("can't fake `{name}`: no tool has that name"));
            let help = "a server's tools are known only if `allow` selects some";
            return Err(error.suggesting(name, entries.iter().map(ToolEntry::name), help));
        }
        Ok(Self {
            python,
            names,
            entries,
            skipped,
            numbered,
            servers,
            selection,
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

    pub(crate) fn names(&self) -> &NamesFile {
        &self.names
    }

    /// The tools' names in each language.
    pub(crate) fn views(&self) -> Views<'_> {
        Views::new(&self.python, self.names.lock())
    }

    /// Where the names file doesn't fit the tools that a script can call. That stops no run.
    pub(super) fn name_warnings(&self) -> Vec<String> {
        let bridged = one_of(&self.bridged(&Fence::default()));
        let found = self
            .names
            .findings(&self.views(), &bridged, &[Language::Python]);
        let all = found.faults.iter().chain(&found.warnings);
        all.map(ToString::to_string).collect()
    }

    pub(crate) fn entries(&self) -> &[ToolEntry] {
        &self.entries
    }

    pub(crate) fn skipped(&self) -> &[SkippedTool] {
        &self.skipped
    }

    /// Why tools and servers were left out.
    pub(crate) fn faults(&self) -> impl Iterator<Item = &Diagnostic> {
        self.skipped.iter().map(|skipped| &skipped.fault)
    }

    /// The tools that generated text covers.
    pub(crate) fn generated(&self) -> Vec<&ToolEntry> {
        let entries = self.entries.iter();
        entries.filter(|entry| entry.is_generated()).collect()
    }

    pub(crate) fn servers(&self) -> &[ServerState] {
        &self.servers
    }

    /// What was changed to keep a tool callable: its name, or a part of its schemas.
    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let entries = self.entries.iter();
        let callable =
            entries.filter(|entry| entry.refusal(Via::Direct, &Fence::default()).is_none());
        callable.flat_map(|entry| {
            let widenings = entry.tool().warnings().iter().map(ToString::to_string);
            self.renaming(entry).into_iter().chain(widenings)
        })
    }

    /// A warning for each tool that got a number, since another has its name.
    pub(crate) fn renamings(&self) -> impl Iterator<Item = Diagnostic> {
        let renamings = self.entries.iter().filter_map(|entry| self.renaming(entry));
        renamings.map(Diagnostic::new)
    }

    fn renaming(&self, entry: &ToolEntry) -> Option<String> {
        let taken = self.numbered.get(entry.name())?;
        let Definition {
            name,
            source,
            source_name,
            ..
        } = entry.definition();
        Some(format!(
            "`{source_name}` of {source} is named `{name}`, since another tool is `{taken}`"
        ))
    }

    /// Why there is no tool of this name, where a fault is the cause and policy isn't.
    pub(crate) fn why_missing(&self, name: &str, fence: &Fence) -> Option<String> {
        if self.get(name).is_some() || !self.selection.would_allow(name, fence) {
            return None;
        }
        let is_it = |skipped: &&SkippedTool| skipped.name.as_deref() == Some(name);
        if let Some(skipped) = self.skipped.iter().find(is_it) {
            let cause = skipped.fault.message();
            return Some(format!(
                "`{name}` can't be used, since its definition is broken: {cause}"
            ));
        }
        let selector = Selector::Name(name.to_owned());
        let servers = self.servers.iter();
        let mut concerned =
            servers.filter(|server| server.is_missing() && selector.may_concern(&server.source));
        concerned.find_map(ServerState::absence)
    }

    /// The same for each tool that a script seems to use.
    pub(crate) async fn missing_from(&self, script: &str, fence: &Fence) -> Vec<String> {
        if self.skipped.is_empty() {
            return Vec::new();
        }
        let words = servers::find_names_used_in(script).await;
        let broken = self
            .skipped
            .iter()
            .filter_map(|skipped| skipped.name.as_deref());
        let used = broken
            .filter(|name| words.contains(*name) || words.contains(name.to_snake_case().as_str()));
        let mut causes: Vec<_> = used
            .filter_map(|name| self.why_missing(name, fence))
            .collect();
        let used = self
            .servers
            .iter()
            .filter(|server| server.is_missing() && servers::has_tool_of(&words, &server.name));
        causes.extend(used.filter_map(ServerState::absence));
        causes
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

    /// What a script inside `fence` calls a helper. `namespace.py` has the same rule.
    pub(crate) fn helper_name(&self, helper: Helper, fence: &Fence) -> String {
        let mut name = helper.usual_name().to_owned();
        let is_taken = |name: &str| {
            let mut entries = self.entries.iter();
            entries.any(|entry| entry.function_name() == name && entry.is_bridged(fence))
        };
        while is_taken(&name) {
            name.push('_');
        }
        name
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
        let stub = self.shared_stub(fence).await;
        if stub.is_err() {
            lock(&self.stubs).remove(fence);
        }
        stub
    }

    /// The caller must poll it: until then, a new one keeps this toolbox alive.
    fn shared_stub(self: &Arc<Self>, fence: &Fence) -> SharedStub {
        let mut stubs = lock(&self.stubs);
        if let Some(stub) = stubs.get(fence) {
            return stub.clone();
        }
        if stubs.len() >= MAX_STUBS {
            // Those that a run is waiting for stay.
            stubs.retain(|_, stub| stub.strong_count() > Some(1));
        }
        let (toolbox, own_fence) = (Arc::clone(self), fence.clone());
        let writing = off_thread(move || Arc::new(toolbox.write_stub(own_fence)));
        let stub = writing.boxed().shared();
        stubs.insert(fence.clone(), stub.clone());
        stub
    }

    fn write_stub(&self, fence: Fence) -> Stub {
        let bridged = self.bridged(&fence);
        let mut signatures = Map::new();
        for entry in &bridged {
            let result_fields = self.python.result_fields(entry.tool());
            let about = json!({"signature": entry.signature(), "result_fields": result_fields});
            signatures.insert(entry.function_name().to_owned(), about);
        }
        let source = self.python.stub(&one_of(&bridged));
        Stub {
            digest: digest([source.as_bytes()]),
            source,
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

/// Whether `deny` or `ask` has a name that a clash took from a tool, or that a server which isn't
/// running could give it. A name may depend on the servers that run, but a restriction must not.
fn has_other_name_in(
    list: &[Selector],
    tool: &Definition,
    numbered: &HashMap<String, String>,
    idle_servers: &[String],
) -> bool {
    let mut names = list.iter().filter_map(Selector::tool_name);
    names.any(|name| {
        let number = name.strip_prefix(&format!("{}_", tool.name));
        let is_numbered_form = number.is_some_and(|number| number.parse::<u8>().is_ok());
        numbered.get(&tool.name).is_some_and(|taken| taken == name)
            || (is_numbered_form
                && idle_servers
                    .iter()
                    .any(|server| could_take_name(server, tool)))
    })
}
