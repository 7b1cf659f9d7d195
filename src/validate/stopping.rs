//! Lets a slow check stop once its call has ended.
//!
//! The validator can't be interrupted. So a schema that may be slow gets a keyword of our own in
//! each part, which every value fails from then on.

use std::borrow::Cow;

use jsonschema::paths::Location;
use jsonschema::{Keyword, ValidationError};
use protoagent_generator::internal::{edit_subschemas, visit_subschemas};
use serde_json::{Map, Value};

use crate::resources::is_abandoned;

pub(super) const KEYWORD: &str = "x-protoagent-checkpoint";

/// Whether even a small value may take long: a pattern can backtrack, and branches that refer to
/// each other can multiply.
pub(super) fn may_be_slow(schema: &Value) -> bool {
    let (mut has_pattern, mut has_reference, mut has_branches) = (false, false, false);
    visit_subschemas(schema, &mut |_, part| {
        let has_any = |keywords: &[&str]| keywords.iter().any(|key| part.get(key).is_some());
        has_pattern |= has_any(&["pattern", "patternProperties"]);
        has_reference |= has_any(&["$ref"]);
        has_branches |= has_any(&["allOf", "anyOf", "oneOf", "not", "if"]);
        true
    });
    has_pattern || (has_reference && has_branches)
}

pub(super) fn with_checkpoints(schema: &Value) -> Cow<'_, Value> {
    if !may_be_slow(schema) {
        return Cow::Borrowed(schema);
    }
    let mut schema = schema.clone();
    edit_subschemas(&mut schema, &mut |_, part| part[KEYWORD] = true.into());
    Cow::Owned(schema)
}

pub(super) fn checkpoint<'a>(
    _parent: &'a Map<String, Value>,
    _value: &'a Value,
    _place: Location,
) -> Result<Box<dyn for<'i> Keyword<'i>>, ValidationError<'a>> {
    Ok(Box::new(Checkpoint))
}

struct Checkpoint;

impl<'i> Keyword<'i> for Checkpoint {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        if self.is_valid(instance) {
            return Ok(());
        }
        Err(ValidationError::custom("its call has ended"))
    }

    fn is_valid(&self, _instance: &'i Value) -> bool {
        !is_abandoned()
    }
}
