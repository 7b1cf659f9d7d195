//! Objects.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::de::{self, DeserializeOwned};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::choices::read_constant;
use crate::Maybe;

pub struct FieldReader<E>(BTreeMap<String, Value>, PhantomData<E>);

impl<E: de::Error> FieldReader<E> {
    pub fn new<'de>(deserializer: impl Deserializer<'de, Error = E>) -> Result<Self, E> {
        Ok(Self(BTreeMap::deserialize(deserializer)?, PhantomData))
    }

    pub fn constant(&mut self, key: &'static str, value: impl Copy + Serialize) -> Result<(), E> {
        read_constant(self.required::<Value>(key)?, &[value])
            .map(drop)
            .map_err(|cause| inside(key, cause))
    }

    pub fn required<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<T, E> {
        self.optional(key)?.ok_or_else(|| E::missing_field(key))
    }

    pub fn optional<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, E> {
        self.0
            .remove(key)
            .map(T::deserialize)
            .transpose()
            .map_err(|cause| inside(key, cause))
    }

    pub fn maybe<T: DeserializeOwned>(&mut self, key: &str) -> Result<Maybe<T>, E> {
        Ok(self.optional(key)?.unwrap_or_default())
    }

    pub fn extra<T: DeserializeOwned>(self) -> Result<BTreeMap<String, T>, E> {
        let read = |(key, value): (String, Value)| match T::deserialize(value) {
            Ok(value) => Ok((key, value)),
            Err(cause) => Err(inside(&key, cause)),
        };
        self.0.into_iter().map(read).collect()
    }

    pub fn no_extra(self) -> Result<(), E> {
        match self.0.keys().next() {
            Some(key) => Err(E::custom(format_args!("unknown field `{key}`"))),
            None => Ok(()),
        }
    }
}

fn inside<E: de::Error>(key: &str, cause: serde_json::Error) -> E {
    E::custom(format_args!("{key}: {cause}"))
}

pub struct FieldWriter<S: Serializer>(S::SerializeMap);

impl<S: Serializer> FieldWriter<S> {
    pub fn new(serializer: S) -> Result<Self, S::Error> {
        serializer.serialize_map(None).map(Self)
    }

    pub fn required(&mut self, key: &str, value: &impl Serialize) -> Result<(), S::Error> {
        self.0.serialize_entry(key, value)
    }

    pub fn optional(&mut self, key: &str, value: &Option<impl Serialize>) -> Result<(), S::Error> {
        match value {
            Some(value) => self.required(key, value),
            None => Ok(()),
        }
    }

    pub fn maybe(&mut self, key: &str, value: &Maybe<impl Serialize>) -> Result<(), S::Error> {
        if value.is_absent() {
            Ok(())
        } else {
            self.required(key, value)
        }
    }

    pub fn extra(&mut self, fields: &BTreeMap<String, impl Serialize>) -> Result<(), S::Error> {
        for (key, value) in fields {
            self.required(key, value)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<S::Ok, S::Error> {
        self.0.end()
    }
}
