//! Builds a JSON value as serde_json would, but with our limit on nesting and no key lost.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::json::JsonObject;
use crate::read::fields::insert_once;
use crate::read::limits::{MAX_NESTING, too_deep};

/// One whole value of a file.
pub struct Document(pub Value);

impl<'de> de::Deserialize<'de> for Document {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Nested(0).deserialize(deserializer).map(Self)
    }
}

/// Builds a value that lies inside this many others. Unlike `Value`'s own visitor, it notices a
/// repeated key.
#[derive(Clone, Copy)]
struct Nested(usize);

impl Nested {
    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        if self.0 < MAX_NESTING {
            Ok(Self(self.0 + 1))
        } else {
            Err(E::custom(too_deep()))
        }
    }
}

impl<'de> DeserializeSeed<'de> for Nested {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E>(self, scalar: $scalar) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Nested {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(inner)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut object = JsonObject::new();
        while let Some(key) = access.next_key::<String>()? {
            // How serde_json hands over a number when another crate in the build turns on
            // `arbitrary_precision`.
            if key == "$serde_json::private::Number" {
                let digits: String = access.next_value()?;
                return digits.parse().map(Value::Number).map_err(de::Error::custom);
            }
            insert_once(&mut object, key, access.next_value_seed(inner)?)
                .map_err(de::Error::custom)?;
        }
        Ok(Value::Object(object))
    }
}
