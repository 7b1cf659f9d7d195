//! The text of a builder's tools.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::catalog::{Catalog, Tool};
use crate::diagnostic::Diagnostic;
use crate::lock::Language;
use crate::names_file::{NamesFile, Views};
use crate::python::PythonModule;

/// What [`Builder::render`](crate::Builder::render) read. Each text is made when it is asked for.
pub struct Rendered {
    python: PythonModule,
    names: NamesFile,
    has_names_file: bool,
    selected: BTreeSet<String>,
    warnings: Vec<String>,
}

impl Rendered {
    /// `unread` are the faults of the entries that never became definitions.
    pub(super) fn new(
        catalog: Catalog,
        names: Option<NamesFile>,
        selected: BTreeSet<String>,
        unread: &[Diagnostic],
    ) -> Self {
        let skipped = |fault: &Diagnostic| format!("skipped: {fault}");
        let mut warnings: Vec<_> = unread.iter().map(skipped).collect();
        for (name, fault) in catalog.faults() {
            if selected.contains(name) {
                warnings.push(skipped(fault));
            }
        }
        for tool in catalog.tools() {
            if selected.contains(tool.name()) {
                warnings.extend(tool.warnings().iter().map(ToString::to_string));
            }
        }
        let has_names_file = names.is_some();
        let names = names.unwrap_or_default();
        Self {
            python: PythonModule::locked(Arc::new(catalog), names.lock()),
            names,
            has_names_file,
            selected,
            warnings,
        }
    }

    /// Warns of fixed names that don't fit the tools, or fails for those that can't.
    pub(super) fn check_names(&mut self, languages: &[Language]) -> Result<(), Vec<Diagnostic>> {
        let views = self.views();
        let selected = |tool: &Tool| self.has(tool);
        let mut found = self.names.findings(&views, &selected, languages);
        if !found.faults.is_empty() {
            return Err(found.faults);
        }
        if self.has_names_file {
            let staleness = self.names.staleness(&views, &selected, languages);
            found.warnings.extend(staleness);
        }
        self.warnings
            .extend(found.warnings.iter().map(ToString::to_string));
        Ok(())
    }

    /// The Rust bindings.
    pub fn rust(&self) -> String {
        self.views().rust().source(&|tool| self.has(tool))
    }

    /// The Python stub.
    pub fn python(&self) -> String {
        self.python.stub(&|tool| self.has(tool))
    }

    /// A report of each fault that widened a type, left a tool out or concerns a name.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn views(&self) -> Views<'_> {
        Views::new(&self.python, self.names.lock())
    }

    fn has(&self, tool: &Tool) -> bool {
        self.selected.contains(tool.name())
    }
}

impl fmt::Debug for Rendered {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Rendered")
            .field("selected", &self.selected)
            .field("warnings", &self.warnings)
            .finish_non_exhaustive()
    }
}
