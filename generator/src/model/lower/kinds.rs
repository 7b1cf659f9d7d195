//! Sets of JSON's kinds of value.

use serde_json::Value;

use crate::json::{has_any, items};
use crate::model::types::TypeId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kinds(u8);

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const OBJECT: Self = Self(1);
    pub const ARRAY: Self = Self(2);
    const STRING: Self = Self(4);
    const INTEGER: Self = Self(8);
    const NUMBER: Self = Self(8 | 16);
    const BOOLEAN: Self = Self(32);
    const NULL: Self = Self(64);
    pub const ALL: Self = Self(127);

    /// The kinds that the value of `type` names.
    fn named(types: &Value) -> Self {
        match types.as_str() {
            Some("object") => Self::OBJECT,
            Some("array") => Self::ARRAY,
            Some("string") => Self::STRING,
            Some("integer") => Self::INTEGER,
            Some("number") => Self::NUMBER,
            Some("boolean") => Self::BOOLEAN,
            Some(_) => Self::NULL,
            None => items(types)
                .iter()
                .map(Self::named)
                .fold(Self::NONE, Self::or),
        }
    }

    /// The kinds that all the schemas allow, if any of them says.
    pub fn stated(parts: &[&Value]) -> Option<Self> {
        let each = parts.iter().filter_map(|part| Self::stated_by(part));
        each.reduce(|all, more| Self(all.0 & more.0))
    }

    fn stated_by(part: &Value) -> Option<Self> {
        // zod writes "no value" as `{"not": {}}`.
        let excludes_all = match &part["not"] {
            Value::Object(keywords) => keywords.is_empty(),
            excluded => *excluded == true,
        };
        if *part == false || excludes_all {
            return Some(Self::NONE);
        }
        part.get("type").map(Self::named)
    }

    /// The kinds whose insides the schemas describe.
    pub fn implied(parts: &[&Value]) -> Self {
        let mut kinds = Self::NONE;
        for part in parts {
            if has_any(
                part,
                &["properties", "additionalProperties", "patternProperties"],
            ) {
                kinds = kinds.or(Self::OBJECT);
            }
            if has_any(part, &["items", "prefixItems"]) {
                kinds = kinds.or(Self::ARRAY);
            }
        }
        kinds
    }

    fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn has(self, kind: Self) -> bool {
        self.0 & kind.0 == kind.0
    }

    /// Whether a value is of one of these kinds. `1.0` counts as an integer.
    pub fn admits(self, value: &Value) -> bool {
        self.has(match value {
            Value::Object(_) => Self::OBJECT,
            Value::Array(_) => Self::ARRAY,
            Value::String(_) => Self::STRING,
            Value::Number(number) if number.as_f64().is_some_and(|n| n.fract() == 0.0) => {
                Self::INTEGER
            }
            Value::Number(_) => Self::NUMBER,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Null => Self::NULL,
        })
    }

    /// The types of those kinds that are neither objects nor lists.
    pub fn scalars(self) -> Vec<TypeId> {
        let number = if self.has(Self::NUMBER) {
            TypeId::NUMBER
        } else {
            TypeId::INTEGER
        };
        let all = [
            (Self::STRING, TypeId::STRING),
            (Self::INTEGER, number),
            (Self::BOOLEAN, TypeId::BOOLEAN),
            (Self::NULL, TypeId::NULL),
        ];
        all.into_iter()
            .filter(|(kind, _)| self.has(*kind))
            .map(|(_, id)| id)
            .collect()
    }
}
