//! What `list` and `check` report.

use std::sync::Arc;

use protoagent_generator::internal::{Diagnostic, Language, NameFindings, Part, Tool};
use serde_json::{Value, json};

use super::info::ToolInfo;
use crate::interpreter::Interpreters;
use crate::registry::{ToolEntry, Toolbox, one_of};
use crate::sandbox::check_grants;
use crate::validate::{left_to_server, schema_faults};
use crate::{Error, Settings};

/// The tools of every source, selected or not, and all that is wrong with them.
pub(crate) struct Survey(pub(crate) Arc<Toolbox>);

/// What `check` says of schemas. Only the faults make it fail.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) faults: Vec<Diagnostic>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Findings {
    pub(super) fn of<'a>(entries: impl IntoIterator<Item = &'a ToolEntry>) -> Self {
        let mut found = Self::default();
        for entry in entries {
            let tool = entry.tool();
            found.faults.extend_from_slice(tool.ignored_faults());
            found.warnings.extend_from_slice(tool.rereadings());
            if tool.is_imported() {
                let left = left_to_server(tool);
                found.faults.extend(left.faults);
                found.warnings.extend(left.doubts);
            } else if !entry.is_user_tool() {
                // A user tool was compiled when it was read.
                let schema = tool.arguments_schema();
                let faults = schema_faults(entry.definition(), Part::Input, schema);
                found.faults.extend(faults);
            }
            if !entry.skips_validation() {
                found.faults.extend(tool.contradictions());
            }
        }
        found
    }
}

impl Survey {
    pub(crate) fn tools(&self) -> Vec<ToolInfo> {
        self.0.entries().iter().map(ToolInfo::new).collect()
    }

    /// The same, with the names that each tool has in generated code.
    pub(crate) fn tools_as_json(&self) -> Value {
        let argument_types = self.0.views().rust().argument_types();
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
        self.0.faults().cloned().collect()
    }

    /// What was widened or reread in the schemas of the tools that are usable.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.catalog().tools().iter().flat_map(Tool::warnings)
    }

    /// All that is wrong with those schemas, some of which would otherwise show only at a call.
    pub(crate) fn schema_findings(&self) -> Findings {
        Findings::of(self.0.entries())
    }

    /// Tools that compete for a name, and where the names file doesn't fit the tools.
    pub(crate) fn name_findings(&self) -> NameFindings {
        let (names, views) = (self.0.names(), self.0.views());
        let generated = one_of(&self.0.generated());
        let mut found = names.findings(&views, &generated, &Language::ALL);
        found.warnings.extend(self.0.renamings());
        found.warnings.extend(views.rivalries());
        let languages = names.languages();
        found
            .warnings
            .extend(names.leftovers(&views, &generated, &languages));
        found
            .warnings
            .extend(names.staleness(&views, &generated, &languages));
        found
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
    // With a launcher, scripts' paths are on its far side, which `doctor` tries.
    let local_scripts = settings
        .launcher
        .is_none()
        .then_some(&settings.script_grants);
    for grants in settings.grants.values().chain(local_scripts) {
        errors.extend(check_grants(grants).err());
    }
    if local_scripts.is_some() && settings.scripts_python().is_some() {
        errors.extend(interpreters.for_scripts().await.err());
    }
    errors.into_iter().flat_map(Error::into_faults).collect()
}
