//! Binds a call's arguments as Python would, and validates those that are written out.

use serde_json::{Map, Value};

use super::survey::{GivenArguments, Parameter, Route, Signature};
use crate::registry::ToolEntry;
use crate::typecheck::calls::certain_problems;
use crate::typecheck::certainty::has_computed_part;
use crate::validate::{Spelling, unknown_name};

/// What a function raises for arguments that don't fit its signature.
const TYPE_ERROR: &str = "TypeError";
/// What a call raises for arguments that the host refuses.
pub(super) const ARGUMENT_ERROR: &str = "ToolArgumentError";

/// Why a call is sure to fail.
pub(super) struct Problem {
    pub(super) text: String,
    /// The class of the error that the script would get.
    pub(super) raises: &'static str,
}

pub(super) struct ToolCall<'a> {
    pub(super) tool: &'a ToolEntry,
    pub(super) signature: &'a Signature,
    pub(super) spelling: Spelling<'a>,
    pub(super) route: Route,
    pub(super) given: &'a GivenArguments,
}

impl<'a> ToolCall<'a> {
    pub(super) fn problems(&self) -> Vec<Problem> {
        let problem = |raises| move |text| Problem { text, raises };
        let is_through_tools = self.route == Route::Tools;
        if is_through_tools && !self.given.positional.is_empty() {
            let text = "through `tools`, pass every argument by keyword".to_owned();
            return vec![problem(TYPE_ERROR)(text)];
        }
        // `tools` has no signature, so only the host looks at the names.
        if is_through_tools && self.tool.skips_validation() {
            return Vec::new();
        }
        let raises = if is_through_tools {
            ARGUMENT_ERROR
        } else {
            TYPE_ERROR
        };
        let (sent, wrong_names) = self.bind();
        let mut problems: Vec<_> = wrong_names.into_iter().map(problem(raises)).collect();
        if !self.tool.skips_validation() {
            let is_whole = problems.is_empty() && !self.given.unpacks;
            let wrong_values = self.wrong_values(sent, is_whole);
            problems.extend(wrong_values.into_iter().map(problem(ARGUMENT_ERROR)));
        }
        problems
    }

    /// The arguments that would be sent, and what is wrong with their names and their number.
    fn bind(&self) -> (Map<String, Value>, Vec<String>) {
        let mut problems = Vec::new();
        let parameters = &self.signature.parameters;
        let positional = parameters.iter().filter(|one| one.is_positional);
        let mut bound: Vec<_> = positional.zip(&self.given.positional).collect();
        if self.given.positional.len() > bound.len() {
            problems.push(format!(
                "{} arguments are given by position, and only {} may be",
                self.given.positional.len(),
                bound.len()
            ));
        }

        let mut sent = Map::new();
        let keywords = || parameters.iter().map(|one| self.keyword(one));
        for (keyword, value) in &self.given.keywords {
            match parameters.iter().find(|one| self.keyword(one) == keyword) {
                Some(parameter) if is_among(parameter, &bound) => {
                    problems.push(format!("`{keyword}` is given twice"));
                }
                Some(parameter) => bound.push((parameter, value)),
                None if self.signature.takes_others => {
                    sent.insert(keyword.clone(), value.clone());
                }
                None => problems.push(unknown_name("argument", keyword, keywords())),
            }
        }
        for parameter in parameters {
            if parameter.is_required && !self.given.unpacks && !is_among(parameter, &bound) {
                problems.push(format!("`{}` is required", self.keyword(parameter)));
            }
        }
        for (parameter, value) in bound {
            if !(value.is_null() && parameter.omits_none) {
                sent.insert(self.name_in_schema(parameter).to_owned(), value.clone());
            }
        }
        (sent, problems)
    }

    /// With `is_whole`, these are all of the call's arguments.
    fn wrong_values(&self, sent: Map<String, Value>, is_whole: bool) -> Vec<String> {
        let mut problems = Vec::new();
        for (name, value) in &sent {
            problems.extend(certain_problems(
                self.tool,
                self.spelling,
                name,
                value,
                true,
            ));
        }
        let sent = Value::Object(sent);
        if !problems.is_empty() || !is_whole || has_computed_part(&sent) {
            return problems;
        }
        // Only now can the rules that join several arguments be tried.
        let validators = self.tool.validators();
        let problems = validators.problems(self.spelling, self.tool.tool(), &sent, |_| true);
        problems.unwrap_or_else(|unusable| vec![unusable.to_string()])
    }

    /// How this call has to spell the parameter.
    fn keyword(&self, parameter: &'a Parameter) -> &'a str {
        match self.route {
            Route::Tools => self.name_in_schema(parameter),
            _ => &parameter.name,
        }
    }

    fn name_in_schema(&self, parameter: &'a Parameter) -> &'a str {
        let mut names = self.tool.parameters().iter();
        let found = names.find(|(_, in_python)| *in_python == parameter.name);
        found.map_or(&parameter.name, |(in_schema, _)| in_schema)
    }
}

fn is_among(parameter: &Parameter, bound: &[(&Parameter, &Value)]) -> bool {
    bound.iter().any(|(other, _)| other.name == parameter.name)
}
