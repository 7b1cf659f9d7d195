//! Small questions about JSON values, answered alike whether or not serde_json keeps the order of keys.

use serde_json::{Map, Value, map::Entry};

use crate::diagnostic::quoted;

pub(super) type Object = Map<String, Value>;

/// Keys that people repeat on purpose, for want of comments.
const COMMENT_KEYS: [&str; 4] = ["//", "#", "_comment", "$comment"];

/// Adds a field, unless that would drop another value without a word.
pub(super) fn insert_once(object: &mut Object, key: String, value: Value) -> Result<(), String> {
    match object.entry(key) {
        Entry::Vacant(slot) => _ = slot.insert(value),
        Entry::Occupied(slot)
            if *slot.get() == value || COMMENT_KEYS.contains(&slot.key().as_str()) => {}
        Entry::Occupied(slot) => {
            return Err(format!(
                "the key {} is given twice, with different values",
                quoted(slot.key())
            ));
        }
    }
    Ok(())
}

/// A field that is there and not null: SDKs save the fields that were never set as null.
pub(super) fn given<'a>(object: &'a Object, key: &str) -> Option<&'a Value> {
    object.get(key).filter(|value| !value.is_null())
}

/// Moves a field's value out, if it is [`given`].
pub(super) fn take(object: &mut Object, key: &str) -> Option<Value> {
    given(object, key)?;
    object.get_mut(key).map(Value::take)
}

pub(super) fn sorted(object: &Object) -> Vec<(&String, &Value)> {
    let mut fields: Vec<_> = object.iter().collect();
    fields.sort_unstable_by_key(|(key, _)| *key);
    fields
}

/// The words for a value of the wrong kind: "`name` must be a string, not a number".
pub(super) fn must_be(subject: &str, expected: &str, found: &Value) -> String {
    let found = match found {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    };
    format!("{subject} must be {expected}, not {found}")
}

pub(super) fn did_you_mean(word: &str) -> String {
    format!("did you mean `{word}`?")
}
