//! The schemas that the tools of one API share.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde_json::Value;

use crate::diagnostic::Place;
use crate::json::{JsonObject, entries, items};
use crate::pointer::unescape;
use crate::schema::{Holds, holds};

/// Where the components stand in a schema that has them, as a pointer with its last `/`.
pub const COMPONENTS: &str = "/components/schemas/";

/// The argument that holds a request's body.
pub const BODY: &str = "body";
/// In a component that is another as it is sent in a request, the key of that other.
pub const TWIN_OF: &str = "x-request-twin-of";

/// Named schemas. A tool's schema refers to one as `#/components/schemas/KEY`, and so do they.
#[derive(Debug, Default)]
pub struct Components(BTreeMap<String, Component>);

#[derive(Debug)]
struct Component {
    schema: Value,
    place: Place,
}

impl Components {
    pub fn insert(&mut self, key: String, schema: Value, place: Place) {
        self.0.insert(key, Component { schema, place });
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, it)| (key.as_str(), &it.schema))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        Some(&self.0.get(key)?.schema)
    }

    /// Where the component with one of its keys was written.
    pub fn place(&self, key: &str) -> &Place {
        &self.0[key].place
    }

    /// Where a part of a schema that has the components was written, if it is in one of them.
    pub fn place_of(&self, pointer: &str) -> Option<Place> {
        let rest = pointer.strip_prefix(COMPONENTS)?;
        let (key, inside) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        Some(self.0.get(&unescape(key))?.place.join(inside))
    }

    /// The components that some schemas lead to, by key.
    pub fn reached_from<'a>(
        &'a self,
        roots: impl IntoIterator<Item = &'a Value>,
    ) -> BTreeMap<&'a str, &'a Value> {
        let reached = self.reached_anew(roots, &mut HashSet::default());
        reached.into_iter().collect()
    }

    /// The same in the order in which they are met, without those in `seen`, to which it adds them.
    pub fn reached_anew<'a>(
        &'a self,
        roots: impl IntoIterator<Item = &'a Value>,
        seen: &mut HashSet<&'a str>,
    ) -> Vec<(&'a str, &'a Value)> {
        let mut pending: Vec<&str> = roots.into_iter().flat_map(references).collect();
        let mut reached = Vec::new();
        while let Some(key) = pending.pop() {
            if let Some(schema) = self.get(key)
                && seen.insert(key)
            {
                reached.push((key, schema));
                pending.extend(references(schema));
            }
        }
        reached
    }

    /// A schema with a copy of each component that it leads to.
    pub fn added_to(&self, schema: Value) -> Value {
        let keys = self.reached_from([&schema]).into_keys().map(str::to_owned);
        let keys: Vec<_> = keys.collect();
        self.some_added_to(schema, &keys)
    }

    /// A schema with a copy of the components with these of its keys.
    pub fn some_added_to(&self, mut schema: Value, keys: &[String]) -> Value {
        let copy = |key: &String| (key.clone(), self.0[key].schema.clone());
        let copies: JsonObject = keys.iter().map(copy).collect();
        if !copies.is_empty() && schema.is_object() {
            schema["components"] = Value::from_iter([("schemas", copies)]);
        }
        schema
    }
}

/// Two are equal wherever they were written.
impl PartialEq for Components {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

pub fn reference_to(key: &str) -> String {
    format!("#{COMPONENTS}{key}")
}

/// The key of the component that a subschema's own `$ref` names.
pub fn key_in(schema: &Value) -> Option<&str> {
    let reference = schema.get("$ref")?.as_str()?;
    reference.strip_prefix('#')?.strip_prefix(COMPONENTS)
}

/// The key in each of a schema's references to a component.
pub fn references(schema: &Value) -> Vec<&str> {
    let mut keys = Vec::new();
    let mut pending = vec![schema];
    while let Some(part) = pending.pop() {
        keys.extend(key_in(part));
        // An old draft's tuple is a list where a schema is due.
        pending.extend(items(part));
        for (keyword, value) in entries(part) {
            match holds(keyword) {
                Holds::Schema | Holds::Schemas => pending.push(value),
                Holds::NamedSchemas | Holds::Dependencies => {
                    pending.extend(value.as_object().into_iter().flat_map(JsonObject::values));
                }
                _ => {}
            }
        }
    }
    keys
}
