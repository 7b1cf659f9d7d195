//! Tuples whose length varies.

use std::marker::PhantomData;

use serde::de::{self, DeserializeOwned};
use serde::ser::{self, SerializeSeq};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

pub struct ElementReader<E>(std::vec::IntoIter<Value>, PhantomData<E>);

impl<E: de::Error> ElementReader<E> {
    pub fn new<'de>(
        deserializer: impl Deserializer<'de, Error = E>,
        least: usize,
        most: Option<usize>,
    ) -> Result<Self, E> {
        let values = Vec::<Value>::deserialize(deserializer)?;
        let length = values.len();
        if length < least {
            return Err(E::invalid_length(length, &&*format!("at least {least}")));
        }
        if let Some(most) = most
            && length > most
        {
            return Err(E::invalid_length(length, &&*format!("at most {most}")));
        }
        Ok(Self(values.into_iter(), PhantomData))
    }

    pub fn required<T: DeserializeOwned>(&mut self) -> Result<T, E> {
        T::deserialize(self.0.next().unwrap_or_default()).map_err(E::custom)
    }

    pub fn optional<T: DeserializeOwned>(&mut self) -> Result<Option<T>, E> {
        let element = self.0.next().map(T::deserialize);
        element.transpose().map_err(E::custom)
    }

    pub fn rest<T: DeserializeOwned>(&mut self) -> Result<Vec<T>, E> {
        (0..self.0.len()).map(|_| self.required()).collect()
    }
}

pub struct ElementWriter<S: Serializer> {
    list: S::SerializeSeq,
    has_ended: bool,
}

impl<S: Serializer> ElementWriter<S> {
    pub fn new(serializer: S) -> Result<Self, S::Error> {
        Ok(Self {
            list: serializer.serialize_seq(None)?,
            has_ended: false,
        })
    }

    pub fn push(&mut self, element: Option<&impl Serialize>) -> Result<(), S::Error> {
        self.has_ended |= element.is_none();
        match element {
            Some(_) if self.has_ended => Err(ser::Error::custom(
                "a tuple has an element after one that is left out",
            )),
            Some(element) => self.list.serialize_element(element),
            None => Ok(()),
        }
    }

    pub fn finish(self) -> Result<S::Ok, S::Error> {
        self.list.end()
    }
}
