//! Copies schemas out of a document. Each that something refers to becomes a component, once.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::document::{Document, Node, Version};
use super::families::Families;
use super::names::{key_for, plain_key};
use super::placed::Placed;
use crate::components::{Components, reference_to};
use crate::json::{JsonObject, has_any, items, sorted};
use crate::names::{Scope, pascal_case};
use crate::schema::{Holds, holds};

/// How many schemas are read to learn what one is made of.
const PART_LIMIT: usize = 64;
/// Keywords of OpenAPI's own that the normal form reads.
const NULL_MARKS: [&str; 2] = ["nullable", "x-nullable"];

/// What a component is made of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Whole,
    /// A parent's own fields, without its family.
    Base,
}

pub struct SchemaReader<'d, 'a> {
    document: &'d Document<'a>,
    families: Families<'a>,
    /// The key of each component, by its pointer and its role.
    keys: HashMap<(String, Role), String>,
    taken: Scope,
    /// The names that the document's named schemas have in code.
    type_names: HashSet<String>,
    /// Those schemas by their `$id`, and by `#` and their `$anchor`.
    identified: HashMap<String, Node<'a>>,
    /// The keys of the components that are copied, or are in `pending`.
    used: HashSet<String>,
    pending: Vec<(String, Node<'a>, Role)>,
    /// The schema whose parts are being copied.
    outermost: String,
}

impl<'d, 'a> SchemaReader<'d, 'a> {
    pub fn new(document: &'d Document<'a>) -> Self {
        let section = match document.version {
            Version::Swagger2 => document.root.get("definitions"),
            _ => document.root.get("components").get("schemas"),
        };
        let named: Vec<_> = section.entries().collect();
        let wanted: Vec<_> = named.iter().map(|(it, _)| (*it, plain_key(it))).collect();
        let mut taken = Scope::default();
        let keys = taken.identifiers(&wanted, "_");

        let mut identified = HashMap::default();
        for (_, node) in &named {
            let anchor = node.text("$anchor").or(node.text("$dynamicAnchor"));
            let anchor = anchor.map(|anchor| format!("#{anchor}"));
            for name in anchor
                .into_iter()
                .chain(node.text("$id").map(str::to_owned))
            {
                identified.entry(name).or_insert_with(|| node.clone());
            }
        }
        let pointers = named
            .into_iter()
            .map(|(_, node)| (node.pointer, Role::Whole));
        Self {
            document,
            families: Families::new(document, &section),
            type_names: keys.iter().map(|key| pascal_case(key)).collect(),
            keys: pointers.zip(keys).collect(),
            taken,
            identified,
            used: HashSet::default(),
            pending: Vec::new(),
            outermost: String::new(),
        }
    }

    /// A tool's copy of a schema, or a reference if other tools may have it too.
    pub fn read(&mut self, node: &Node<'a>) -> Placed {
        let has_type_of_its_own = has_any(
            node.value,
            &["enum", "properties", "items", "allOf", "anyOf", "oneOf"],
        );
        let schema = if node.is_shared && has_type_of_its_own {
            json!({"$ref": self.refer_to(node.clone(), Role::Whole)})
        } else if node.is_absent() {
            json!({})
        } else {
            self.outermost.clone_from(&node.pointer);
            self.copy(node.value)
        };
        Placed::new(schema, node)
    }

    /// The schemas that hold wherever this one does: itself, and what `$ref` and `allOf` bring in.
    pub fn parts(&self, node: &Node<'a>) -> Vec<Node<'a>> {
        let mut parts = vec![node.clone()];
        for next in 0..PART_LIMIT {
            let Some(part) = parts.get(next) else { break };
            let target = part.text("$ref").and_then(|it| self.target(it));
            let all_of = part.get("allOf");
            parts.extend(target.into_iter().chain(all_of.items().take(PART_LIMIT)));
        }
        parts.truncate(PART_LIMIT);
        parts
    }

    /// Whether a schema stands for bytes, and not for a JSON value.
    pub fn is_binary(&self, node: &Node<'a>) -> bool {
        self.parts(node).iter().any(|part| {
            let is_unencoded = part.text("contentEncoding").is_none()
                && part.text("contentMediaType") == Some(super::media::BYTES);
            part.text("format") == Some("binary") || part.value["type"] == "file" || is_unencoded
        })
    }

    /// Every component that the schemas read so far lead to.
    pub fn into_components(mut self) -> Components {
        let mut components = Components::default();
        while let Some((key, node, role)) = self.pending.pop() {
            self.outermost.clone_from(&node.pointer);
            let schema = self.component(&node, role);
            components.insert(key, schema, self.document.place(&node.pointer));
        }
        components
    }

    fn component(&mut self, node: &Node<'a>, role: Role) -> Value {
        let Value::Object(written) = node.value else {
            return self.copy(node.value);
        };
        let parent = self.families.parent(&node.pointer).cloned();
        if let (Some(parent), Role::Whole) = (&parent, role) {
            let members = parent.members.iter().map(|it| (it.clone(), Role::Whole));
            let base = parent.has_plain_values.then(|| (node.clone(), Role::Base));
            let refer = |(member, role)| json!({"$ref": self.refer_to(member, role)});
            let mut union = json!({"anyOf": members.chain(base).map(refer).collect::<Value>()});
            for keyword in NULL_MARKS.into_iter().chain(["description"]) {
                if let Some(value) = written.get(keyword) {
                    union[keyword] = value.clone();
                }
            }
            return union;
        }

        let mut copy = self.copy(node.value);
        if let (Some(_), Value::Object(keywords)) = (parent, &mut copy) {
            keywords.retain(|keyword, _| keyword != "oneOf" && keyword != "anyOf");
        }
        let extended = items(&node.value["allOf"]).iter();
        let copies = copy.get_mut("allOf").and_then(Value::as_array_mut);
        for (part, copied) in extended.zip(copies.into_iter().flatten()) {
            if let Some(target) = part["$ref"].as_str().and_then(|it| self.target(it))
                && self.families.is_heir(node)
                && self.families.parent(&target.pointer).is_some()
            {
                copied["$ref"] = self.refer_to(target, Role::Base).into();
            }
        }
        self.families.add_tags(&self.parts(node), &mut copy);
        copy
    }

    /// A schema without examples and extensions. What is malformed is left for the catalog to say.
    fn copy(&mut self, schema: &Value) -> Value {
        let written = match schema {
            Value::Object(written) => written,
            Value::Array(listed) => return listed.iter().map(|it| self.copy(it)).collect(),
            other => return other.clone(),
        };
        let ignores_siblings =
            self.document.version != Version::OpenApi31 && schema["$ref"].is_string();
        let mut copy = JsonObject::with_capacity(written.len());
        for (keyword, value) in sorted(written) {
            let copied = match (holds(keyword), value) {
                _ if NULL_MARKS.contains(&keyword) => value.clone(),
                (Holds::Unknown | Holds::Definitions, _) => continue,
                _ if keyword == "examples" || self.is_rival_title(keyword, value) => continue,
                (Holds::Annotation, _) => value.clone(),
                (Holds::Reference, Value::String(reference)) => self.link(reference).into(),
                _ if ignores_siblings => continue,
                (Holds::Schema | Holds::Schemas, _) => self.copy(value),
                (Holds::NamedSchemas | Holds::Dependencies, Value::Object(named)) => {
                    let named = sorted(named).into_iter();
                    named.map(|(name, it)| (name, self.copy(it))).collect()
                }
                _ => value.clone(),
            };
            copy.insert(keyword.to_owned(), copied);
        }
        // In one document, a dynamic reference is nearly always to the anchor that it names.
        if let Some(reference) = copy.remove("$dynamicRef") {
            copy.entry("$ref").or_insert(reference);
        }
        copy.into()
    }

    /// Whether it is a title that would compete with a component for its name.
    fn is_rival_title(&self, keyword: &str, value: &Value) -> bool {
        let is_taken = |title| self.type_names.contains(&pascal_case(title));
        keyword == "title" && value.as_str().is_some_and(is_taken)
    }

    /// A reference among the components. One that leads nowhere stays as it is.
    fn link(&mut self, reference: &str) -> String {
        // A schema that was pasted in refers to its own `$defs` from its own root.
        let pasted = || {
            let inside = reference.strip_prefix('#')?;
            let ends = self.outermost.match_indices('/').map(|(end, _)| end);
            let mut roots = ends.skip(2).chain([self.outermost.len()]);
            roots.find_map(|end| self.document.at(&[&self.outermost[..end], inside].concat()))
        };
        match self.target(reference).or_else(pasted) {
            Some(target) => self.refer_to(target, Role::Whole),
            None => reference.to_owned(),
        }
    }

    fn target(&self, reference: &str) -> Option<Node<'a>> {
        let in_document = self.document.target(reference);
        let in_document = in_document.filter(|target| !target.pointer.is_empty());
        in_document.or_else(|| self.identified.get(reference).cloned())
    }

    fn refer_to(&mut self, node: Node<'a>, role: Role) -> String {
        let key = self.keys.entry((node.pointer.clone(), role));
        let key = key.or_insert_with(|| {
            let ending = if role == Role::Base { "Base" } else { "" };
            self.taken.numbered(&(key_for(&node.pointer) + ending), "_")
        });
        if self.used.insert(key.clone()) {
            self.pending.push((key.clone(), node, role));
        }
        reference_to(key)
    }
}
