//! Turns what one script does with tools into faults, warnings and notes.

use std::collections::HashMap;

use super::arguments::{ARGUMENT_ERROR, Problem, ToolCall};
use super::report::{Finding, Verdict};
use super::results::missing_key;
use super::stub::{Absence, StubTools};
use super::survey::{Contents, KeyRead, Route, Signature, Use};
use crate::registry::{ToolEntry, Toolbox};
use crate::typecheck::calls::wrong_computed_values;
use crate::typecheck::ty::TyDiagnostic;
use crate::validate::Spelling;

pub(super) struct ScriptJudge<'a> {
    pub(super) stub: &'a StubTools<'a>,
    /// With the servers that the selection didn't start.
    pub(super) every_tool: &'a Toolbox,
    pub(super) signatures: &'a HashMap<String, Signature>,
    pub(super) script: &'a Contents,
    pub(super) diagnostics: &'a [TyDiagnostic],
}

impl ScriptJudge<'_> {
    pub(super) fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for used in &self.script.uses {
            match self.stub.tool_of(used) {
                Some(tool) => findings.extend(self.of_tool(tool, used)),
                None if self.stub.has(used) => {}
                None => findings.push(self.of_missing_name(used)),
            }
        }
        let reads = self.script.reads.iter();
        findings.extend(reads.filter_map(|read| self.of_read(read)));
        for gap in &self.script.gaps {
            findings.push(Finding::new(gap.place, Verdict::Unchecked, &gap.text));
        }
        findings
    }

    fn of_missing_name(&self, used: &Use) -> Finding {
        let Absence { cause, help } = self.stub.absence(used, self.every_tool);
        if let Some(definer) = &used.other_definer {
            let text = format!("{cause}, but `{definer}` may define it");
            return Finding::new(used.place, Verdict::Unchecked, text).with_help(help);
        }
        let is_expected = used.is_looked_for
            || match used.route {
                Route::Bare => used.catches("NameError"),
                Route::Member => used.catches("AttributeError"),
                Route::Tools => used.catches("ToolBlockedError"),
                // A script that can do without the import knows when not to use its name.
                Route::Import => self.script.uses.iter().any(|import| {
                    import.is_import && import.name == used.name && import.catches("ImportError")
                }),
            };
        Finding::new(used.place, Verdict::fault_unless(is_expected), cause).with_help(help)
    }

    fn of_tool(&self, tool: &ToolEntry, used: &Use) -> Vec<Finding> {
        let function = tool.function_name();
        let unchecked = |why: &str| {
            Finding::new(
                used.place,
                Verdict::Unchecked,
                format!("`{function}` {why}"),
            )
        };
        let (Some(given), Some(signature)) = (&used.call, self.signatures.get(function)) else {
            let passed_on = used
                .is_passed_on
                .then_some("is passed on, so its calls aren't seen");
            return Vec::from_iter(passed_on.map(unchecked));
        };
        let spelling = match used.route {
            Route::Tools => Spelling::of_definition(tool.tool()),
            _ => Spelling::of_script(tool.tool(), self.stub.toolbox.python()),
        };
        let call = ToolCall {
            tool,
            signature,
            spelling,
            route: used.route,
            given,
        };
        let mut problems = call.problems();
        if let Some(site) = used.site.as_ref().filter(|_| !tool.skips_validation()) {
            let sites = self.script.uses.iter().filter_map(|one| one.site.as_ref());
            for text in wrong_computed_values(tool, spelling, site, sites, self.diagnostics) {
                let raises = ARGUMENT_ERROR;
                problems.push(Problem { text, raises });
            }
        }

        let mut findings = Vec::new();
        for Problem { text, raises } in problems {
            let verdict = Verdict::fault_unless(used.catches(raises));
            let finding = Finding::new(used.place, verdict, format!("{function}: {text}"));
            findings.push(finding.with_help(Some(tool.signature())));
        }
        if given.unpacks {
            findings.push(unchecked("gets arguments from `*` or `**`"));
        }
        findings
    }

    fn of_read(&self, read: &KeyRead) -> Option<Finding> {
        let tool = self.stub.tool_of(self.script.uses.get(read.call)?)?;
        let missing = missing_key(tool.tool(), read)?;
        let verdict = if missing.is_certain {
            Verdict::Fault
        } else {
            Verdict::Likely
        };
        let text = format!("{}: {}", tool.function_name(), missing.text);
        Some(Finding::new(read.place, verdict, text).with_help(missing.help))
    }
}
