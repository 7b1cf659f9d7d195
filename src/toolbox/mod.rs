//! A host's tools at one moment, each with its standing. A run keeps the one that it started with.

mod vet;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use protoagent_generator::internal::{
    self as generator, Catalog, DEFAULT_SET, Definition, Diagnostic, NEVER_BRIDGED,
};

pub(crate) use vet::Vetter;

use crate::dispatch::validation::Validators;
use crate::selection::{Fence, Selection, Selector};
use crate::sources::{Backend, Gathered};
use crate::{Error, Via, lock, search, shapes};

/// Runs with different fences have different stubs.
const MAX_STUBS: usize = 16;

pub(crate) struct Toolbox {
    pub(crate) catalog: Arc<Catalog>,
    entries: HashMap<String, Entry>,
    /// What was skipped, with the tool's name where it is known.
    pub(crate) faults: Vec<(String, Diagnostic)>,
    stubs: Mutex<HashMap<Fence, Arc<str>>>,
    index: OnceLock<search::Index>,
}

pub(crate) struct Entry {
    pub(crate) backend: Backend,
    pub(crate) validators: Validators,
    is_named: bool,
    is_default: bool,
    cut: Option<Refusal>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Refusal {
    NeverBridged,
    Denied,
    DefinitionOnly,
    NotAllowed,
    Fenced,
}

impl Refusal {
    /// Words that follow the tool's name and "is".
    pub(crate) fn reason(self) -> &'static str {
        match self {
            Self::NeverBridged => "never bridged: it needs a person or starts an agent",
            Self::Denied => "on the deny list",
            Self::DefinitionOnly => "only a definition, with nothing behind it",
            Self::NotAllowed => "not allowed",
            Self::Fenced => "outside the fence",
        }
    }
}

impl Toolbox {
    pub(crate) fn new(
        gathered: Gathered,
        selection: &Selection,
        shapes: &shapes::Known,
    ) -> Result<Self, Error> {
        let Gathered {
            definitions,
            mut backends,
            mut faults,
            ..
        } = gathered;
        let catalog = Arc::new(Catalog::with_shapes(definitions, shapes).map_err(Error)?);
        faults.extend_from_slice(catalog.faults());
        let entry = |tool: &generator::Tool| {
            let tool = tool.definition();
            let (name, backend) = backends.remove_entry(&tool.name)?;
            let is_ours = matches!(backend, Backend::Builtin(_) | Backend::Host { .. });
            let is_denied = selection.deny.iter().any(|selector| selector.matches(tool));
            let entry = Entry {
                backend,
                validators: Validators::default(),
                is_named: selection
                    .allow
                    .iter()
                    .any(|selector| selector.matches(tool)),
                is_default: selection.uses_default_set
                    && is_ours
                    && DEFAULT_SET.contains(&name.as_str()),
                cut: is_denied
                    .then_some(Refusal::Denied)
                    .or((!selection.fence.admits(tool)).then_some(Refusal::Fenced)),
            };
            Some((name, entry))
        };
        let entries = catalog.tools().iter().filter_map(entry).collect();
        Ok(Self {
            catalog,
            entries,
            faults,
            stubs: Mutex::default(),
            index: OnceLock::new(),
        })
    }

    pub(crate) fn get(&self, name: &str) -> Option<(&generator::Tool, &Entry)> {
        self.catalog.get(name).zip(self.entries.get(name))
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&generator::Tool, &Entry)> {
        self.catalog
            .tools()
            .iter()
            .filter_map(|tool| Some((tool, self.entries.get(&tool.definition().name)?)))
    }

    /// Whether a script inside `fence` could call `tool`. Its stub and its dispatch both go by this.
    pub(crate) fn bridges(&self, tool: &generator::Tool, fence: &Fence) -> bool {
        let tool = tool.definition();
        self.entries
            .get(&tool.name)
            .is_some_and(|entry| entry.refusal(tool, Via::Ptc, fence).is_none())
    }

    /// Whether `preview`, `generate` and `pull` include `tool`.
    pub(crate) fn covers(&self, tool: &generator::Tool, selection: &Selection) -> bool {
        let tool = tool.definition();
        let is_covered = |entry: &Entry| {
            !entry.is_never_bridged(tool)
                && entry.cut.is_none()
                && (entry.is_named || !selection.is_explicit)
        };
        self.entries.get(&tool.name).is_some_and(is_covered)
    }

    /// The words of a run's fence that may be typos. They are no error, since a subagent's list can serve many hosts.
    pub(crate) fn strays_in<'a>(&self, fence: &'a Fence) -> impl Iterator<Item = &'a Selector> {
        let is_usual = |name: &str| DEFAULT_SET.contains(&name) || NEVER_BRIDGED.contains(&name);
        fence
            .selectors()
            .iter()
            .filter(move |selector| match selector.tool_name() {
                Some(name) => !is_usual(name) && self.get(name).is_none(),
                None => !self
                    .catalog
                    .tools()
                    .iter()
                    .any(|tool| selector.matches(tool.definition())),
            })
    }

    pub(crate) fn stub(&self, fence: &Fence) -> Arc<str> {
        let mut stubs = lock(&self.stubs);
        if let Some(stub) = stubs.get(fence) {
            return Arc::clone(stub);
        }
        if stubs.len() == MAX_STUBS {
            stubs.clear();
        }
        let stub = self
            .catalog
            .python(&|tool| self.bridges(tool, fence))
            .into();
        stubs.insert(fence.clone(), Arc::clone(&stub));
        stub
    }

    pub(crate) fn index(&self) -> &search::Index {
        self.index
            .get_or_init(|| search::Index::new(self.catalog.tools()))
    }
}

impl Entry {
    fn is_never_bridged(&self, tool: &Definition) -> bool {
        tool.is_never_bridged()
            || matches!(
                self.backend,
                Backend::Host {
                    needs_person: true,
                    ..
                }
            )
    }

    /// Why a call can't reach this tool. A script is refused whatever a direct call is, and more.
    pub(crate) fn refusal(&self, tool: &Definition, via: Via, fence: &Fence) -> Option<Refusal> {
        if via == Via::Ptc && self.is_never_bridged(tool) {
            Some(Refusal::NeverBridged)
        } else if self.cut == Some(Refusal::Denied) {
            self.cut
        } else if matches!(self.backend, Backend::DefinitionOnly) {
            Some(Refusal::DefinitionOnly)
        } else if !self.is_named && !self.is_default {
            Some(Refusal::NotAllowed)
        } else {
            self.cut
                .or((!fence.admits(tool)).then_some(Refusal::Fenced))
        }
    }

    pub(crate) fn hash(&self) -> Option<&str> {
        match &self.backend {
            Backend::User(tool) => Some(tool.hash()),
            _ => None,
        }
    }
}
