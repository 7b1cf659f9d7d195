//! A catalog as a Python module.

use std::sync::{Arc, OnceLock};

use super::function::Function;
use super::function_names::FunctionNames;
use super::identifiers::RULES;
use super::prompt::{self, Detail, Prompt};
use super::stub::Stub;
use super::types::PythonTypes;
use crate::catalog::{Catalog, Tool, Widening};
use crate::diagnostic::Diagnostic;
use crate::lock::{FUNCTION, Lock, Section};
use crate::pointer::push_step;
use crate::type_names::{Contest, LockedTools};

/// The Python view of a catalog. Names and types are worked out over all of it, on first use, so no
/// selection moves them.
///
/// A method that takes a [`Tool`] panics if the catalog has no tool of that name.
#[derive(Debug)]
pub struct PythonModule {
    catalog: Arc<Catalog>,
    locked: LockedTools,
    /// In the order of the catalog's tools.
    names: OnceLock<Vec<FunctionNames>>,
    types: OnceLock<PythonTypes>,
}

impl PythonModule {
    /// The view of this catalog.
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self::locked(catalog, &Lock::default())
    }

    /// The same, with the names and positions that a lock fixes.
    pub fn locked(catalog: Arc<Catalog>, lock: &Lock) -> Self {
        Self {
            locked: LockedTools::new(&catalog, lock, &RULES),
            catalog,
            names: OnceLock::new(),
            types: OnceLock::new(),
        }
    }

    /// The catalog that it is a view of.
    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    /// The name of a tool's function in the stub.
    pub fn function_name(&self, tool: &Tool) -> &str {
        self.function(tool).name
    }

    /// Each parameter's name in the schema and in Python, in the signature's order.
    pub fn parameters(&self, tool: &Tool) -> &[(String, String)] {
        self.function(tool).parameters
    }

    /// Those of them that may be given by position.
    pub fn positional(&self, tool: &Tool) -> &[(String, String)] {
        let function = self.function(tool);
        &function.parameters[..function.positional]
    }

    /// The source of `protoagent_tools.py` for the selected tools.
    pub fn stub(&self, selected: &dyn Fn(&Tool) -> bool) -> String {
        Stub::new(&self.catalog, self.types(), &self.functions(selected)).render()
    }

    /// The part of that stub which a person reads: the functions and their types.
    pub fn excerpt(&self, selected: &dyn Fn(&Tool) -> bool) -> String {
        Stub::new(&self.catalog, self.types(), &self.functions(selected)).render_excerpt()
    }

    /// The stub as it would be if no shape had been observed.
    pub fn declared_stub(&self, selected: &dyn Fn(&Tool) -> bool) -> String {
        let mut functions = self.functions(selected);
        for function in &mut functions {
            function.observed = None;
        }
        Stub::new(&self.catalog, self.types(), &functions).render()
    }

    /// The names in the stub's `__all__`, in its order.
    pub fn exports(&self, selected: &dyn Fn(&Tool) -> bool) -> Vec<String> {
        let stub = Stub::new(&self.catalog, self.types(), &self.functions(selected));
        stub.exports.into_iter().map(str::to_owned).collect()
    }

    /// A tool's signature on one line of bounded length, for an error message.
    pub fn signature(&self, tool: &Tool) -> String {
        prompt::signature(self.types(), &self.function(tool))
    }

    /// The same with its mark if it is destructive, for a search result.
    pub fn marked_signature(&self, tool: &Tool) -> String {
        self.signature(tool) + prompt::mark(&self.function(tool))
    }

    /// The fields of a tool's declared result on one line of bounded length, such as
    /// `{id: int, title?: str}`. `None` unless that result is a dict with fields.
    pub fn result_fields(&self, tool: &Tool) -> Option<String> {
        let result = self.function(tool).tool.result()?;
        if self.catalog.model().object(result)?.fields.is_empty() {
            return None;
        }
        Some(prompt::fields(&self.types().declared, result))
    }

    /// The selected tools as a model reads them, in at most `budget` characters.
    pub fn prompt(
        &self,
        selected: &dyn Fn(&Tool) -> bool,
        detail: Detail,
        budget: Option<usize>,
    ) -> Prompt {
        prompt::write(self.types(), &self.functions(selected), detail, budget)
    }

    /// Where a type in the stub is wider than its schema's structure, and why.
    pub fn widenings(&self) -> Vec<Diagnostic> {
        let tools = self.catalog.tools();
        let mut found = self.catalog.widenings();
        for (site, reason) in self.types().declared.widenings() {
            let Some(part) = site.part else { continue };
            let mut pointer = String::new();
            let properties = &tools[site.tool].definition().input_schema["properties"];
            if let Some(parameter) = &site.parameter
                && properties.get(parameter).is_some()
            {
                pointer.push_str("/properties");
                push_step(&mut pointer, parameter);
            }
            found.insert(Widening {
                tool: site.tool,
                part,
                pointer,
                reason,
            });
        }
        found.iter().map(|one| one.diagnostic(tools)).collect()
    }

    /// What a lock must hold to keep the selected tools' names and positions as they are.
    pub(crate) fn record(&self, selected: &dyn Fn(&Tool) -> bool) -> Section {
        let functions = self.functions(selected);
        let indexes: Vec<_> = functions.iter().map(|function| function.index).collect();
        let (recorded, mut section) = self.types().record(&self.catalog, &self.locked, &indexes);
        for (function, mut places) in functions.iter().zip(recorded) {
            let entry = places.entry(FUNCTION.to_owned()).or_default();
            self.names()[function.index].record(function.tool, entry);
            section.insert(self.locked.keys[function.index].clone(), places);
        }
        section
    }

    pub(crate) fn locked_tools(&self) -> &LockedTools {
        &self.locked
    }

    pub(crate) fn contests(&self) -> &[Contest] {
        &self.types().declared.names.contests
    }

    fn names(&self) -> &[FunctionNames] {
        self.names
            .get_or_init(|| FunctionNames::allocate(self.catalog.tools(), &self.locked))
    }

    fn types(&self) -> &PythonTypes {
        self.types.get_or_init(|| {
            let functions = self.names().iter().map(|names| names.function.as_str());
            PythonTypes::new(&self.catalog, &self.locked, functions)
        })
    }

    fn function(&self, tool: &Tool) -> Function<'_> {
        let index = self.catalog.index_of(tool.name());
        let index = index.expect("the tool is from this module's catalog");
        Function::new(&self.catalog.tools()[index], index, &self.names()[index])
    }

    fn functions(&self, selected: &dyn Fn(&Tool) -> bool) -> Vec<Function<'_>> {
        let tools = self.catalog.tools().iter().enumerate();
        tools
            .filter(|(_, tool)| selected(tool))
            .map(|(index, tool)| Function::new(tool, index, &self.names()[index]))
            .collect()
    }
}
