//! Says what is wrong with a value, in words that a model can act on.

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::paths::LocationSegment;
use jsonschema::{JsonType, ValidationError};
use protoagent_generator::internal::{PythonModule, Tool, closest};
use serde_json::{Map, Value};

use crate::text::{QUOTED_CHARS, shorten};

pub(super) const MAX_PROBLEMS: usize = 5;

/// What a caller calls a tool and its parameters.
#[derive(Clone, Copy)]
pub(crate) struct Spelling<'a> {
    pub(crate) tool: &'a str,
    /// Names in the schema, each with the caller's. Any other is spelt as in the schema.
    parameters: &'a [(String, String)],
}

impl<'a> Spelling<'a> {
    /// That of the tool's definition, which a direct call uses.
    pub(crate) fn of_definition(tool: &'a Tool) -> Self {
        Self {
            tool: &tool.definition().name,
            parameters: &[],
        }
    }

    /// That of the tool's function in the stub.
    pub(crate) fn of_script(tool: &Tool, python: &'a PythonModule) -> Self {
        Self {
            tool: python.function_name(tool),
            parameters: python.parameters(tool),
        }
    }

    pub(crate) fn parameter(self, in_schema: &'a str) -> &'a str {
        let found = self.parameters.iter().find(|(name, _)| name == in_schema);
        found.map_or(in_schema, |(_, spelt)| spelt)
    }
}

/// What a path to an error starts from.
#[derive(Clone, Copy)]
pub(super) enum Root<'a> {
    Arguments(Spelling<'a>),
    Result,
}

/// All that a model needs to mend a call.
pub(crate) fn wrong_call(spelling: Spelling, problems: &[String], signature: &str) -> String {
    let problems = problems.join("\n  ");
    format!("{}: {problems}\nSignature: {signature}", spelling.tool)
}

/// Of a union's failures, that of the branch which the value came nearest to, where one stands out.
pub(super) fn best_match<'a>(error: &'a ValidationError<'a>) -> &'a ValidationError<'a> {
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else {
        return error;
    };
    let is_other_type = |inner: &ValidationError| {
        matches!(inner.kind(), Kind::Type { .. }) && inner.instance_path() == error.instance_path()
    };
    let is_other_tag = |inner: &ValidationError| match inner.kind() {
        Kind::Enum { options } => options.as_array().is_some_and(|options| options.len() == 1),
        kind => matches!(kind, Kind::Constant { .. }),
    };
    let mut plausible = context.iter().filter(|branch| {
        !branch
            .iter()
            .any(|inner| is_other_type(inner) || is_other_tag(inner))
    });
    match (
        plausible.next().and_then(|branch| branch.first()),
        plausible.next(),
    ) {
        (Some(inner), None) => best_match(inner),
        _ => error,
    }
}

/// One problem with its place.
pub(super) fn explain(error: &ValidationError, root: Root, schema: &Value) -> String {
    let error = best_match(error);
    let problem = match error.kind() {
        Kind::Required { property } => {
            missing_field(property.as_str().unwrap_or_default(), error, schema)
        }
        Kind::AdditionalProperties { unexpected } => unexpected_fields(unexpected, error, schema),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            no_form_fits(context, error, root)
        }
        Kind::OneOfMultipleValid { .. } => {
            format!(
                "{} fits several forms, but must fit exactly one",
                shown(error.instance())
            )
        }
        _ => brief(error),
    };
    let suggestion = match near_option(error) {
        Some(near) => format!(". Did you mean {near}?"),
        None if is_json_text_for_its_value(error) => {
            ". Pass the value itself, not its JSON text".to_owned()
        }
        None => String::new(),
    };
    match path(error, root) {
        path if path.is_empty() => problem + &suggestion,
        path => format!("`{path}`: {problem}{suggestion}"),
    }
}

fn missing_field(name: &str, error: &ValidationError, schema: &Value) -> String {
    let known = sibling_fields(error, schema);
    let given = error.instance().as_object().into_iter().flat_map(Map::keys);
    let unknown = given.map(String::as_str).filter(|key| !known.contains(key));
    match closest(name, unknown) {
        Some(near) => {
            let near = shorten(near, QUOTED_CHARS);
            format!("`{name}` is required, and `{near}` looks like a misspelling of it")
        }
        None => format!("`{name}` is required"),
    }
}

fn unexpected_fields(names: &[String], error: &ValidationError, schema: &Value) -> String {
    let known = sibling_fields(error, schema);
    let mut problems = Vec::new();
    for name in names.iter().take(MAX_PROBLEMS) {
        problems.push(unknown_name("field", name, known.iter().copied()));
    }
    problems.join("; ")
}

fn no_form_fits(branches: &[Vec<ValidationError>], union: &ValidationError, root: Root) -> String {
    let first_errors = branches.iter().filter_map(|branch| branch.first());
    let mut reasons: Vec<_> = first_errors
        .take(MAX_PROBLEMS)
        .map(|inner| alternative(inner, union, root))
        .collect();
    reasons.dedup();
    format!(
        "{} fits none of the allowed forms ({})",
        shown(union.instance()),
        reasons.join("; or ")
    )
}

/// The fields that are listed beside the keyword that failed.
fn sibling_fields<'a>(error: &ValidationError, schema: &'a Value) -> Vec<&'a str> {
    let Some((owner, _keyword)) = error.schema_path().as_str().rsplit_once('/') else {
        return Vec::new();
    };
    match schema
        .pointer(owner)
        .and_then(|owner| owner["properties"].as_object())
    {
        Some(fields) => fields.keys().map(String::as_str).collect(),
        None => Vec::new(),
    }
}

fn is_json_text_for_its_value(error: &ValidationError) -> bool {
    let wants = |wanted| match error.kind() {
        Kind::Type {
            kind: TypeKind::Single(kind),
        } => *kind == wanted,
        Kind::Type {
            kind: TypeKind::Multiple(kinds),
        } => kinds.contains(wanted),
        _ => false,
    };
    match error.instance().as_str().and_then(|text| text.parse().ok()) {
        Some(Value::Object(_)) => wants(JsonType::Object),
        Some(Value::Array(_)) => wants(JsonType::Array),
        _ => false,
    }
}

fn alternative(inner: &ValidationError, union: &ValidationError, root: Root) -> String {
    let subject = if inner.instance_path() == union.instance_path() {
        "it".to_owned()
    } else {
        format!("`{}`", path(inner, root))
    };
    match inner.kind() {
        Kind::Constant { expected_value } => format!("{subject} must be {}", shown(expected_value)),
        _ => shorten(&inner.masked_with(subject).to_string(), 200),
    }
}

pub(super) fn brief(error: &ValidationError) -> String {
    match error.kind() {
        Kind::Enum { options } => {
            format!(
                "{} is not one of {}",
                shown(error.instance()),
                shorten(&options.to_string(), 400)
            )
        }
        _ => shorten(&error.masked_with(shown(error.instance())).to_string(), 400),
    }
}

/// The allowed string that the wrong one resembles.
pub(super) fn near_option(error: &ValidationError) -> Option<Value> {
    let options = match error.kind() {
        Kind::Enum { options } => options.as_array()?.as_slice(),
        Kind::Constant { expected_value } => std::slice::from_ref(&**expected_value),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            return near_option_in_union(context);
        }
        _ => return None,
    };
    let options = options.iter().filter_map(Value::as_str);
    closest(error.instance().as_str()?, options).map(Value::from)
}

/// In a union of objects, the wrong string may be their tag.
fn near_option_in_union(branches: &[Vec<ValidationError>]) -> Option<Value> {
    let mut wrong = None;
    let mut options = Vec::new();
    for error in branches.iter().flatten() {
        // A value that one branch accepts is no misspelling of another's.
        if branches
            .iter()
            .all(|branch| refuses_value_of(branch, error))
            && let Some(option) = near_option(error)
        {
            wrong.get_or_insert(error.instance());
            options.push(option);
        }
    }
    closest(wrong?.as_str()?, options.iter().filter_map(Value::as_str)).map(Value::from)
}

/// Whether the branch refuses the value that `error` is about, or one that holds it.
fn refuses_value_of(branch: &[ValidationError], error: &ValidationError) -> bool {
    let pointer = error.instance_path().as_str();
    branch.iter().any(|other| {
        pointer.starts_with(other.instance_path().as_str())
            && !matches!(other.kind(), Kind::Required { .. })
    })
}

/// Says that there is no such argument or field, and which may have been meant.
pub(crate) fn unknown_name<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str>,
) -> String {
    let name = shorten(name, QUOTED_CHARS);
    match closest(&name, known) {
        Some(near) => format!("there is no {what} `{name}`. Did you mean `{near}`?"),
        None => format!("there is no {what} `{name}`"),
    }
}

/// Where the error is, as in `root.items[0].name`.
fn path(error: &ValidationError, root: Root) -> String {
    let mut path = match root {
        Root::Arguments(_) => String::new(),
        Root::Result => "result".to_owned(),
    };
    for segment in error.instance_path() {
        match (segment, root) {
            (LocationSegment::Index(index), _) => path += &format!("[{index}]"),
            (LocationSegment::Property(name), Root::Arguments(spelling)) if path.is_empty() => {
                path += spelling.parameter(&name);
            }
            (LocationSegment::Property(name), _) => path += &format!(".{name}"),
        }
    }
    shorten(&path, 200)
}

pub(super) fn shown(value: &Value) -> String {
    match value {
        // Their fields may be secret, and the path says where they are.
        Value::Object(_) => "the object".to_owned(),
        Value::Array(_) => "the list".to_owned(),
        _ => shorten(&value.to_string(), QUOTED_CHARS),
    }
}
