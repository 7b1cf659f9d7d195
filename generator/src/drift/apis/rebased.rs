//! An old schema that refers to the new components wherever its new version does.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde_json::Value;

use crate::components::{Components, key_in, reference_to};
use crate::drift::place::{Path, Step};
use crate::json::{entries, items};
use crate::schema::{address, edit_subschemas, held};

/// What starts the key of a component's old version. No key of a document's has a `#`.
const OLD: &str = "old#";

/// The keywords through which a component's change is one of the same kind in what holds it.
const PLAIN: [&str; 8] = [
    "properties",
    "patternProperties",
    "prefixItems",
    "items",
    "additionalProperties",
    "allOf",
    "anyOf",
    "oneOf",
];

pub struct Rebased<'a> {
    pub old: Value,
    pub new: Option<&'a Value>,
    pub uses: Vec<Use<'a>>,
}

/// A reference in an old schema.
pub struct Use<'a> {
    pub key: &'a str,
    pub path: Path<'a>,
    /// Whether it now leads to the new component, whose own changes are still to be told.
    pub is_rebased: bool,
}

impl<'a> Rebased<'a> {
    pub fn new(old: &'a Value, new: Option<&'a Value>) -> Self {
        let mut finder = UseFinder::default();
        finder.visit(old, new.unwrap_or(&Value::Null), true);
        let mut copy = old.clone();
        edit_subschemas(&mut copy, &mut |pointer, part| {
            let is_rebased = || {
                old.pointer(pointer)
                    .is_some_and(|it| finder.rebased.contains(&address(it)))
            };
            if let Some(key) = key_in(part).filter(|_| !is_rebased()) {
                part["$ref"] = reference_to(&format!("{OLD}{key}")).into();
            }
        });
        Self {
            old: copy,
            new,
            uses: finder.uses,
        }
    }
}

/// The new components, and the old ones under other keys.
pub fn both_versions(
    old: &Components,
    rebased: &BTreeMap<&str, Rebased>,
    new: &Components,
) -> Components {
    let mut both = Components::default();
    for (key, schema) in new.iter() {
        both.insert(key.to_owned(), schema.clone(), new.place(key).clone());
    }
    for (key, rebased) in rebased {
        both.insert(
            format!("{OLD}{key}"),
            rebased.old.clone(),
            old.place(key).clone(),
        );
    }
    both
}

#[derive(Default)]
struct UseFinder<'a> {
    path: Path<'a>,
    uses: Vec<Use<'a>>,
    /// The addresses of the subschemas whose references are rebased.
    rebased: HashSet<usize>,
}

impl<'a> UseFinder<'a> {
    /// `stands_alone` is whether a change of a component here is the same change of the value.
    fn visit(&mut self, old: &'a Value, new: &Value, stands_alone: bool) {
        if let Some(key) = key_in(old) {
            let is_rebased = stands_alone && key_in(new) == Some(key);
            if is_rebased {
                self.rebased.insert(address(old));
            }
            let path = self.path.clone();
            self.uses.push(Use {
                key,
                path,
                is_rebased,
            });
        }
        for (name, inner) in entries(&old["properties"]) {
            self.inside(Step::Field(name), inner, &new["properties"][name]);
        }
        for (keyword, step) in [
            ("items", Step::Items),
            ("additionalProperties", Step::OtherKeys),
        ] {
            if let Some(inner) = old.get(keyword) {
                self.inside(step, inner, &new[keyword]);
            }
        }
        for (pattern, inner) in entries(&old["patternProperties"]) {
            self.inside(
                Step::Matching(pattern),
                inner,
                &new["patternProperties"][pattern],
            );
        }
        for (index, inner) in items(&old["prefixItems"]).iter().enumerate() {
            self.inside(Step::Position(index), inner, &new["prefixItems"][index]);
        }
        let conditions = entries(old).filter(|(keyword, _)| !PLAIN.contains(keyword));
        for inner in conditions.flat_map(|(keyword, value)| held(keyword, value)) {
            self.visit(inner, &Value::Null, false);
        }
        for keyword in ["allOf", "anyOf", "oneOf"] {
            // A field may move between the parts of an `allOf`, so those are compared together.
            let is_extended = keyword == "allOf"
                && (items(&old[keyword]).len() > 1 || old.get("properties").is_some());
            for (index, inner) in items(&old[keyword]).iter().enumerate() {
                self.visit(inner, &new[keyword][index], stands_alone && !is_extended);
            }
        }
    }

    fn inside(&mut self, step: Step<'a>, old: &'a Value, new: &Value) {
        self.path.push(step);
        self.visit(old, new, true);
        self.path.pop();
    }
}
