//! Checks values against a tool's schemas.

mod arguments;
mod effort;
mod imported;
pub(crate) mod parts;
mod patterns;
mod stopping;
mod wording;

use std::collections::HashSet;
use std::sync::{Mutex, Once, OnceLock};

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{ValidationError, Validator};
use protoagent_generator::internal::{Definition, Diagnostic, Part, PythonModule, Tool};
use serde_json::{Value, json};

use self::arguments::{ArgumentsValidator, Verdict};
use self::effort::{ErrorBudget, MAX_CHAIN};
use self::imported::Unchecked;
use self::wording::{MAX_PROBLEMS, Root, best_match, brief, explain, near_option, shown};
pub(crate) use self::wording::{Spelling, unknown_name, wrong_call};
use crate::resources::is_abandoned;
use crate::warnings::MAX_WAITING;
use crate::{ErrorKind, ToolError, lock};

/// A tool's validators, compiled on first use.
#[derive(Default)]
pub(crate) struct Validators {
    arguments: OnceLock<Result<ArgumentsValidator, String>>,
    result: OnceLock<Result<Validator, String>>,
    warnings: Mutex<Vec<String>>,
    /// Says once that a pattern ran out of steps.
    undecided: OnceLock<()>,
}

impl Validators {
    /// What checks have left to the tool's server since this was last asked. Each is given once.
    pub(crate) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.warnings))
    }

    /// Whether checking even small arguments may take long, as compiling the schema does.
    pub(crate) fn may_be_slow(&self) -> bool {
        match self.arguments.get() {
            Some(Ok(validator)) => validator.may_be_slow,
            Some(Err(_)) => false,
            None => true,
        }
    }

    pub(crate) fn check_arguments(
        &self,
        tool: &Tool,
        arguments: &Value,
        python: &PythonModule,
    ) -> Result<(), ToolError> {
        self.check_arguments_spelt(Spelling::of_definition(tool), tool, arguments, python)
    }

    /// The same, with an error that uses the caller's names.
    pub(crate) fn check_arguments_spelt(
        &self,
        spelling: Spelling,
        tool: &Tool,
        arguments: &Value,
        python: &PythonModule,
    ) -> Result<(), ToolError> {
        let problems = self.argument_problems(spelling, tool, arguments)?;
        if problems.is_empty() {
            return Ok(());
        }
        Err(ToolError::new(
            ErrorKind::Arguments,
            wrong_call(spelling, &problems, &python.signature(tool)),
        ))
    }

    fn argument_problems(
        &self,
        spelling: Spelling,
        tool: &Tool,
        arguments: &Value,
    ) -> Result<Vec<String>, ToolError> {
        let validator = self
            .for_arguments(tool)
            .map_err(|cause| unusable(spelling.tool, cause))?;
        let Some(given) = arguments.as_object() else {
            return Ok(vec![format!(
                "the arguments must be an object, not {}",
                shown(arguments)
            )]);
        };
        let mut problems = Vec::new();
        if let Some(declared) = tool.declared_arguments() {
            let undeclared = given.keys().filter(|key| !declared.contains(*key));
            for key in undeclared.take(MAX_PROBLEMS) {
                problems.push(unknown_name(
                    "argument",
                    key,
                    declared.iter().map(String::as_str),
                ));
            }
        }
        let errors = match validator.judge(tool, arguments) {
            Verdict::Passed => return Ok(problems),
            Verdict::Undecided => {
                self.warn_of_undecided(tool);
                return Ok(problems);
            }
            Verdict::Refused(errors) => errors,
        };

        let has_undeclared = !problems.is_empty();
        let is_news = |error: &ValidationError| !(has_undeclared && is_about_extra_argument(error));
        problems.extend(explained(errors, is_news, validator.schema(tool), spelling));
        if problems.is_empty() {
            let vague =
                "the arguments don't fit its schema, and are too large or deep to say where";
            problems.push(vague.to_owned());
        }
        Ok(problems)
    }

    /// The first few ways in which `arguments` break the tool's schema, among those that count.
    pub(crate) fn problems(
        &self,
        spelling: Spelling,
        tool: &Tool,
        arguments: &Value,
        counts: impl Fn(&ValidationError) -> bool,
    ) -> Result<Vec<String>, ToolError> {
        let validator = self
            .for_arguments(tool)
            .map_err(|cause| unusable(spelling.tool, cause))?;
        Ok(match validator.judge(tool, arguments) {
            Verdict::Refused(errors) => explained(errors, counts, validator.schema(tool), spelling),
            Verdict::Passed | Verdict::Undecided => Vec::new(),
        })
    }

    fn for_arguments(&self, tool: &Tool) -> Result<&ArgumentsValidator, &String> {
        let compiled = self.arguments.get_or_init(|| {
            let (validator, unchecked) = ArgumentsValidator::new(tool)?;
            let warnings = placed(tool, unchecked.into_iter().take(MAX_WAITING));
            lock(&self.warnings).extend(warnings.iter().map(Diagnostic::to_string));
            Ok(validator)
        });
        compiled.as_ref()
    }

    fn warn_of_undecided(&self, tool: &Tool) {
        if self.undecided.set(()).is_ok() {
            let message = "a pattern took too many steps on a value, so that is left to the server";
            let warning = tool.definition().fault(Part::Input, "", message);
            lock(&self.warnings).push(warning.to_string());
        }
    }

    pub(crate) fn check_result(&self, tool: &Tool, result: &Value) -> Result<(), ToolError> {
        let Some(schema) = tool.result_schema() else {
            return Ok(());
        };
        let compiled = self
            .result
            .get_or_init(|| compile(schema).map_err(|error| why_invalid(&error)));
        let name = &tool.definition().name;
        let validator = compiled.as_ref().map_err(|cause| unusable(name, cause))?;
        if validator.is_valid(result) {
            return Ok(());
        }
        let problem = match affordable_errors(validator, schema, result).first() {
            Some(error) => explain(error, Root::Result, schema),
            None => "it is too large or deep to say where".to_owned(),
        };
        Err(ToolError::tool(format!(
            "{name} returned a result that doesn't fit its `returns`: {problem}"
        )))
    }
}

fn is_about_extra_argument(error: &ValidationError) -> bool {
    matches!(
        error.kind(),
        Kind::AdditionalProperties { .. } | Kind::FalseSchema
    ) && error.instance_path().as_str().is_empty()
}

fn explained(
    errors: Vec<ValidationError>,
    counts: impl Fn(&ValidationError) -> bool,
    schema: &Value,
    spelling: Spelling,
) -> Vec<String> {
    let counted = errors.into_iter().filter(counts).take(MAX_PROBLEMS);
    counted
        .map(|error| explain(&error, Root::Arguments(spelling), schema))
        .collect()
}

fn why_invalid(error: &ValidationError) -> String {
    format!("at {}: {}", error.instance_path(), brief(error))
}

/// With no server to check its calls, a tool whose schema can't be compiled admits nothing.
fn unusable(name: &str, cause: &str) -> ToolError {
    ToolError::tool(format!(
        "{name} can't be used, since its schema is not valid {cause}"
    ))
}

fn placed(tool: &Tool, parts: impl IntoIterator<Item = Unchecked>) -> Vec<Diagnostic> {
    let found = parts.into_iter().map(|part| (part.pointer, part.message));
    tool.argument_faults(found.collect())
}

/// What an imported tool's first call would leave to its server.
pub(crate) struct LeftToServer {
    /// What can't be compiled.
    pub(crate) faults: Vec<Diagnostic>,
    /// Patterns that its server may read otherwise.
    pub(crate) doubts: Vec<Diagnostic>,
}

pub(crate) fn left_to_server(tool: &Tool) -> LeftToServer {
    let (_, unchecked) = imported::compile_partly(&mut tool.own_arguments_schema());
    let (faults, doubts): (Vec<_>, _) = unchecked.into_iter().partition(|part| part.is_fault);
    LeftToServer {
        faults: placed(tool, faults),
        doubts: placed(tool, doubts),
    }
}

/// A validator that refuses everything once its call has ended, so as to stop.
fn compile(schema: &Value) -> Result<Validator, ValidationError<'static>> {
    compile_as_is(&stopping::with_checkpoints(schema))
}

/// For an answer that outlasts the call that asks.
fn compile_as_is(schema: &Value) -> Result<Validator, ValidationError<'static>> {
    if effort::has_long_chain(schema) {
        let message = format!("over the limit of {MAX_CHAIN} references in a row");
        return Err(ValidationError::custom(message));
    }
    jsonschema::options()
        // Draft 7 would have these two assert, where later drafts only annotate.
        .without_content_media_type_support("application/json")
        .without_content_encoding_support("base64")
        .offline()
        .should_validate_formats(false)
        .with_keyword(stopping::KEYWORD, stopping::checkpoint)
        .build(schema)
}

/// Whether a schema allows a value. It compiles the schema each time, so it is for rare questions.
pub(crate) fn fits(schema: &Value, value: &Value) -> bool {
    compile(schema).is_ok_and(|validator| validator.is_valid(value))
}

/// Loads the metaschemas, which would otherwise slow the first call of a process.
pub(crate) fn warm_up() {
    static ONCE: Once = Once::new();
    let schema = || json!({"type": "object", "properties": {"a": {"type": "string"}}});
    ONCE.call_once(|| drop(compile(&schema())));
}

/// As many of the value's errors as can be had at a bounded cost, which may be none.
fn affordable_errors<'a>(
    validator: &'a Validator,
    schema: &Value,
    value: &'a Value,
) -> Vec<ValidationError<'a>> {
    if is_abandoned() {
        return Vec::new();
    }
    match effort::error_budget(schema, value) {
        ErrorBudget::Every => validator.iter_errors(value).collect(),
        ErrorBudget::First => validator.validate(value).err().into_iter().collect(),
        ErrorBudget::None => Vec::new(),
    }
}

/// Why `schema` is not a valid one: every fault against its metaschema, or else what stops it compiling.
pub(crate) fn schema_faults(
    definition: &Definition,
    part: Part,
    schema: &Value,
) -> Vec<Diagnostic> {
    let Err(first) = compile(schema) else {
        return Vec::new();
    };
    let mut faults = Vec::new();
    if let Ok(metaschema) = jsonschema::meta::validator_for(schema) {
        let mut pointers = HashSet::new();
        for error in metaschema.iter_errors(schema) {
            if pointers.insert(error.instance_path().to_string()) {
                faults.push(schema_fault(definition, part, &error));
            }
        }
    }
    if faults.is_empty() {
        faults.push(schema_fault(definition, part, &first));
    }
    faults
}

fn schema_fault(definition: &Definition, part: Part, error: &ValidationError) -> Diagnostic {
    let error = best_match(error);
    let message = format!("not a valid schema: {}", brief(error));
    let fault = definition.fault(part, error.instance_path().as_str(), message);
    match near_option(error) {
        Some(near) => fault.with_help(format!("did you mean {near}?")),
        None => fault,
    }
}
