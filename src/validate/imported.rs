//! Leaves to a tool's server the parts of its schema that we can't judge as it would.

use std::collections::HashMap;

use jsonschema::Validator;
use protoagent_generator::internal::{edit_subschemas, forget, forget_pattern_property, widen};
use serde_json::{Map, Value, json};

use super::effort::{self, MAX_CHAIN};
use super::patterns::{ambiguous_part, other_reading};
use super::wording::brief;
use super::{compile, compile_as_is};
use crate::text::{QUOTED_CHARS, shorten};

/// How many listed values are tried against the pattern beside them, since each try can be slow.
const MAX_TRIED: usize = 100;

/// A part of a schema that is left to the server.
pub(super) struct Unchecked {
    /// Into the schema's normal form.
    pub(super) pointer: String,
    pub(super) message: String,
    /// Whether it can't be compiled or met, and isn't only in doubt.
    pub(super) is_fault: bool,
}

impl Unchecked {
    fn new(pointer: String, cause: &str, is_fault: bool) -> Self {
        Self {
            pointer,
            message: format!("{cause}, so it is left to the server"),
            is_fault,
        }
    }
}

/// Compiles as much of a normal form as we can judge, and widens `schema` to that.
pub(super) fn compile_partly(schema: &mut Value) -> (Option<Validator>, Vec<Unchecked>) {
    let mut unchecked = cut_long_chains(schema);
    unchecked.extend(forget_patterns(schema, &mut |pattern| {
        let part = ambiguous_part(pattern)?;
        uncompilable(pattern).or_else(|| {
            let cause = format!("has `{part}`, which servers read in different ways");
            Some((cause, false))
        })
    }));
    unchecked.extend(forget_unmatched_patterns(schema));
    if !unchecked.is_empty() {
        widen(schema);
    }
    if let Ok(validator) = compile(schema) {
        return (Some(validator), unchecked);
    }

    // Only now is each pattern compiled alone, which would double the cost of a sound schema.
    unchecked.extend(forget_patterns(schema, &mut uncompilable));
    widen(schema);
    let compiled = compile(schema).map_err(|error| {
        let cause = format!("the schema can't be compiled ({})", brief(&error));
        unchecked.push(Unchecked::new(String::new(), &cause, true));
    });
    (compiled.ok(), unchecked)
}

/// The validator with each pattern's [`other_reading`], unless that changes none.
pub(super) fn compile_other_reading(schema: &Value) -> Option<Validator> {
    let mut other = schema.clone();
    edit_subschemas(&mut other, &mut |_, part| {
        if let Some(Value::String(pattern)) = part.get_mut("pattern") {
            *pattern = other_reading(pattern);
        }
        if let Some(Value::Object(by_pattern)) = part.get_mut("patternProperties") {
            let written = std::mem::take(by_pattern).into_iter();
            by_pattern.extend(written.map(|(pattern, inner)| (other_reading(&pattern), inner)));
        }
    });
    if other == *schema {
        return None;
    }
    compile_partly(&mut other).0
}

/// The validator of all but the patterns.
pub(super) fn compile_without_patterns(schema: &Value) -> Option<Validator> {
    let mut rest = schema.clone();
    forget_patterns(&mut rest, &mut |_| Some((String::new(), false)));
    widen(&mut rest);
    compile(&rest).ok()
}

/// What is wrong with a pattern, in words that follow it, and whether that is a fault.
type Objection = Option<(String, bool)>;

fn uncompilable(pattern: &str) -> Objection {
    let fails = compile(&json!({"pattern": pattern})).is_err();
    fails.then(|| ("can't be compiled here".to_owned(), true))
}

fn forget_patterns(
    schema: &mut Value,
    object_to: &mut dyn FnMut(&str) -> Objection,
) -> Vec<Unchecked> {
    let mut unchecked = Vec::new();
    let mut known = HashMap::new();
    let mut is_refused = |pattern: &str, pointer: &str, keyword: &str| {
        let objection = known
            .entry(pattern.to_owned())
            .or_insert_with(|| object_to(pattern));
        if let Some((cause, is_fault)) = objection {
            let cause = format!("the pattern `{}` {cause}", shorten(pattern, QUOTED_CHARS));
            let pointer = format!("{pointer}/{keyword}");
            unchecked.push(Unchecked::new(pointer, &cause, *is_fault));
        }
        objection.is_some()
    };
    edit_subschemas(schema, &mut |pointer, part| {
        if let Some(pattern) = part["pattern"].as_str()
            && is_refused(pattern, pointer, "pattern")
        {
            forget(part, "pattern");
        }
        let by_pattern = part["patternProperties"].as_object().into_iter();
        let patterns: Vec<String> = by_pattern.flat_map(Map::keys).cloned().collect();
        for pattern in patterns {
            if is_refused(&pattern, pointer, "patternProperties") {
                forget_pattern_property(part, &pattern);
            }
        }
    });
    unchecked
}

/// Drops each pattern that would refuse every string of the `enum` or `const` beside it.
fn forget_unmatched_patterns(schema: &mut Value) -> Vec<Unchecked> {
    let mut unchecked = Vec::new();
    edit_subschemas(schema, &mut |pointer, part| {
        if let Some(pattern) = part["pattern"].as_str()
            && matches_no_listed_string(pattern, part)
        {
            let pattern = shorten(pattern, QUOTED_CHARS);
            let cause = format!("the pattern `{pattern}` matches no value listed beside it");
            unchecked.push(Unchecked::new(format!("{pointer}/pattern"), &cause, true));
            forget(part, "pattern");
        }
    });
    unchecked
}

fn matches_no_listed_string(pattern: &str, part: &Value) -> bool {
    let listed = part["enum"].as_array().into_iter().flatten();
    let listed = listed.chain(part.get("const"));
    let strings: Vec<_> = listed.filter(|value| value.is_string()).collect();
    let refuses_all = |pattern: &str| {
        let compiled = compile_as_is(&json!({"pattern": pattern}));
        compiled.is_ok_and(|validator| !strings.iter().any(|text| validator.is_valid(text)))
    };
    (1..=MAX_TRIED).contains(&strings.len())
        && refuses_all(pattern)
        && refuses_all(&other_reading(pattern))
}

/// If a chain of references is over the limit, no definition may pass a value on to another.
fn cut_long_chains(schema: &mut Value) -> Vec<Unchecked> {
    if !effort::has_long_chain(schema) {
        return Vec::new();
    }
    for key in effort::definitions_that_refer(schema) {
        let definition = &mut schema["$defs"][&key];
        *definition = json!({});
        forget(definition, "$ref");
    }
    let cause = format!("a chain is over the limit of {MAX_CHAIN} references in a row");
    vec![Unchecked::new(String::new(), &cause, true)]
}
