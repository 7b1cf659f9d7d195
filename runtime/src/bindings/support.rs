//! What generated code calls. People don't, but their generated files are checked in, so it is as stable as the rest.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::pin::Pin;

use serde::de::{self, DeserializeOwned, IgnoredAny};
use serde::ser::{self, SerializeSeq};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::{Number, Text};
use crate::{Client, Error, ErrorKind, Output};

pub type Reply<'a> = Pin<Box<dyn Future<Output = Result<Output, Error>> + Send + 'a>>;

pub fn call<R: DeserializeOwned>(client: &Client, tool: &str, arguments: &impl Serialize) -> Result<R, Error> {
    typed_result(tool, client.call(tool, arguments)?.result)
}

pub fn call_text(client: &Client, tool: &str, arguments: &impl Serialize) -> Result<Text, Error> {
    let Output { result, blocks } = client.call(tool, arguments)?;
    Ok(typed_result::<Text>(tool, result)?.with_blocks(blocks))
}

fn typed_result<R: DeserializeOwned>(tool: &str, result: Value) -> Result<R, Error> {
    let misfit = |cause| Error::tool(format!("{tool} ran, but its result doesn't fit these bindings: {cause}"));
    R::deserialize(result).map_err(misfit)
}

pub fn serve<'a, H, A: DeserializeOwned, R: Serialize, F>(
    handler: &'a H,
    method: fn(&'a H, A) -> F,
    arguments: Value,
) -> Reply<'a>
where
    F: Future<Output = Result<R, Error>> + Send + 'a,
{
    let started = start(handler, method, arguments);
    Box::pin(async { serde_json::to_value(started?.await?).map(Output::from).map_err(Error::tool) })
}

pub fn serve_text<'a, H, A: DeserializeOwned, F>(
    handler: &'a H,
    method: fn(&'a H, A) -> F,
    arguments: Value,
) -> Reply<'a>
where
    F: Future<Output = Result<Text, Error>> + Send + 'a,
{
    let started = start(handler, method, arguments);
    Box::pin(async { started?.await.map(Output::from) })
}

fn start<H, A: DeserializeOwned, F>(handler: H, method: fn(H, A) -> F, arguments: Value) -> Result<F, Error> {
    let arguments = A::deserialize(arguments).map_err(|cause| Error::new(ErrorKind::Arguments, cause))?;
    Ok(method(handler, arguments))
}

pub fn unknown_tool(tool: &str) -> Reply<'_> {
    Box::pin(async move { Err(Error::tool(format!("this set has no tool named {tool:?}"))) })
}

/// An `Option` whose `None` means left out. serde's own would read null as that too, and lose it.
pub mod optional {
    use super::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<T: Serialize, S: Serializer>(value: &Option<T>, serializer: S) -> Result<S::Ok, S::Error> {
        value.serialize(serializer)
    }

    pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
        T::deserialize(deserializer).map(Some)
    }
}

/// Flattened into a struct, it refuses other keys. With `deny_unknown_fields` the struct would also read from a list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Closed {}

impl<'de> Deserialize<'de> for Closed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match BTreeMap::<String, IgnoredAny>::deserialize(deserializer)?.keys().next() {
            Some(key) => Err(de::Error::custom(format_args!("unknown field `{key}`"))),
            None => Ok(Self {}),
        }
    }
}

/// Reads the one of `variants` that serializes as the value given.
pub fn constant<'de, T: Copy + Serialize, D: Deserializer<'de>>(
    deserializer: D,
    variants: &[T],
) -> Result<T, D::Error> {
    let given = Value::deserialize(deserializer)?;
    let number = |value: &Value| Number::deserialize(value).ok();
    let is_given = |value: &Value| *value == given || (value.is_number() && number(value) == number(&given));
    let values: Vec<Value> = variants.iter().map(|variant| serde_json::to_value(variant).unwrap_or_default()).collect();
    let found = values.iter().position(is_given).map(|at| variants[at]);
    found.ok_or_else(|| de::Error::custom(format_args!("expected one of {}", Value::from(values))))
}

/// Reads a union of several objects. serde would take the first that fits, though another lists more of the keys.
pub struct Union<T> {
    value: Value,
    /// Each after the number of the value's keys that it lists.
    variants: Vec<(usize, Reader<T>)>,
}

type Reader<T> = Box<dyn Fn(&Value) -> serde_json::Result<T>>;

impl<T: 'static> Union<T> {
    pub fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { value: Value::deserialize(deserializer)?, variants: Vec::new() })
    }

    pub fn add<M: DeserializeOwned + 'static>(&mut self, variant: fn(M) -> T, keys: &[&str]) {
        let listed = keys.iter().filter(|key| self.value.get(key).is_some()).count();
        self.variants.push((listed, Box::new(move |value| M::deserialize(value).map(variant))));
    }

    pub fn best_fit<E: de::Error>(mut self) -> Result<T, E> {
        self.variants.sort_by_key(|(listed, _)| std::cmp::Reverse(*listed));
        let mut nearest = None;
        for (_, read) in &self.variants {
            match read(&self.value) {
                Ok(found) => return Ok(found),
                Err(cause) => _ = nearest.get_or_insert(cause),
            }
        }
        Err(nearest.map_or_else(|| E::custom("the union is empty"), E::custom))
    }
}

/// Reads a tuple whose length varies.
pub struct ElementReader<E>(std::vec::IntoIter<Value>, PhantomData<E>);

impl<E: de::Error> ElementReader<E> {
    pub fn new<'de>(
        deserializer: impl Deserializer<'de, Error = E>,
        least: usize,
        most: Option<usize>,
    ) -> Result<Self, E> {
        let values = Vec::<Value>::deserialize(deserializer)?;
        match most {
            _ if values.len() < least => Err(E::invalid_length(values.len(), &&*format!("at least {least}"))),
            Some(most) if values.len() > most => Err(E::invalid_length(values.len(), &&*format!("at most {most}"))),
            _ => Ok(Self(values.into_iter(), PhantomData)),
        }
    }

    pub fn required<T: DeserializeOwned>(&mut self) -> Result<T, E> {
        T::deserialize(self.0.next().unwrap_or_default()).map_err(E::custom)
    }

    pub fn optional<T: DeserializeOwned>(&mut self) -> Result<Option<T>, E> {
        (self.0.len() > 0).then(|| self.required()).transpose()
    }

    pub fn rest<T: DeserializeOwned>(&mut self) -> Result<Vec<T>, E> {
        (0..self.0.len()).map(|_| self.required()).collect()
    }
}

/// Writes a tuple whose length varies.
pub struct ElementWriter<S: Serializer> {
    list: S::SerializeSeq,
    has_ended: bool,
}

impl<S: Serializer> ElementWriter<S> {
    pub fn new(serializer: S) -> Result<Self, S::Error> {
        Ok(Self { list: serializer.serialize_seq(None)?, has_ended: false })
    }

    pub fn push(&mut self, element: Option<&impl Serialize>) -> Result<(), S::Error> {
        self.has_ended |= element.is_none();
        match element {
            Some(_) if self.has_ended => Err(ser::Error::custom("a tuple has an element after one that is left out")),
            Some(element) => self.list.serialize_element(element),
            None => Ok(()),
        }
    }

    pub fn finish(self) -> Result<S::Ok, S::Error> {
        self.list.end()
    }
}
