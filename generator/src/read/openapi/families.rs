//! Inheritance and `discriminator`: a named schema that stands for any of those that extend it.
//!
//! Where such a parent is a value, it is the union of its heirs. Where it is extended, it is only
//! its own fields, its *base*.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::document::{Document, Node};
use crate::json::{entries, items};
use crate::lists::distinct;

/// What a document's named schemas say of each other. Each is known by its pointer.
#[derive(Default)]
pub struct Families<'a> {
    parents: HashMap<String, Parent<'a>>,
    heirs: HashSet<String>,
    /// The values that a `mapping` gives a schema, by the property that holds them.
    tags: HashMap<String, BTreeMap<&'a str, Vec<&'a str>>>,
}

#[derive(Clone)]
pub struct Parent<'a> {
    pub members: Vec<Node<'a>>,
    /// Whether a value may also be of no member, with only the parent's own fields.
    pub has_plain_values: bool,
}

impl<'a> Families<'a> {
    /// `section` holds the named schemas.
    pub fn new(document: &Document<'a>, section: &Node<'a>) -> Self {
        let targets = |list: &Node<'a>| -> Vec<Node<'a>> {
            let references = items(list.value).iter().map(|it| it["$ref"].as_str());
            references.filter_map(|it| document.target(it?)).collect()
        };
        let mut heirs: HashMap<String, Vec<Node>> = HashMap::default();
        for (_, node) in section.entries() {
            for parent in targets(&node.get("allOf")) {
                heirs.entry(parent.pointer).or_default().push(node.clone());
            }
        }

        let all_heirs = heirs.values().flatten().map(|heir| heir.pointer.clone());
        let mut families = Self {
            heirs: all_heirs.collect(),
            ..Self::default()
        };
        for (_, node) in section.entries() {
            let mapped = mapping(document, section, &node);
            for (value, member) in &mapped {
                // An heir of the member has another value, and would have to have this one too.
                if let Some(property) = node.value["discriminator"]["propertyName"].as_str()
                    && !heirs.contains_key(&member.pointer)
                {
                    let tags = families.tags.entry(member.pointer.clone()).or_default();
                    tags.entry(property).or_default().push(value);
                }
            }
            let Some(own_heirs) = heirs.get(&node.pointer) else {
                continue;
            };
            let choice = ["oneOf", "anyOf"].map(|keyword| node.get(keyword));
            let parent = match choice.iter().find(|list| !list.is_absent()) {
                Some(list) => listing_heirs(targets(list), list, own_heirs),
                None if node.get("discriminator").is_absent() => None,
                None => Some(with_discriminator(&node, &mapped, own_heirs, &heirs)),
            };
            families.parents.extend(parent.map(|it| (node.pointer, it)));
        }
        families
    }

    /// Whether it is a named schema that extends others.
    pub fn is_heir(&self, node: &Node) -> bool {
        self.heirs.contains(&node.pointer)
    }

    pub fn parent(&self, pointer: &str) -> Option<&Parent<'a>> {
        self.parents.get(pointer)
    }

    /// Narrows a schema's discriminating properties to its own values. `parts` make up the schema.
    pub fn add_tags(&self, parts: &[Node], copy: &mut Value) {
        for (property, values) in self.tags.get(&parts[0].pointer).into_iter().flatten() {
            let declared = parts.iter().map(|it| &it.value["properties"][property]);
            let declared: Vec<_> = declared.filter(|it| !it.is_null()).collect();
            let allows_all = |schema: &&Value| {
                let is_listed = |value: &&str| items(&schema["enum"]).contains(&(*value).into());
                schema["type"] == "string"
                    && schema.get("const").is_none()
                    && (schema.get("enum").is_none() || values.iter().all(is_listed))
            };
            let has_room = copy["properties"].is_object() || copy["properties"].is_null();
            if !declared.is_empty() && declared.iter().all(allows_all) && has_room {
                copy["properties"][property]["enum"] = json!(distinct(values));
            }
        }
    }
}

/// Each value in a discriminator's `mapping`, with the schema that it stands for.
fn mapping<'a>(
    document: &Document<'a>,
    section: &Node<'a>,
    node: &Node<'a>,
) -> Vec<(&'a str, Node<'a>)> {
    let target = |written: &Value| {
        let by_name = || Some(section.get(written.as_str()?)).filter(|it| !it.is_absent());
        document.target(written.as_str()?).or_else(by_name)
    };
    let listed = entries(&node.value["discriminator"]["mapping"]);
    let mut mapped: Vec<_> = listed
        .filter_map(|(value, it)| Some((value, target(it)?)))
        .collect();
    mapped.sort_by_key(|(value, _)| *value);
    mapped
}

/// A union is a parent if each of its branches extends it.
fn listing_heirs<'a>(members: Vec<Node<'a>>, list: &Node, heirs: &[Node]) -> Option<Parent<'a>> {
    let heirs: HashSet<_> = heirs.iter().map(|heir| &heir.pointer).collect();
    let are_heirs = members.iter().all(|it| heirs.contains(&it.pointer));
    (are_heirs && !members.is_empty() && members.len() == items(list.value).len()).then_some(
        Parent {
            members,
            has_plain_values: false,
        },
    )
}

/// The family of a schema that lists no branches: all that extend it, however far down.
fn with_discriminator<'a>(
    node: &Node<'a>,
    mapped: &[(&str, Node<'a>)],
    own_heirs: &[Node<'a>],
    heirs: &HashMap<String, Vec<Node<'a>>>,
) -> Parent<'a> {
    let mut seen = HashSet::from_iter([&node.pointer]);
    let mut members: Vec<&Node> = own_heirs.iter().collect();
    members.retain(|it| seen.insert(&it.pointer));
    let mut next = 0;
    while let Some(member) = members.get(next) {
        next += 1;
        // One with a discriminator of its own stands for its heirs itself.
        if member.get("discriminator").is_absent() {
            let further = heirs.get(&member.pointer).into_iter().flatten();
            members.extend(further.filter(|it| seen.insert(&it.pointer)));
        }
    }
    Parent {
        members: members.into_iter().cloned().collect(),
        has_plain_values: mapped.is_empty() || mapped.iter().any(|it| it.1.pointer == node.pointer),
    }
}
