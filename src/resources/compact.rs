//! Parses JSON to a value with no spare room, which for rows of a table saves a third of the memory.
//!
//! It also takes every key as written. `Value`'s own parser gives one key a private meaning, under
//! which a string is parsed as JSON, past any bound that was found from the text.

use std::collections::TryReserveError;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::NoRoom;

/// Up to this many members are moved to a block of their exact size. More would be a large copy.
pub(super) const MAX_EXACT: usize = 256;

pub(crate) struct Compact(pub(crate) Value);

pub(crate) fn parse_compact(text: impl AsRef<[u8]>) -> serde_json::Result<Value> {
    serde_json::from_slice(text.as_ref()).map(|Compact(value)| value)
}

impl From<Compact> for Value {
    fn from(Compact(value): Compact) -> Self {
        value
    }
}

impl<'de> Deserialize<'de> for Compact {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_any(Builder).map(Self)
    }
}

/// A large block may be refused even within our bounds, which mustn't abort the host.
fn out_of_memory<E: Error>(_: TryReserveError) -> E {
    E::custom(format_args!(
        "it wasn't read, since {}",
        NoRoom::OutOfMemory
    ))
}

struct Builder;

impl<'de> Visitor<'de> for Builder {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, found: bool) -> Result<Value, E> {
        Ok(found.into())
    }

    fn visit_i64<E>(self, found: i64) -> Result<Value, E> {
        Ok(found.into())
    }

    fn visit_u64<E>(self, found: u64) -> Result<Value, E> {
        Ok(found.into())
    }

    fn visit_f64<E>(self, found: f64) -> Result<Value, E> {
        Ok(found.into())
    }

    fn visit_str<E: Error>(self, found: &str) -> Result<Value, E> {
        let mut text = String::new();
        text.try_reserve_exact(found.len()).map_err(out_of_memory)?;
        text.push_str(found);
        Ok(text.into())
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut found: S) -> Result<Value, S::Error> {
        let mut items = Vec::new();
        while let Some(Compact(item)) = found.next_element()? {
            items.try_reserve(1).map_err(out_of_memory::<S::Error>)?;
            items.push(item);
        }
        if items.len() > MAX_EXACT || items.len() == items.capacity() {
            return Ok(Value::Array(items));
        }
        // Shrinking it in place would leave the allocator its old block.
        let mut exact = Vec::with_capacity(items.len());
        exact.append(&mut items);
        Ok(Value::Array(exact))
    }

    fn visit_map<M: MapAccess<'de>>(self, mut found: M) -> Result<Value, M::Error> {
        let mut next = || {
            Ok(found
                .next_entry()?
                .map(|(key, Compact(value))| (key, value)))
        };
        let mut first = Vec::new();
        while let Some(field) = next()? {
            first.push(field);
            if first.len() > MAX_EXACT {
                break;
            }
        }
        let has_more = first.len() > MAX_EXACT;
        let mut fields = Map::with_capacity(first.len());
        for (key, value) in first {
            fields.insert(key, value);
        }
        while has_more && let Some((key, value)) = next()? {
            fields.insert(key, value);
        }
        Ok(Value::Object(fields))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_usual_value_whatever_the_length() {
        for count in [0, 1, 5, MAX_EXACT, MAX_EXACT + 1, 3 * MAX_EXACT] {
            let row = serde_json::json!([null, true, -1, u64::MAX, 0.1, "é\n"]);
            let object: Value = (0..count)
                .map(|key| (key.to_string(), row.clone()))
                .collect();
            let text = Value::from(vec![object, vec![0; count].into()]).to_string();
            assert_eq!(parse_compact(&text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn no_key_makes_it_parse_a_string() {
        let text = r#"{"$serde_json::private::RawValue":"[1]"}"#;
        assert_eq!(parse_compact(text).unwrap().to_string(), text);
    }
}
