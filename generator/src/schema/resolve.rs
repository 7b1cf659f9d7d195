//! Finds what a reference points to, inside its own document only.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::keywords::{Holds, holds};
use super::{address, push_step, sorted, uri};
use crate::diagnostic::closest;

/// A subschema in the document as written.
#[derive(Clone)]
pub struct Place<'a> {
    pub schema: &'a Value,
    pub pointer: String,
    /// The innermost resource around it.
    pub resource: usize,
}

/// The document, or a subschema with an `$id` of its own.
struct Resource<'a> {
    uri: String,
    root: Place<'a>,
    anchors: BTreeMap<&'a str, Place<'a>>,
    /// `$recursiveAnchor` is the dynamic anchor with no name.
    dynamic_anchors: BTreeMap<&'a str, Place<'a>>,
}

pub enum Unresolved {
    Outside,
    Dangling,
}

pub struct Index<'a> {
    id_keyword: &'static str,
    resources: Vec<Resource<'a>>,
    by_uri: HashMap<String, usize>,
    by_root: HashMap<usize, usize>,
    /// Definitions at any depth, by name. `None` where two share a name.
    definitions: BTreeMap<&'a str, Option<Place<'a>>>,
    references: Vec<(usize, &'a str)>,
    targets: HashSet<usize>,
}

impl<'a> Index<'a> {
    /// An index that knows the root alone, which is enough for a document with no references.
    pub fn new(root: &'a Value, id_keyword: &'static str) -> Self {
        let mut index = Self {
            id_keyword,
            resources: Vec::new(),
            by_uri: HashMap::default(),
            by_root: HashMap::default(),
            definitions: BTreeMap::new(),
            references: Vec::new(),
            targets: HashSet::default(),
        };
        let id = root
            .get(id_keyword)
            .and_then(Value::as_str)
            .unwrap_or_default();
        index.add_resource(uri::join("tool:/schema", split_fragment(id).0), root, "");
        index
    }

    pub fn scan(&mut self) {
        self.visit(self.resources[0].root.schema, &mut String::new(), 0);
        let resolved = self
            .references
            .iter()
            .filter_map(|&(from, reference)| self.resolve(from, reference).ok());
        self.targets = resolved.map(|place| address(place.schema)).collect();
    }

    fn add_resource(&mut self, uri: String, schema: &'a Value, pointer: &str) -> usize {
        let resource = self.resources.len();
        self.by_uri.entry(uri.clone()).or_insert(resource);
        self.by_root.insert(address(schema), resource);
        let root = Place {
            schema,
            pointer: pointer.to_owned(),
            resource,
        };
        self.resources.push(Resource {
            uri,
            root,
            anchors: BTreeMap::new(),
            dynamic_anchors: BTreeMap::new(),
        });
        resource
    }

    fn visit(&mut self, schema: &'a Value, pointer: &mut String, mut resource: usize) {
        let Value::Object(keywords) = schema else {
            return;
        };
        let text = |keyword| keywords.get(keyword).and_then(Value::as_str);
        let (id, id_anchor) = split_fragment(text(self.id_keyword).unwrap_or_default());
        if !id.is_empty() && !pointer.is_empty() {
            resource = self.add_resource(
                uri::join(&self.resources[resource].uri, id),
                schema,
                pointer,
            );
        }
        let here = || Place {
            schema,
            pointer: pointer.clone(),
            resource,
        };
        let recursive =
            (keywords.get("$recursiveAnchor") == Some(&Value::Bool(true))).then_some("");
        for name in [text("$dynamicAnchor"), recursive].into_iter().flatten() {
            self.resources[resource]
                .dynamic_anchors
                .entry(name)
                .or_insert_with(here);
        }
        for name in [text("$anchor"), text("$dynamicAnchor"), Some(id_anchor)]
            .into_iter()
            .flatten()
        {
            if !name.is_empty() {
                self.resources[resource]
                    .anchors
                    .entry(name)
                    .or_insert_with(here);
            }
        }
        self.references
            .extend(text("$ref").map(|reference| (resource, reference)));

        for (keyword, value) in sorted(keywords) {
            let start = pointer.len();
            push_step(pointer, keyword);
            let end = pointer.len();
            match (holds(keyword), value) {
                (Holds::Schema | Holds::Schemas, Value::Array(items)) => {
                    for (position, item) in items.iter().enumerate() {
                        push_step(pointer, &position.to_string());
                        self.visit(item, pointer, resource);
                        pointer.truncate(end);
                    }
                }
                (Holds::Schema | Holds::Schemas, _) => self.visit(value, pointer, resource),
                (
                    kind @ (Holds::NamedSchemas | Holds::Definitions | Holds::Dependencies),
                    Value::Object(entries),
                ) => {
                    for (name, entry) in sorted(entries) {
                        push_step(pointer, name);
                        self.visit(entry, pointer, resource);
                        if kind == Holds::Definitions {
                            self.add_definition(
                                name,
                                Place {
                                    schema: entry,
                                    pointer: pointer.clone(),
                                    resource,
                                },
                            );
                        }
                        pointer.truncate(end);
                    }
                }
                _ => {}
            }
            pointer.truncate(start);
        }
    }

    fn add_definition(&mut self, name: &'a str, mut place: Place<'a>) {
        place.resource = self.resource_at(place.schema, place.resource);
        let known = self
            .definitions
            .entry(name)
            .or_insert_with(|| Some(place.clone()));
        known.take_if(|known| {
            address(known.schema) != address(place.schema) && known.schema != place.schema
        });
    }

    /// The resource that `schema` starts, or else the one around it.
    pub fn resource_at(&self, schema: &Value, outer: usize) -> usize {
        if self.resources.len() == 1 {
            outer
        } else {
            self.by_root.get(&address(schema)).copied().unwrap_or(outer)
        }
    }

    pub fn is_target(&self, schema: &Value) -> bool {
        self.targets.contains(&address(schema))
    }

    pub fn dynamic_anchors(&self, resource: usize) -> &BTreeMap<&'a str, Place<'a>> {
        &self.resources[resource].dynamic_anchors
    }

    pub fn resolve(&self, from: usize, reference: &str) -> Result<Place<'a>, Unresolved> {
        let (document, fragment) = split_fragment(reference);
        let resource = match document {
            "" => from,
            _ => *self
                .by_uri
                .get(&uri::join(&self.resources[from].uri, document))
                .ok_or(Unresolved::Outside)?,
        };
        let decoded = percent_decode_str(fragment).decode_utf8_lossy();
        let found = if fragment.is_empty() || decoded.starts_with('/') {
            self.follow(resource, &decoded)
                .or_else(|| self.follow(resource, fragment))
        } else {
            self.resources[resource].anchors.get(&*decoded).cloned()
        };
        found.ok_or(Unresolved::Dangling)
    }

    /// What a reference meant before its schema was pasted into another, or was given an `$id`.
    pub fn resolve_moved(&self, reference: &str) -> Option<Place<'a>> {
        self.resolve(0, reference).ok().or_else(|| {
            let name = ["#/$defs/", "#/definitions/"]
                .iter()
                .find_map(|start| reference.strip_prefix(start))?;
            self.definitions
                .get(unescape(&percent_decode_str(name).decode_utf8_lossy()).as_str())?
                .clone()
        })
    }

    fn follow(&self, resource: usize, pointer: &str) -> Option<Place<'a>> {
        let mut place = self.resources[resource].root.clone();
        for step in pointer.split('/').skip(1) {
            place.schema = match place.schema {
                Value::Array(items) => items.get(step.parse::<usize>().ok()?)?,
                other => other.get(unescape(step))?,
            };
            place.resource = self.resource_at(place.schema, place.resource);
        }
        place.pointer.push_str(pointer);
        Some(place)
    }

    /// A reference that exists and is spelt nearly like this one.
    pub fn nearest(&self, reference: &str) -> Option<String> {
        let (parent, last) = reference.strip_prefix('#')?.rsplit_once('/')?;
        let siblings = sorted(self.follow(0, parent)?.schema.as_object()?);
        let mut nearest = format!("#{parent}");
        push_step(
            &mut nearest,
            closest(last, siblings.into_iter().map(|(name, _)| name))?,
        );
        Some(nearest)
    }
}

pub fn split_fragment(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

pub fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}
