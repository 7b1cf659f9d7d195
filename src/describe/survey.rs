//! What `list` and `check` report.

use std::sync::Arc;

use protoagent_generator::internal::{Diagnostic, Part, RustBindings};
use serde_json::{Value, json};

use super::info::ToolInfo;
use crate::interpreter::Interpreters;
use crate::registry::Toolbox;
use crate::sandbox::check_grants;
use crate::validate::schema_faults;
use crate::{Error, Settings};

/// The tools of every source, selected or not, and all that is wrong with them.
pub(crate) struct Survey(pub(crate) Arc<Toolbox>);

impl Survey {
    pub(crate) fn tools(&self) -> Vec<ToolInfo> {
        self.0.entries().iter().map(ToolInfo::new).collect()
    }

    /// The same, with the names that each tool has in generated code.
    pub(crate) fn tools_as_json(&self) -> Value {
        let argument_types = RustBindings::new(self.0.catalog()).argument_types();
        let mut rows = Vec::new();
        for entry in self.0.entries() {
            let mut row = json!(ToolInfo::new(entry));
            row["python_parameters"] = entry.parameters().iter().cloned().collect();
            row["rust_arguments"] = json!(argument_types.get(entry.name()));
            rows.push(row);
        }
        rows.into()
    }

    /// Why tools and servers were left out.
    pub(crate) fn skipped(&self) -> Vec<Diagnostic> {
        self.0
            .skipped()
            .iter()
            .map(|skipped| skipped.fault.clone())
            .collect()
    }

    /// The faults that would otherwise show only at a tool's first call.
    pub(crate) fn invalid_schemas(&self) -> Vec<Diagnostic> {
        let mut faults = Vec::new();
        // A user tool was checked when it was read.
        for entry in self
            .0
            .entries()
            .iter()
            .filter(|entry| !entry.is_user_tool())
        {
            let schema = entry.tool().arguments_schema();
            faults.extend(schema_faults(entry.definition(), Part::Input, schema));
        }
        faults
    }

    pub(crate) fn likely_typos(&self) -> Vec<Diagnostic> {
        self.0.catalog().likely_typos()
    }

    /// Where a type is wider than its schema, and why.
    pub(crate) fn widenings(&self) -> Vec<Diagnostic> {
        self.0.python().widenings()
    }
}

/// Granted paths that don't exist, and an interpreter that was named but can't be used.
pub(crate) async fn setting_faults(
    settings: &Settings,
    interpreters: &Interpreters,
) -> Vec<Diagnostic> {
    let mut errors: Vec<Error> = Vec::new();
    for grants in settings.all_grants() {
        errors.extend(check_grants(grants).err());
    }
    if settings.python.is_some() || settings.script_grants.python.is_some() {
        errors.extend(interpreters.for_scripts().await.err());
    }
    errors.into_iter().flat_map(Error::into_faults).collect()
}
