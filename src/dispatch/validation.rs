//! Checks values against a tool's schemas.

use std::sync::{Once, OnceLock};

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{ValidationError, Validator};
use protoagent_generator::internal::{Catalog, Definition, Diagnostic, Part, Tool};
use serde_json::{Value, json};

use super::effort::{self, Affordable, MAX_CHAIN};
use super::wording::{
    MAX_PROBLEMS, brief, explain, most_telling, near_option, refusal, shown, unknown,
};
use crate::{ErrorKind, ToolError};

/// A tool's validators, compiled on first use.
#[derive(Default)]
pub(crate) struct Validators {
    arguments: OnceLock<Result<Validator, String>>,
    result: OnceLock<Result<Validator, String>>,
}

fn compile(schema: &Value) -> Result<Validator, ValidationError<'static>> {
    if effort::has_long_chain(schema) {
        return Err(ValidationError::custom(format!(
            "over the limit of {MAX_CHAIN} references in a row"
        )));
    }
    // Draft 7 would have these two assert, where later drafts only annotate.
    let options = jsonschema::options()
        .without_content_media_type_support("application/json")
        .without_content_encoding_support("base64");
    options
        .offline()
        .should_validate_formats(false)
        .build(schema)
}

/// The first compilation in a process costs many times a later one, so it is done while Python starts.
pub(crate) fn warm_up() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        drop(compile(
            &json!({"type": "object", "properties": {"a": {"type": "string"}}}),
        ))
    });
}

/// A schema that can't be compiled admits nothing.
fn compiled<'a>(
    slot: &'a OnceLock<Result<Validator, String>>,
    tool: &Tool,
    schema: &Value,
) -> Result<&'a Validator, ToolError> {
    let validator = slot.get_or_init(|| {
        compile(schema).map_err(|error| format!("at {}: {}", error.instance_path(), brief(&error)))
    });
    let name = &tool.definition().name;
    validator.as_ref().map_err(|cause| {
        ToolError::tool(format!(
            "{name} can't be used, since its schema is not valid {cause}"
        ))
    })
}

/// As many of the value's errors as can be had at a bounded cost, which may be none.
fn errors<'a>(
    validator: &'a Validator,
    schema: &Value,
    value: &'a Value,
) -> Vec<ValidationError<'a>> {
    match effort::errors(schema, value) {
        Affordable::Every => validator.iter_errors(value).collect(),
        Affordable::First => validator.validate(value).err().into_iter().collect(),
        Affordable::None => Vec::new(),
    }
}

impl Validators {
    pub(super) fn check_arguments(
        &self,
        tool: &Tool,
        arguments: &Value,
        catalog: &Catalog,
    ) -> Result<(), ToolError> {
        let refuse = |problems: &[String]| {
            Err(ToolError::new(
                ErrorKind::Arguments,
                refusal(tool, problems, catalog),
            ))
        };
        let is_valid =
            compiled(&self.arguments, tool, tool.arguments_schema())?.is_valid(arguments);
        let Some(given) = arguments.as_object() else {
            return refuse(&[format!(
                "the arguments must be an object, not {}",
                shown(arguments)
            )]);
        };
        let mut problems = Vec::new();
        if let Some(declared) = tool.declared_arguments() {
            let undeclared = given
                .keys()
                .filter(|key| !declared.contains(*key))
                .take(MAX_PROBLEMS);
            problems.extend(
                undeclared.map(|key| unknown("argument", key, declared.iter().map(String::as_str))),
            );
        }
        if !is_valid {
            let has_undeclared = !problems.is_empty();
            let is_said = |error: &ValidationError| {
                let is_extra = matches!(
                    error.kind(),
                    Kind::AdditionalProperties { .. } | Kind::FalseSchema
                );
                has_undeclared && is_extra && error.instance_path().as_str().is_empty()
            };
            problems.extend(self.problems(tool, arguments, |error| !is_said(error))?);
            if problems.is_empty() {
                problems.push(
                    "the arguments don't fit its schema, and are too large or deep to say where"
                        .to_owned(),
                );
            }
        }
        if problems.is_empty() {
            Ok(())
        } else {
            refuse(&problems)
        }
    }

    /// The first few ways in which `arguments` break the tool's schema, among those that count.
    pub(crate) fn problems(
        &self,
        tool: &Tool,
        arguments: &Value,
        counts: impl Fn(&ValidationError) -> bool,
    ) -> Result<Vec<String>, ToolError> {
        let schema = tool.arguments_schema();
        let errors = errors(compiled(&self.arguments, tool, schema)?, schema, arguments)
            .into_iter()
            .filter(counts);
        Ok(errors
            .take(MAX_PROBLEMS)
            .map(|error| explain(&error, "", schema))
            .collect())
    }

    pub(super) fn check_result(&self, tool: &Tool, result: &Value) -> Result<(), ToolError> {
        let Some(schema) = tool.result_schema() else {
            return Ok(());
        };
        let validator = compiled(&self.result, tool, schema)?;
        if validator.is_valid(result) {
            return Ok(());
        }
        let problem = errors(validator, schema, result)
            .first()
            .map(|error| explain(error, "result", schema));
        Err(ToolError::tool(format!(
            "{} returned a result that doesn't fit its `returns`: {}",
            tool.definition().name,
            problem
                .as_deref()
                .unwrap_or("it is too large or deep to say where")
        )))
    }
}

/// Why `schema` is not a valid one: every fault against its metaschema, or else what stops it compiling.
pub(crate) fn schema_faults(
    definition: &Definition,
    part: Part,
    schema: &Value,
) -> Vec<Diagnostic> {
    let fault = |error: &ValidationError| {
        let error = most_telling(error);
        let fault = definition.fault(
            part,
            error.instance_path().as_str(),
            format!("not a valid schema: {}", brief(error)),
        );
        near_option(error).into_iter().fold(fault, |fault, near| {
            fault.with_help(format!("did you mean {near}?"))
        })
    };
    let Err(first) = compile(schema) else {
        return Vec::new();
    };
    let mut places = std::collections::HashSet::new();
    let all: Vec<_> = jsonschema::meta::validator_for(schema)
        .map(|meta| {
            meta.iter_errors(schema)
                .filter(|error| places.insert(error.instance_path().to_string()))
                .map(|error| fault(&error))
                .collect()
        })
        .unwrap_or_default();
    if all.is_empty() {
        vec![fault(&first)]
    } else {
        all
    }
}
