//! The outlines of APIs' components, which a stub holds once for all its operations.

use std::collections::BTreeMap;

use serde_json::Value;

use super::normal_form::{DEFINITIONS, Schema};
use super::outline::Outliner;
use super::walk::visit_subschemas;

/// The outline of a tool's arguments.
#[derive(Debug)]
pub struct Outline {
    pub json: String,
    /// The keys of the shared outlines that it refers to.
    pub uses: Vec<String>,
}

/// The outline of each component that some operation takes, by the key that refers to it.
#[derive(Debug, Default)]
pub struct SharedOutlines {
    parts: BTreeMap<String, Outline>,
    api_count: usize,
}

impl SharedOutlines {
    /// The outline of each of `roots`, which are parts of `schema`, unless it would say nothing.
    pub fn add<'a>(
        &mut self,
        schema: &'a Schema,
        roots: impl Iterator<Item = &'a Value>,
    ) -> Vec<Option<Outline>> {
        self.api_count += 1;
        let prefix = format!("#{}.", self.api_count);
        let outliner = Outliner { prefix: &prefix };
        let mut pending = Vec::new();
        let outline = |part, json, pending: &mut Vec<&'a str>| {
            let used = definitions_in(part);
            pending.extend(&used);
            let uses = used.iter().map(|name| format!("{prefix}{name}")).collect();
            Outline { json, uses }
        };
        let of_root = |root| Some(outline(root, outliner.arguments(root)?, &mut pending));
        let outlines = roots.map(of_root).collect();
        while let Some(name) = pending.pop() {
            self.parts
                .entry(format!("{prefix}{name}"))
                .or_insert_with(|| {
                    let part = &schema.value["$defs"][name];
                    outline(part, outliner.definition(part), &mut pending)
                });
        }
        outlines
    }

    /// The members of a JSON object with all that some tools' outlines lead to.
    pub fn members<'a>(&'a self, outlines: impl Iterator<Item = &'a Outline>) -> Vec<String> {
        let mut pending: Vec<&String> = outlines.flat_map(|outline| &outline.uses).collect();
        let mut reached = BTreeMap::new();
        while let Some(key) = pending.pop() {
            let part = &self.parts[key];
            if reached.insert(key, &part.json).is_none() {
                pending.extend(&part.uses);
            }
        }
        // A key in a normal form needs no escaping.
        let member = |(key, json)| format!("\"{key}\":{json}");
        reached.into_iter().map(member).collect()
    }
}

/// The key in `$defs` of each definition that a part refers to.
fn definitions_in(part: &Value) -> Vec<&str> {
    let mut names = Vec::new();
    visit_subschemas(part, &mut |_, inner| {
        let reference = inner["$ref"].as_str();
        names.extend(reference.and_then(|it| it.strip_prefix(DEFINITIONS)));
        true
    });
    names
}
