//! Decides which of ty's diagnostics are of calls that would certainly fail.

use jsonschema::ValidationError;
use serde_json::{Value, json};

use super::certainty::{Samples, is_certain};
use super::rewrite::{Argument, COMPUTED, CallForm, CallSite};
use super::ty::TyDiagnostic;
use crate::registry::{ToolEntry, Toolbox};
use crate::selection::Fence;
use crate::text::shorten;
use crate::validate::{Spelling, unknown_name, wrong_call};

pub(super) struct CallChecker<'a> {
    pub(super) toolbox: &'a Toolbox,
    pub(super) fence: &'a Fence,
    /// Those that the run could call.
    pub(super) tools: Vec<&'a ToolEntry>,
    /// Every name in the run's stub.
    pub(super) exports: Vec<String>,
    pub(super) sites: &'a [CallSite],
    pub(super) diagnostics: &'a [TyDiagnostic],
}

impl CallChecker<'_> {
    /// Why the call or import would fail, if it is sure to.
    pub(super) fn fault(&self, site: &CallSite) -> Option<String> {
        let diagnostics = diagnostics_of(site, self.sites.iter(), self.diagnostics);
        if diagnostics.is_empty() {
            return None;
        }
        let tool = self
            .tools
            .iter()
            .find(|tool| tool.function_name() == site.name);
        let Some(tool) = tool.filter(|_| site.form != CallForm::Unknown) else {
            return self.missing_tool(site, &diagnostics);
        };
        let spelling = Spelling::of_script(tool.tool(), self.toolbox.python());
        let problems = match site.form {
            CallForm::Positional => {
                vec!["through `tools`, pass every argument by keyword".to_owned()]
            }
            _ if tool.skips_validation() => return None,
            _ => SuspectCall {
                tool,
                spelling,
                site,
                diagnostics,
            }
            .problems(),
        };
        if problems.is_empty() {
            return None;
        }
        Some(wrong_call(spelling, &problems, &tool.signature()))
    }

    fn missing_tool(&self, site: &CallSite, diagnostics: &[&TyDiagnostic]) -> Option<String> {
        let name = &site.name;
        let near = self.toolbox.nearest_function(name, self.fence);
        let mut unresolved = diagnostics.iter().filter(|found| found.is_unresolved(name));
        let is_missing = match site.form {
            CallForm::Unknown | CallForm::Positional => true,
            // ty wasn't shown the observed types, which the stub exports too.
            CallForm::Member => unresolved.next().is_some() && !self.exports.contains(name),
            CallForm::Bare => {
                let is_like_a_tool = near.is_some() || name.trim_matches('_').contains('_');
                is_like_a_tool && unresolved.any(|found| found.rule == "unresolved-reference")
            }
        };
        if !is_missing {
            return None;
        }
        let name = shorten(name, 100);
        Some(match near {
            Some(near) => format!("There is no tool `{name}`. Did you mean `{near}`?"),
            None => format!("There is no tool `{name}`."),
        })
    }
}

/// The diagnostics inside `site`, less those of a call of the same function among its arguments.
fn diagnostics_of<'a, 'b>(
    site: &CallSite,
    sites: impl Iterator<Item = &'b CallSite> + Clone,
    diagnostics: &'a [TyDiagnostic],
) -> Vec<&'a TyDiagnostic> {
    let is_in_inner_call = |diagnostic: &TyDiagnostic| {
        sites.clone().any(|inner| {
            inner.name == site.name
                && inner.span.start > site.span.start
                && inner.span.start != diagnostic.at
                && inner.span.contains(diagnostic.at)
        })
    };
    let inside = diagnostics
        .iter()
        .filter(|found| site.span.contains(found.at));
    inside.filter(|found| !is_in_inner_call(found)).collect()
}

/// What ty's diagnostics show to be wrong with the arguments of `site` that aren't written out.
pub(super) fn wrong_computed_values<'a>(
    tool: &ToolEntry,
    spelling: Spelling,
    site: &CallSite,
    sites: impl Iterator<Item = &'a CallSite> + Clone,
    diagnostics: &[TyDiagnostic],
) -> Vec<String> {
    let call = SuspectCall {
        tool,
        spelling,
        site,
        diagnostics: diagnostics_of(site, sites, diagnostics),
    };
    let mut problems = Vec::new();
    for (position, given) in site.arguments.iter().enumerate() {
        if given.value == COMPUTED
            && let Some(name) = call.schema_name(position, given)
        {
            problems.extend(call.wrong_value(name, given));
        }
    }
    problems
}

/// A call of a tool that ty has something against.
struct SuspectCall<'a> {
    tool: &'a ToolEntry,
    spelling: Spelling<'a>,
    site: &'a CallSite,
    diagnostics: Vec<&'a TyDiagnostic>,
}

impl SuspectCall<'_> {
    fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        for diagnostic in self.own_diagnostics() {
            problems.extend(self.wrong_parameter(diagnostic));
        }
        for (position, given) in self.site.arguments.iter().enumerate() {
            if self
                .diagnostics
                .iter()
                .any(|found| given.span.contains(found.at))
                && let Some(name) = self.schema_name(position, given)
            {
                problems.extend(self.wrong_value(name, given));
            }
        }
        problems
    }

    /// Those about this function, and not about one that computes an argument.
    fn own_diagnostics(&self) -> impl Iterator<Item = &TyDiagnostic> {
        let all = self.diagnostics.iter().copied();
        all.filter(|found| found.is_about_function(&self.site.name))
    }

    fn wrong_parameter(&self, diagnostic: &TyDiagnostic) -> Option<String> {
        match diagnostic.rule.as_str() {
            "unknown-argument" => {
                let mut arguments = self.site.arguments.iter();
                let given = arguments.find(|given| given.span.start == diagnostic.at)?;
                let known = self.tool.parameters().iter().map(|(_, name)| name.as_str());
                Some(unknown_name("argument", given.keyword.as_ref()?, known))
            }
            _ if self.site.unpacks => None,
            "missing-argument" if diagnostic.at != self.site.span.start => None,
            "missing-argument" | "too-many-positional-arguments" | "parameter-already-assigned" => {
                Some(diagnostic.message.clone())
            }
            _ => None,
        }
    }

    /// What is wrong with the argument `name`.
    ///
    /// A type is narrower than what can be sent (a tuple is a list, a date is a string, a `str`
    /// may hold an enum's value), so the tool's validator has the last word.
    fn wrong_value(&self, name: &str, given: &Argument) -> Vec<String> {
        if given.value != COMPUTED {
            return self.certain_problems(name, &given.value, true);
        }
        let diagnostic = self
            .own_diagnostics()
            .find(|found| found.at == given.span.start);
        let Some(found_type) = diagnostic.and_then(TyDiagnostic::found_type) else {
            return Vec::new();
        };
        match Samples::of(found_type) {
            Some(Samples::Exact(values)) => {
                let mut each = values
                    .iter()
                    .map(|value| self.certain_problems(name, value, true));
                let first = each.next().unwrap_or_default();
                // If any of them would do, the call may succeed.
                if each.any(|problems| problems.is_empty()) {
                    Vec::new()
                } else {
                    first
                }
            }
            Some(Samples::OfType(value))
                if !self.certain_problems(name, &value, false).is_empty() =>
            {
                vec![format!(
                    "`{}` can't be a value of type `{}`",
                    self.spelling.parameter(name),
                    shorten(found_type, 100)
                )]
            }
            _ => Vec::new(),
        }
    }

    /// The argument's name in the tool's schema.
    fn schema_name<'a>(&'a self, position: usize, given: &'a Argument) -> Option<&'a str> {
        let parameters = self.tool.parameters();
        let Some(keyword) = &given.keyword else {
            let (name, _) = parameters.get(position)?;
            return is_required(self.tool, name).then_some(name);
        };
        match parameters
            .iter()
            .find(|(_, in_python)| in_python == keyword)
        {
            Some((name, _)) => Some(name),
            None => Some(keyword),
        }
    }

    fn certain_problems(&self, name: &str, value: &Value, is_exact: bool) -> Vec<String> {
        certain_problems(self.tool, self.spelling, name, value, is_exact)
    }
}

fn is_required(tool: &ToolEntry, name: &str) -> bool {
    let required = tool.tool().arguments_schema()["required"].as_array();
    required.is_some_and(|names| names.iter().any(|known| known == name))
}

/// What is wrong with the value of the argument `name`, whatever the other arguments are.
pub(super) fn certain_problems(
    tool: &ToolEntry,
    spelling: Spelling,
    name: &str,
    value: &Value,
    is_exact: bool,
) -> Vec<String> {
    if value.is_null() && !is_required(tool, name) {
        return Vec::new();
    }
    let counts = |error: &ValidationError| {
        let is_about_the_value = !error.instance_path().as_str().is_empty();
        is_about_the_value && is_certain(error, is_exact)
    };
    let validators = tool.validators();
    let problems = validators.problems(spelling, tool.tool(), &json!({name: value}), counts);
    problems.unwrap_or_default()
}
