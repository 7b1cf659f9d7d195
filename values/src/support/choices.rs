//! Enums and unions.

use std::cmp::Reverse;

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::Number;

/// Reads the one of `variants` that is spelt as the string given.
pub fn read_string<'de, T: Copy, D: Deserializer<'de>>(
    deserializer: D,
    spell: fn(T) -> &'static str,
    variants: &[T],
) -> Result<T, D::Error> {
    let given = String::deserialize(deserializer)?;
    let found = variants
        .iter()
        .copied()
        .find(|variant| spell(*variant) == given);
    found.ok_or_else(|| not_among(variants.iter().copied().map(spell).collect()))
}

/// Reads the one of `variants` that serializes as the value given, where `1.0` is `1`.
pub fn read_constant<'de, T: Copy + Serialize, D: Deserializer<'de>>(
    deserializer: D,
    variants: &[T],
) -> Result<T, D::Error> {
    let given = Value::deserialize(deserializer)?;
    let number = |value: &Value| Number::deserialize(value).ok();
    let is_given =
        |value: &Value| *value == given || (value.is_number() && number(value) == number(&given));
    let values: Vec<Value> = variants
        .iter()
        .map(|variant| serde_json::to_value(variant).unwrap_or_default())
        .collect();
    match values.iter().position(is_given) {
        Some(index) => Ok(variants[index]),
        None => Err(not_among(values.into())),
    }
}

fn not_among<E: de::Error>(values: Value) -> E {
    E::custom(format_args!("expected one of {values}"))
}

/// Reads a value as the variant that fits it best: by its tag, then by the keys that it lists, then
/// in order.
pub struct Union<T> {
    value: Value,
    /// Each variant's reader, after its score: how well its tag or keys match the value.
    variants: Vec<(usize, Reader<T>)>,
}

type Reader<T> = Box<dyn Fn(&Value) -> serde_json::Result<T>>;

impl<T: 'static> Union<T> {
    pub fn new<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self {
            value: Value::deserialize(deserializer)?,
            variants: Vec::new(),
        })
    }

    pub fn add<M: DeserializeOwned + 'static>(&mut self, variant: fn(M) -> T) {
        self.push(0, variant);
    }

    pub fn add_object<M: DeserializeOwned + 'static>(
        &mut self,
        variant: fn(M) -> T,
        keys: &[&str],
    ) {
        let present = keys.iter().filter(|key| self.value.get(key).is_some());
        self.push(present.count(), variant);
    }

    pub fn add_tagged<M: DeserializeOwned + 'static>(
        &mut self,
        variant: fn(M) -> T,
        key: &str,
        tag: &str,
    ) {
        self.push(usize::from(self.value[key] == tag), variant);
    }

    fn push<M: DeserializeOwned + 'static>(&mut self, score: usize, variant: fn(M) -> T) {
        let read = move |value: &Value| M::deserialize(value).map(variant);
        self.variants.push((score, Box::new(read)));
    }

    pub fn best_fit<E: de::Error>(mut self) -> Result<T, E> {
        const CAUSES_SHOWN: usize = 3;
        self.variants.sort_by_key(|(score, _)| Reverse(*score));
        let mut causes = Vec::new();
        for (score, read) in &self.variants {
            match read(&self.value) {
                Ok(found) => return Ok(found),
                Err(cause) if *score == self.variants[0].0 && causes.len() < CAUSES_SHOWN => {
                    causes.push(cause.to_string());
                }
                Err(_) => {}
            }
        }
        Err(E::custom(causes.join("; or ")))
    }
}
