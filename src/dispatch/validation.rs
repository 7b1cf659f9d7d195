//! Checks values against a tool's schemas, and says what to change in words that a model can act on.

use std::sync::OnceLock;

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::paths::LocationSegment;
use jsonschema::{JsonType, ValidationError, Validator};
use protoagent_generator::internal::{Catalog, Definition, Diagnostic, Part, Tool, closest};
use serde_json::{Map, Value};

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
        let refuse = |problems: &[String]| Err(ToolError::new(ErrorKind::Arguments, refusal(tool, problems, catalog)));
        let is_valid = compiled(&self.arguments, tool, tool.arguments_schema())?.is_valid(arguments);
        let Some(given) = arguments.as_object() else {
            return refuse(&[format!("the arguments must be an object, not {}", shown(arguments))]);
        };
        let mut problems = Vec::new();
        if let Some(declared) = tool.declared_arguments() {
            let undeclared = given.keys().filter(|key| !declared.contains(*key)).take(MAX_PROBLEMS);
            problems.extend(undeclared.map(|key| unknown("argument", key, declared.iter().map(String::as_str))));
        }
        if !is_valid {
            let has_undeclared = !problems.is_empty();
            let is_said = |error: &ValidationError| {
                let is_extra = matches!(error.kind(), Kind::AdditionalProperties { .. } | Kind::FalseSchema);
                has_undeclared && is_extra && error.instance_path().as_str().is_empty()
            };
            problems.extend(self.problems(tool, arguments, |error| !is_said(error))?);
            if problems.is_empty() {
                problems.push("the arguments don't fit its schema".to_owned());
            }
        }
        if problems.is_empty() { Ok(()) } else { refuse(&problems) }
    }

    /// The first few ways in which `arguments` break the tool's schema, among those that count.
    pub(crate) fn problems(
        &self,
        tool: &Tool,
        arguments: &Value,
        counts: impl Fn(&ValidationError) -> bool,
    ) -> Result<Vec<String>, ToolError> {
        let schema = tool.arguments_schema();
        let errors = compiled(&self.arguments, tool, schema)?.iter_errors(arguments).filter(counts);
        Ok(errors.take(MAX_PROBLEMS).map(|error| explain(&error, "", schema)).collect())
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

/// All that a model needs to mend a call.
pub(crate) fn refusal(tool: &Tool, problems: &[String], catalog: &Catalog) -> String {
    let name = &tool.definition().name;
    format!("{name}: {}\nSignature: {}", problems.join("\n  "), catalog.signature(name).unwrap_or_default())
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
        Kind::Required { property } => {
            let (name, known) = (property.as_str().unwrap_or_default(), sibling_fields(error, schema));
            let given = error.instance().as_object().into_iter().flat_map(Map::keys).map(String::as_str);
            match closest(name, given.filter(|key| !known.contains(key))) {
                Some(near) => {
                    format!("`{name}` is required, and `{}` looks like a misspelling of it", shorten(near, 80))
                }
                None => format!("`{name}` is required"),
            }
        }
        Kind::AdditionalProperties { unexpected } => {
            let known = sibling_fields(error, schema);
            let each = unexpected.iter().take(MAX_PROBLEMS).map(|name| unknown("field", name, known.iter().copied()));
            each.collect::<Vec<_>>().join("; ")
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
    let suggestion = match near_option(error) {
        Some(near) => format!(". Did you mean {near}?"),
        None if is_json_text_for_its_value(error) => ". Pass the value itself, not its JSON text".to_owned(),
        None => String::new(),
    };
    match path(error, root) {
        path if path.is_empty() => problem + &suggestion,
        path => format!("`{path}`: {problem}{suggestion}"),
    }
}

/// The fields that are listed beside the keyword that failed.
fn sibling_fields<'a>(error: &ValidationError, schema: &'a Value) -> Vec<&'a str> {
    let owner = error.schema_path().as_str().rsplit_once('/').and_then(|(owner, _)| schema.pointer(owner));
    owner
        .and_then(|owner| owner["properties"].as_object())
        .into_iter()
        .flat_map(Map::keys)
        .map(String::as_str)
        .collect()
}

fn is_json_text_for_its_value(error: &ValidationError) -> bool {
    let wants = |wanted| match error.kind() {
        Kind::Type { kind: TypeKind::Single(kind) } => *kind == wanted,
        Kind::Type { kind: TypeKind::Multiple(kinds) } => kinds.contains(wanted),
        _ => false,
    };
    match error.instance().as_str().and_then(|text| text.parse().ok()) {
        Some(Value::Object(_)) => wants(JsonType::Object),
        Some(Value::Array(_)) => wants(JsonType::Array),
        _ => false,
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

/// The allowed string that the wrong one resembles. In a union of objects, the wrong one may be their tag.
fn near_option(error: &ValidationError) -> Option<Value> {
    let options: Vec<_> = match error.kind() {
        Kind::Enum { options } => options.as_array()?.iter().filter_map(Value::as_str).collect(),
        Kind::Constant { expected_value } => expected_value.as_str().into_iter().collect(),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            // A value that one branch accepts is no misspelling of another's.
            let all_refuse = |inner: &&ValidationError| {
                let refuses = |other: &ValidationError| {
                    inner.instance_path().as_str().starts_with(other.instance_path().as_str())
                };
                context.iter().all(|branch| {
                    branch.iter().any(|other| refuses(other) && !matches!(other.kind(), Kind::Required { .. }))
                })
            };
            let near: Vec<_> = context
                .iter()
                .flatten()
                .filter(all_refuse)
                .filter_map(|inner| Some((inner, near_option(inner)?)))
                .collect();
            let wrong = near.first()?.0.instance().as_str()?;
            return closest(wrong, near.iter().filter_map(|(_, near)| near.as_str())).map(Value::from);
        }
        _ => return None,
    };
    closest(error.instance().as_str()?, options).map(Value::from)
}

pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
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
