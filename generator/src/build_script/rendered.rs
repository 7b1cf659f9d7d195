//! The text of a builder's tools.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::catalog::{Catalog, Tool};
use crate::diagnostic::Diagnostic;
use crate::python::PythonModule;
use crate::rust::RustBindings;

/// What [`Builder::render`](crate::Builder::render) read. Each text is made when it is asked for.
pub struct Rendered {
    catalog: Arc<Catalog>,
    selected: BTreeSet<String>,
    warnings: Vec<String>,
}

impl Rendered {
    /// `unread` are the faults of the entries that never became definitions.
    pub(super) fn new(catalog: Catalog, selected: BTreeSet<String>, unread: &[Diagnostic]) -> Self {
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
        Self {
            catalog: Arc::new(catalog),
            selected,
            warnings,
        }
    }

    /// The Rust bindings.
    pub fn rust(&self) -> String {
        RustBindings::new(&self.catalog).source(&|tool| self.has(tool))
    }

    /// The Python stub.
    pub fn python(&self) -> String {
        PythonModule::new(Arc::clone(&self.catalog)).stub(&|tool| self.has(tool))
    }

    /// A report of each fault that widened a type or left a tool out, with its place.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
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
