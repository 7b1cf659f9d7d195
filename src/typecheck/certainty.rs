//! What can be known of an argument before the script runs.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::paths::LocationSegment;
use serde_json::{Value, json};

use super::rewrite::COMPUTED;

/// Whether the error stands whatever the computed parts and the other arguments turn out to be.
///
/// If the value isn't exact, only its type counts.
pub(super) fn is_certain(error: &ValidationError, is_exact: bool) -> bool {
    let is_conditional = |segment: LocationSegment| {
        ["then", "else", "unevaluatedProperties", "unevaluatedItems"]
            .contains(&segment.to_string().as_str())
    };
    if error.evaluation_path().into_iter().any(is_conditional) {
        return false;
    }
    match error.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => context
            .iter()
            .all(|branch| branch.iter().any(|inner| is_certain(inner, is_exact))),
        Kind::Type { .. } => **error.instance() != COMPUTED,
        Kind::Required { .. } | Kind::AdditionalProperties { .. } => is_exact,
        _ => is_exact && !has_computed_part(error.instance()),
    }
}

pub(super) fn has_computed_part(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_computed_part),
        Value::Object(fields) => fields.values().any(has_computed_part),
        _ => value == COMPUTED,
    }
}

/// Values that stand for a type.
#[derive(Debug, PartialEq)]
pub(super) enum Samples {
    /// All the values that it has.
    Exact(Vec<Value>),
    /// One value of its JSON type.
    OfType(Value),
}

impl Samples {
    /// Those of a type as ty spells it. A union, or a class that we don't know, has none.
    pub(super) fn of(spelling: &str) -> Option<Self> {
        let (name, parameters) = spelling.split_at(spelling.find('[').unwrap_or(spelling.len()));
        if closes_before_its_end(parameters) {
            return None;
        }
        Some(Self::OfType(match name {
            "Literal" => return serde_json::from_str(parameters).ok().map(Self::Exact),
            "str" | "LiteralString" | "Text" => json!(""),
            // A float may be whole, which JSON Schema counts as an integer.
            "int" | "float" | "int | float" => json!(0),
            "bool" => json!(true),
            "list" | "tuple" => json!([]),
            // Once it is in a variable, ty takes any instance of the script's own classes for this
            // dict, and an enum's member is one.
            "dict" if parameters == "[Any, Any]" => return None,
            "dict" => json!({}),
            _ => return None,
        }))
    }
}

/// Whether more follows the first pair of brackets, as in `[int] | None`.
fn closes_before_its_end(parameters: &str) -> bool {
    let mut depth = 0;
    for (offset, character) in parameters.char_indices() {
        match character {
            '[' => depth += 1,
            ']' => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return offset + 1 < parameters.len();
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_type_that_is_no_union_has_samples() {
        let exact = Samples::Exact(vec![json!("a"), json!(1)]);
        assert_eq!(Samples::of(r#"Literal["a", 1]"#), Some(exact));
        assert_eq!(
            Samples::of("list[list[int]]"),
            Some(Samples::OfType(json!([])))
        );
        for spelling in ["list[int] | None", "str | None", "Unknown"] {
            assert_eq!(Samples::of(spelling), None, "{spelling}");
        }
    }
}
