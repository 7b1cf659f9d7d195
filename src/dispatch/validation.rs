//! Checks values against a tool's schemas, and says what to change in words that a model can act on.

use std::sync::OnceLock;

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::paths::LocationSegment;
use jsonschema::{ValidationError, Validator};
use protoagent_generator::internal::{Catalog, Definition, Diagnostic, Part, Tool, closest};
use serde_json::Value;

use crate::{ErrorKind, ToolError};

const MAX_PROBLEMS: usize = 5;

/// A tool's validators, compiled on first use.
#[derive(Default)]
pub(crate) struct Validators {
    arguments: OnceLock<Result<Validator, String>>,
    result: OnceLock<Result<Validator, String>>,
}

fn compile(schema: &Value) -> Result<Validator, ValidationError<'static>> {
    // Draft 7 would have these two assert, where later drafts only annotate.
    let options = jsonschema::options()
        .without_content_media_type_support("application/json")
        .without_content_encoding_support("base64");
    options.offline().should_validate_formats(false).build(schema)
}

/// A schema that can't be compiled admits nothing.
fn compiled<'a>(
    slot: &'a OnceLock<Result<Validator, String>>,
    tool: &Tool,
    schema: &Value,
) -> Result<&'a Validator, ToolError> {
    let validator = slot
        .get_or_init(|| compile(schema).map_err(|error| format!("at {}: {}", error.instance_path(), brief(&error))));
    let name = &tool.definition().name;
    validator
        .as_ref()
        .map_err(|cause| ToolError::tool(format!("{name} can't be used, since its schema is not valid {cause}")))
}

impl Validators {
    pub(super) fn check_arguments(&self, tool: &Tool, arguments: &Value, catalog: &Catalog) -> Result<(), ToolError> {
        let (name, schema) = (&tool.definition().name, tool.arguments_schema());
        let validator = compiled(&self.arguments, tool, schema)?;
        let mut problems = Vec::new();
        match (arguments.as_object(), tool.declared_arguments()) {
            (None, _) => problems.push(format!("the arguments must be an object, not {}", shown(arguments))),
            (Some(given), Some(declared)) => {
                let undeclared = given.keys().filter(|key| !declared.contains(*key)).take(MAX_PROBLEMS);
                problems.extend(undeclared.map(|key| unknown("argument", key, declared.iter().map(String::as_str))));
            }
            (Some(_), None) => {}
        }
        if arguments.is_object() && !validator.is_valid(arguments) {
            let is_said = |error: &ValidationError| {
                matches!(error.kind(), Kind::AdditionalProperties { .. })
                    && error.instance_path().as_str().is_empty()
                    && !problems.is_empty()
            };
            let errors: Vec<_> =
                validator.iter_errors(arguments).filter(|error| !is_said(error)).take(MAX_PROBLEMS).collect();
            problems.extend(errors.iter().map(|error| explain(error, "", schema)));
            if problems.is_empty() {
                problems.push("the arguments don't fit its schema".to_owned());
            }
        }
        if problems.is_empty() {
            return Ok(());
        }
        let signature = catalog.signature(name).unwrap_or_default();
        Err(ToolError::new(ErrorKind::Arguments, format!("{name}: {}\nSignature: {signature}", problems.join("\n  "))))
    }

    pub(super) fn check_result(&self, tool: &Tool, result: &Value) -> Result<(), ToolError> {
        let Some(schema) = tool.result_schema() else { return Ok(()) };
        compiled(&self.result, tool, schema)?.validate(result).map_err(|error| {
            let problem = explain(&error, "result", schema);
            ToolError::tool(format!(
                "{} returned a result that doesn't fit its `returns`: {problem}",
                tool.definition().name
            ))
        })
    }
}

/// Why `schema` is not a valid one: every fault against its metaschema, or else what stops it compiling.
pub(crate) fn schema_faults(definition: &Definition, part: Part, schema: &Value) -> Vec<Diagnostic> {
    let fault = |error: &ValidationError| {
        let error = most_telling(error);
        let fault =
            definition.fault(part, error.instance_path().as_str(), format!("not a valid schema: {}", brief(error)));
        near_option(error).into_iter().fold(fault, |fault, near| fault.with_help(format!("did you mean {near}?")))
    };
    let Err(first) = compile(schema) else { return Vec::new() };
    let mut places = std::collections::HashSet::new();
    let all: Vec<_> = jsonschema::meta::validator_for(schema)
        .map(|meta| {
            meta.iter_errors(schema)
                .filter(|error| places.insert(error.instance_path().to_string()))
                .map(|error| fault(&error))
                .collect()
        })
        .unwrap_or_default();
    if all.is_empty() { vec![fault(&first)] } else { all }
}

/// Of a union's failures, that of the branch which the value came nearest to, where one stands out.
fn most_telling<'a>(error: &'a ValidationError<'a>) -> &'a ValidationError<'a> {
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else { return error };
    let is_other_type = |inner: &ValidationError| {
        matches!(inner.kind(), Kind::Type { .. }) && inner.instance_path() == error.instance_path()
    };
    let is_other_tag = |inner: &ValidationError| match inner.kind() {
        Kind::Enum { options } => options.as_array().is_some_and(|options| options.len() == 1),
        kind => matches!(kind, Kind::Constant { .. }),
    };
    let mut plausible =
        context.iter().filter(|branch| !branch.iter().any(|inner| is_other_type(inner) || is_other_tag(inner)));
    match (plausible.next().and_then(|branch| branch.first()), plausible.next()) {
        (Some(inner), None) => most_telling(inner),
        _ => error,
    }
}

fn explain(error: &ValidationError, root: &str, schema: &Value) -> String {
    let error = most_telling(error);
    let problem = match error.kind() {
        Kind::Required { property } => format!("`{}` is required", property.as_str().unwrap_or_default()),
        Kind::AdditionalProperties { unexpected } => {
            let owner = error.schema_path().as_str().trim_end_matches("/additionalProperties");
            let known = schema.pointer(&format!("{owner}/properties")).and_then(Value::as_object).into_iter().flatten();
            unknown("field", unexpected.first().map_or("", String::as_str), known.map(|(name, _)| name.as_str()))
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let mut reasons: Vec<_> = context
                .iter()
                .filter_map(|branch| branch.first())
                .take(MAX_PROBLEMS)
                .map(|inner| alternative(inner, error))
                .collect();
            reasons.dedup();
            format!("{} fits none of the allowed forms ({})", shown(error.instance()), reasons.join("; or "))
        }
        Kind::OneOfMultipleValid { .. } => {
            format!("{} fits several forms, but must fit exactly one", shown(error.instance()))
        }
        _ => brief(error),
    };
    let suggestion = near_option(error).map(|near| format!(". Did you mean {near}?")).unwrap_or_default();
    match path(error, root) {
        path if path.is_empty() => problem + &suggestion,
        path => format!("`{path}`: {problem}{suggestion}"),
    }
}

fn alternative(inner: &ValidationError, union: &ValidationError) -> String {
    let subject =
        if inner.instance_path() == union.instance_path() { "it".to_owned() } else { format!("`{}`", path(inner, "")) };
    match inner.kind() {
        Kind::Constant { expected_value } => format!("{subject} must be {}", shown(expected_value)),
        _ => shorten(&inner.masked_with(subject).to_string(), 200),
    }
}

fn brief(error: &ValidationError) -> String {
    match error.kind() {
        Kind::Enum { options } => {
            format!("{} is not one of {}", shown(error.instance()), shorten(&options.to_string(), 400))
        }
        _ => shorten(&error.masked_with(shown(error.instance())).to_string(), 400),
    }
}

fn near_option(error: &ValidationError) -> Option<Value> {
    fn options<'a>(error: &'a ValidationError) -> Vec<&'a str> {
        match error.kind() {
            Kind::Enum { options } => options.as_array().into_iter().flatten().filter_map(Value::as_str).collect(),
            Kind::Constant { expected_value } => expected_value.as_str().into_iter().collect(),
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                context.iter().flatten().flat_map(|inner| options(inner)).collect()
            }
            _ => Vec::new(),
        }
    }
    closest(error.instance().as_str()?, options(error)).map(Value::from)
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let name = shorten(name, 80);
    let suggestion = closest(&name, known).map(|near| format!(". Did you mean `{near}`?"));
    format!("there is no {what} `{name}`{}", suggestion.unwrap_or_default())
}

fn path(error: &ValidationError, root: &str) -> String {
    let path = error.instance_path().into_iter().fold(root.to_owned(), |path, segment| match segment {
        LocationSegment::Index(index) => format!("{path}[{index}]"),
        LocationSegment::Property(name) if path.is_empty() => name.to_string(),
        LocationSegment::Property(name) => format!("{path}.{name}"),
    });
    shorten(&path, 200)
}

fn shown(value: &Value) -> String {
    match value {
        // Their fields may be secret, and the path says where they are.
        Value::Object(_) => "the object".to_owned(),
        Value::Array(_) => "the list".to_owned(),
        _ => shorten(&value.to_string(), 80),
    }
}

pub(crate) fn shorten(text: &str, max_chars: usize) -> String {
    text.char_indices().nth(max_chars).map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}
