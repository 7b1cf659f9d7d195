//! Two normal forms as one graph, in which subschemas that say the same have one class.

use std::collections::BTreeSet;
use std::hash::Hash;

use foldhash::HashMap;
use serde_json::Value;

use super::number::Number;
use crate::json::{entries, items, sorted};
use crate::lists::only;
use crate::schema::{address, constraints, held, target_in, visit_subschemas};

/// The schema that no value fits.
pub static NOTHING: Value = Value::Bool(false);

/// How many bare references in a row are looked through.
const HOP_LIMIT: usize = 32;
/// How many times subschemas are classed, over all rounds.
const CLASSING_LIMIT: usize = 2_000_000;

/// The subschemas of some normal forms. Its methods panic for any other.
pub struct Graph<'a> {
    /// What each `$ref` points to, by the address of the subschema that has it.
    targets: HashMap<usize, &'a Value>,
    /// By address.
    classes: HashMap<usize, usize>,
    size: usize,
}

/// How a subschema holds another: the keyword, and the name or position if that matters.
pub type Link<'a> = (&'a str, String);

impl<'a> Graph<'a> {
    pub fn new(roots: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut all = vec![&NOTHING];
        let mut targets = HashMap::default();
        for root in roots {
            visit_subschemas(root, &mut |_, schema| {
                all.push(schema);
                targets.extend(target_in(root, schema).map(|target| (address(schema), target)));
                true
            });
        }
        let positions = all.iter().enumerate();
        let listed = all.iter().map(|schema| items(&schema["enum"]).len());
        let mut graph = Self {
            size: all.len() + listed.sum::<usize>(),
            targets,
            classes: positions.map(|(at, one)| (address(one), at)).collect(),
        };
        // Without an answer each keeps a class of its own, which only makes comparing slower.
        if let Some(merged) = graph.merged_classes(&all) {
            let class_of = |schema| merged[graph.class(graph.resolved(schema))];
            let classes = all.iter().map(|&one| (address(one), class_of(one)));
            graph.classes = classes.collect();
        }
        graph
    }

    /// How many subschemas and listed values there are.
    pub fn size(&self) -> usize {
        self.size
    }

    /// A number that two subschemas share only if they allow the same values, in the same formats.
    pub fn class(&self, schema: &Value) -> usize {
        self.classes[&address(schema)]
    }

    pub fn classes(&self, schemas: &[&Value]) -> BTreeSet<usize> {
        schemas.iter().map(|schema| self.class(schema)).collect()
    }

    pub fn target(&self, schema: &Value) -> Option<&'a Value> {
        self.targets.get(&address(schema)).copied()
    }

    /// What a subschema stands for, if it is no more than a reference or an `allOf` of one.
    pub fn resolved(&self, mut schema: &'a Value) -> &'a Value {
        for _ in 0..HOP_LIMIT {
            let inner = match only(constraints(schema)) {
                _ if schema.get("format").is_some() => None,
                Some(("$ref", _)) => self.target(schema),
                Some(("allOf", parts)) => only(items(parts).iter()),
                _ => None,
            };
            let Some(inner) = inner else { break };
            schema = inner;
        }
        schema
    }

    /// The subschemas that one holds or refers to.
    pub fn links(&self, schema: &'a Value) -> Vec<(Link<'a>, &'a Value)> {
        let mut links = Vec::new();
        for (keyword, value) in constraints(schema) {
            let mut add = |key, inner| links.push(((keyword, key), inner));
            match keyword {
                _ if self.listed_values(keyword, value).is_some() => {}
                "properties" | "patternProperties" | "dependentSchemas" => {
                    entries(value).for_each(|(name, inner)| add(name.to_owned(), inner));
                }
                "prefixItems" => {
                    for (index, inner) in items(value).iter().enumerate() {
                        add(index.to_string(), inner);
                    }
                }
                _ => {
                    let target = self.target(schema).filter(|_| keyword == "$ref");
                    for inner in held(keyword, value).into_iter().chain(target) {
                        add(String::new(), inner);
                    }
                }
            }
        }
        links
    }

    /// What a subschema says itself, apart from its links, in one spelling.
    pub fn label(&self, schema: &'a Value) -> BTreeSet<(&'a str, BTreeSet<String>)> {
        let mut label = BTreeSet::new();
        if *schema == false {
            label.insert(("false", BTreeSet::new()));
        }
        let format = schema.get("format").map(|format| ("format", format));
        for (keyword, value) in constraints(schema).chain(format) {
            let (keyword, values) = match (keyword, self.listed_values(keyword, value)) {
                (_, Some(values)) => ("enum", values),
                ("$ref", _) => continue,
                _ if !held(keyword, value).is_empty() => continue,
                ("type" | "required", _) if value.is_array() => {
                    (keyword, items(value).iter().collect())
                }
                _ => (keyword, vec![value]),
            };
            label.insert((keyword, values.into_iter().map(identity).collect()));
        }
        label
    }

    /// The values that a keyword allows, if it does no more than list them.
    fn listed_values(&self, keyword: &str, held: &'a Value) -> Option<Vec<&'a Value>> {
        let plainly_listed = |(keyword, held): (&str, &'a Value)| match keyword {
            "const" => Some(std::slice::from_ref(held)),
            "enum" => Some(items(held)),
            _ => None,
        };
        if keyword != "anyOf" {
            return plainly_listed((keyword, held)).map(Vec::from_iter);
        }
        let mut values = Vec::new();
        for branch in items(held) {
            let branch = Some(self.resolved(branch)).filter(|it| it.get("format").is_none())?;
            // A longer list is left as a link: many unions can refer to one.
            let listed = plainly_listed(only(constraints(branch))?)?;
            values.extend(Some(listed).filter(|listed| listed.len() == 1)?);
        }
        Some(values)
    }

    /// Classes subschemas by their labels, then splits each class whose members hold different
    /// classes, until none splits. That sees through cycles, however they are unrolled.
    fn merged_classes(&self, all: &[&'a Value]) -> Option<Vec<usize>> {
        let mut link_numbers = HashMap::default();
        let mut edges = Vec::with_capacity(all.len());
        for schema in all {
            let mut own = Vec::new();
            for (link, inner) in self.links(schema) {
                let position = self.class(self.resolved(inner));
                own.push((number_of(&mut link_numbers, link), position));
            }
            edges.push(own);
        }

        let mut classes = numbered(all.iter().map(|schema| self.label(schema)));
        for _ in 0..(CLASSING_LIMIT / all.len()).max(8) {
            let split = numbered(edges.iter().zip(&classes).map(|(own, class)| {
                let mut held: Vec<_> = own.iter().map(|&(link, at)| (link, classes[at])).collect();
                held.sort_unstable();
                (*class, held)
            }));
            if split == classes {
                return Some(classes);
            }
            classes = split;
        }
        None
    }
}

/// A text that two values share only if JSON Schema counts them equal, as it does `1` and `1.0`.
pub fn identity(value: &Value) -> String {
    match value {
        Value::Array(listed) => {
            let inner: Vec<String> = listed.iter().map(identity).collect();
            format!("[{}]", inner.join(","))
        }
        Value::Object(fields) => {
            let field = |(key, inner)| format!("{key:?}:{}", identity(inner));
            let inner: Vec<String> = sorted(fields).into_iter().map(field).collect();
            format!("{{{}}}", inner.join(","))
        }
        _ => Number::of(value).map_or_else(|| value.to_string(), |number| number.to_string()),
    }
}

/// For each key, a number that it shares with those equal to it.
fn numbered<K: Eq + Hash>(keys: impl Iterator<Item = K>) -> Vec<usize> {
    let mut numbers = HashMap::default();
    keys.map(|key| number_of(&mut numbers, key)).collect()
}

fn number_of<K: Eq + Hash>(numbers: &mut HashMap<K, usize>, key: K) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}
