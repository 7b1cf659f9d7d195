//! Sets of JSON's kinds of value.

use serde_json::Value;

use super::terms::list;
use crate::lookup::Lookup;
use crate::model::TypeId;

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

    fn named(types: &Value) -> Self {
        match types.as_str() {
            Some("object") => Self::OBJECT,
            Some("array") => Self::ARRAY,
            Some("string") => Self::STRING,
            Some("integer") => Self::INTEGER,
            Some("number") => Self::NUMBER,
            Some("boolean") => Self::BOOLEAN,
            Some(_) => Self::NULL,
            None => Self(
                list(types)
                    .iter()
                    .fold(0, |kinds, name| kinds | Self::named(name).0),
            ),
        }
    }

    /// The kinds that all the schemas allow, if any of them says.
    pub fn stated(parts: &[&Value]) -> Option<Self> {
        // zod writes "no value" as `{"not": {}}`.
        let is_everything = |part: &Value| {
            *part == true || part.as_object().is_some_and(|keywords| keywords.is_empty())
        };
        let each = parts.iter().filter_map(|part| match part {
            _ if **part == false || is_everything(part.at("not")) => Some(Self::NONE),
            _ => part.find("type").map(Self::named),
        });
        each.reduce(|all, more| Self(all.0 & more.0))
    }

    /// The kinds whose insides the schemas describe.
    pub fn implied(parts: &[&Value]) -> Self {
        let kind_if = |kind: Self, keywords: &[&str]| {
            let is_described = parts
                .iter()
                .any(|part| keywords.iter().any(|keyword| part.find(keyword).is_some()));
            if is_described { kind.0 } else { 0 }
        };
        let object = kind_if(
            Self::OBJECT,
            &["properties", "additionalProperties", "patternProperties"],
        );
        Self(object | kind_if(Self::ARRAY, &["items", "prefixItems"]))
    }

    pub fn has(self, kind: Self) -> bool {
        self.0 & kind.0 == kind.0
    }

    /// The value must be [`canonical`].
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

/// A constant as its type sees it: `1.0` is `1`, and of a list or an object only the kind counts.
pub fn canonical(value: &Value) -> Value {
    match value {
        Value::Array(_) => Value::Array(Vec::new()),
        Value::Object(_) => Value::Object(serde_json::Map::new()),
        _ => match value
            .as_f64()
            .filter(|n| value.is_f64() && n.fract() == 0.0 && n.abs() < i64::MAX as f64)
        {
            Some(whole) => (whole as i64).into(),
            None => value.clone(),
        },
    }
}
