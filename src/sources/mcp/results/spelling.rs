//! Tells whether text is the JSON of a value, without building a second one, which may be large.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// Whether `text` is the JSON of `value`.
pub(super) fn spells(text: &str, value: &Value) -> bool {
    matches(text, Expected::Value(value))
}

/// Whether `text` is the JSON of a box with `value` as its `result`, and nothing beside it.
pub(super) fn spells_box_of(text: &str, value: &Value) -> bool {
    matches(text, Expected::BoxOf(value))
}

fn matches(text: &str, expected: Expected) -> bool {
    let mut parser = serde_json::Deserializer::from_str(text);
    expected.deserialize(&mut parser).is_ok() && parser.end().is_ok()
}

/// Parsing with it fails at the first difference.
#[derive(Clone, Copy)]
enum Expected<'a> {
    Value(&'a Value),
    BoxOf(&'a Value),
}

fn differs<E: Error>() -> E {
    E::custom("it differs")
}

impl<'a> Expected<'a> {
    fn holds<E: Error>(self, test: impl FnOnce(&Value) -> bool) -> Result<(), E> {
        match self {
            Self::Value(value) if test(value) => Ok(()),
            _ => Err(differs()),
        }
    }

    fn field(self, key: &str) -> Option<&'a Value> {
        match self {
            Self::Value(value) => value.get(key),
            Self::BoxOf(value) => (key == "result").then_some(value),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Expected<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Expected<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the same value")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.holds(Value::is_null)
    }

    fn visit_bool<E: Error>(self, found: bool) -> Result<(), E> {
        self.holds(|value| *value == found)
    }

    fn visit_i64<E: Error>(self, found: i64) -> Result<(), E> {
        self.holds(|value| *value == found)
    }

    fn visit_u64<E: Error>(self, found: u64) -> Result<(), E> {
        self.holds(|value| *value == found)
    }

    fn visit_f64<E: Error>(self, found: f64) -> Result<(), E> {
        self.holds(|value| value.is_f64() && *value == found)
    }

    fn visit_str<E: Error>(self, found: &str) -> Result<(), E> {
        self.holds(|value| value == found)
    }

    /// The parser itself refuses items that are left over.
    fn visit_seq<S: SeqAccess<'de>>(self, mut found: S) -> Result<(), S::Error> {
        let Self::Value(Value::Array(items)) = self else {
            return Err(differs());
        };
        for item in items {
            let next = found.next_element_seed(Self::Value(item))?;
            next.ok_or_else(differs::<S::Error>)?;
        }
        Ok(())
    }

    fn visit_map<M: MapAccess<'de>>(self, mut found: M) -> Result<(), M::Error> {
        let mut keys = Vec::new();
        while let Some(key) = found.next_key::<String>()? {
            let field = self.field(&key).ok_or_else(differs::<M::Error>)?;
            found.next_value_seed(Self::Value(field))?;
            keys.push(std::ptr::from_ref(field));
        }
        // A key may be written twice.
        keys.sort_unstable();
        keys.dedup();
        match self {
            Self::BoxOf(_) if keys.len() == 1 => Ok(()),
            _ => self.holds(|value| value.as_object().is_some_and(|all| all.len() == keys.len())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_parsing_and_comparing() {
        let texts = [
            "null",
            "true",
            "0",
            "-1",
            "1",
            "1.0",
            r#""1""#,
            "[]",
            "[1]",
            "[1, 1]",
            "[[1]]",
            "{}",
            r#"{"a": 1}"#,
            r#"{"a": 1, "a": 1}"#,
            r#"{"a": 1, "b": [2]}"#,
            r#"{"b": [2], "a": 1}"#,
            r#"{"result": 1}"#,
            r#"{"result": {}}"#,
            r#"{"result": 1, "a": 1}"#,
            "1 1",
            "[1",
            "",
        ];
        for value in texts.iter().filter_map(|text| text.parse::<Value>().ok()) {
            let boxed = serde_json::json!({"result": value});
            for text in texts {
                let parsed = text.parse::<Value>().ok();
                assert_eq!(
                    spells(text, &value),
                    parsed.as_ref() == Some(&value),
                    "{text} {value}"
                );
                assert_eq!(
                    spells_box_of(text, &value),
                    parsed.as_ref() == Some(&boxed),
                    "{text} {value}"
                );
            }
        }
    }
}
