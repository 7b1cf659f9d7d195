//! Says what is wrong with a value, in words that a model can act on.

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::paths::LocationSegment;
use jsonschema::{JsonType, ValidationError};
use protoagent_generator::internal::{Catalog, Tool, closest};
use serde_json::{Map, Value};

use crate::text::shorten;

pub(super) const MAX_PROBLEMS: usize = 5;

/// All that a model needs to mend a call.
pub(crate) fn refusal(tool: &Tool, problems: &[String], catalog: &Catalog) -> String {
    let name = &tool.definition().name;
    format!(
        "{name}: {}\nSignature: {}",
        problems.join("\n  "),
        catalog.signature(name).unwrap_or_default()
    )
}

/// Of a union's failures, that of the branch which the value came nearest to, where one stands out.
pub(super) fn most_telling<'a>(error: &'a ValidationError<'a>) -> &'a ValidationError<'a> {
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
        (Some(inner), None) => most_telling(inner),
        _ => error,
    }
}

pub(super) fn explain(error: &ValidationError, root: &str, schema: &Value) -> String {
    let error = most_telling(error);
    let problem = match error.kind() {
        Kind::Required { property } => {
            let (name, known) = (
                property.as_str().unwrap_or_default(),
                sibling_fields(error, schema),
            );
            let given = error
                .instance()
                .as_object()
                .into_iter()
                .flat_map(Map::keys)
                .map(String::as_str);
            match closest(name, given.filter(|key| !known.contains(key))) {
                Some(near) => {
                    format!(
                        "`{name}` is required, and `{}` looks like a misspelling of it",
                        shorten(near, 80)
                    )
                }
                None => format!("`{name}` is required"),
            }
        }
        Kind::AdditionalProperties { unexpected } => {
            let known = sibling_fields(error, schema);
            let each = unexpected
                .iter()
                .take(MAX_PROBLEMS)
                .map(|name| unknown("field", name, known.iter().copied()));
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
            format!(
                "{} fits none of the allowed forms ({})",
                shown(error.instance()),
                reasons.join("; or ")
            )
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

/// The fields that are listed beside the keyword that failed.
fn sibling_fields<'a>(error: &ValidationError, schema: &'a Value) -> Vec<&'a str> {
    let owner = error
        .schema_path()
        .as_str()
        .rsplit_once('/')
        .and_then(|(owner, _)| schema.pointer(owner));
    owner
        .and_then(|owner| owner["properties"].as_object())
        .into_iter()
        .flat_map(Map::keys)
        .map(String::as_str)
        .collect()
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

fn alternative(inner: &ValidationError, union: &ValidationError) -> String {
    let subject = if inner.instance_path() == union.instance_path() {
        "it".to_owned()
    } else {
        format!("`{}`", path(inner, ""))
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

/// The allowed string that the wrong one resembles. In a union of objects, the wrong one may be their tag.
pub(super) fn near_option(error: &ValidationError) -> Option<Value> {
    let options: Vec<_> = match error.kind() {
        Kind::Enum { options } => options
            .as_array()?
            .iter()
            .filter_map(Value::as_str)
            .collect(),
        Kind::Constant { expected_value } => expected_value.as_str().into_iter().collect(),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            // A value that one branch accepts is no misspelling of another's.
            let all_refuse = |inner: &&ValidationError| {
                let refuses = |other: &ValidationError| {
                    inner
                        .instance_path()
                        .as_str()
                        .starts_with(other.instance_path().as_str())
                };
                context.iter().all(|branch| {
                    branch.iter().any(|other| {
                        refuses(other) && !matches!(other.kind(), Kind::Required { .. })
                    })
                })
            };
            let near: Vec<_> = context
                .iter()
                .flatten()
                .filter(all_refuse)
                .filter_map(|inner| Some((inner, near_option(inner)?)))
                .collect();
            let wrong = near.first()?.0.instance().as_str()?;
            return closest(wrong, near.iter().filter_map(|(_, near)| near.as_str()))
                .map(Value::from);
        }
        _ => return None,
    };
    closest(error.instance().as_str()?, options).map(Value::from)
}

pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let name = shorten(name, 80);
    let suggestion = closest(&name, known).map(|near| format!(". Did you mean `{near}`?"));
    format!(
        "there is no {what} `{name}`{}",
        suggestion.unwrap_or_default()
    )
}

fn path(error: &ValidationError, root: &str) -> String {
    let path =
        error
            .instance_path()
            .into_iter()
            .fold(root.to_owned(), |path, segment| match segment {
                LocationSegment::Index(index) => format!("{path}[{index}]"),
                LocationSegment::Property(name) if path.is_empty() => name.to_string(),
                LocationSegment::Property(name) => format!("{path}.{name}"),
            });
    shorten(&path, 200)
}

pub(super) fn shown(value: &Value) -> String {
    match value {
        // Their fields may be secret, and the path says where they are.
        Value::Object(_) => "the object".to_owned(),
        Value::Array(_) => "the list".to_owned(),
        _ => shorten(&value.to_string(), 80),
    }
}
