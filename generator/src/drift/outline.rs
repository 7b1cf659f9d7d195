//! Compares what two schemas tell a reader: which fields there are, and the notes on each value.
//!
//! Neither shows in the values that they allow. An open object takes a field that it has dropped.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::graph::{Graph, identity};
use super::place::{PLACE_LIMIT, Path, Step, Trail};
use super::renames::{Features, renames};
use crate::json::{entries, has_any, items};
use crate::schema::{Kinds, address, held};

/// The keywords whose subschemas describe the value itself.
const IN_PLACE: [&str; 6] = [
    "allOf",
    "anyOf",
    "oneOf",
    "then",
    "else",
    "dependentSchemas",
];
/// The keywords whose subschemas describe what is inside it.
const MEMBERS: [&str; 5] = [
    "properties",
    "patternProperties",
    "additionalProperties",
    "prefixItems",
    "items",
];

/// The values of one annotation, by their identity. A union's members can each have their own.
pub type Notes<'a> = BTreeMap<String, &'a Value>;

pub enum Edit<'a> {
    Added,
    Removed {
        /// Whether the object now lists no fields at all.
        is_free_form: bool,
    },
    Renamed(&'a str),
    Description,
    Deprecated(bool),
    Default {
        old: Notes<'a>,
        new: Notes<'a>,
        was_required: bool,
    },
    /// The comparison was given up.
    TooComplex,
}

/// The edits from the old schemas of a value to the new, each with its path.
pub fn edits<'a>(
    graph: &'a Graph<'a>,
    old: &[&'a Value],
    new: &[&'a Value],
) -> Vec<(Path<'a>, Edit<'a>)> {
    let mut walk = Walk {
        graph,
        fuel: 500_000 + 256 * graph.size(),
        trail: Trail::default(),
        pending: VecDeque::new(),
        visits: HashMap::default(),
        edits: Vec::new(),
    };
    walk.pending.push_back(Pending {
        outer: None,
        step: None,
        schemas: [old.to_vec(), new.to_vec()],
        was_required: false,
    });
    while let Some(next) = walk.pending.pop_front() {
        if walk.fuel == 0 {
            walk.edits.push((Path::new(), Edit::TooComplex));
            break;
        }
        walk.compare(&next);
    }
    walk.edits
}

/// On each side, the addresses of the schemas that describe a value's members.
type Mark = [Vec<usize>; 2];

struct Walk<'a> {
    graph: &'a Graph<'a>,
    fuel: usize,
    trail: Trail<'a, Mark>,
    pending: VecDeque<Pending<'a>>,
    visits: HashMap<Mark, usize>,
    edits: Vec<(Path<'a>, Edit<'a>)>,
}

struct Pending<'a> {
    outer: Option<usize>,
    step: Option<Step<'a>>,
    /// The old, then the new.
    schemas: [Vec<&'a Value>; 2],
    was_required: bool,
}

type Members<'a> = BTreeMap<Step<'a>, Vec<&'a Value>>;

impl<'a> Walk<'a> {
    fn compare(&mut self, here: &Pending<'a>) {
        self.compare_notes(here);
        let parts = here.schemas.each_ref().map(|all| self.parts(all, None));
        let mark: Mark = parts.each_ref().map(|parts| {
            let with_members = parts.iter().filter(|part| has_any(part, &MEMBERS));
            with_members.map(|part| address(part)).collect()
        });
        // Both versions of an API's schema may lead to one component.
        if mark[0] == mark[1] {
            return;
        }
        self.spend(self.trail.depth(here.outer) / 8);
        if self.trail.has_passed(here.outer, &mark) {
            return;
        }
        let visits = self.visits.entry(mark.clone()).or_default();
        *visits += 1;
        if *visits > PLACE_LIMIT {
            return;
        }

        let place = Some(self.trail.add(here.outer, here.step, mark));
        let [old, mut new] = parts.each_ref().map(|parts| members(parts));
        self.spend(old.len() + new.len());
        // Where an object comes or goes, the change of type says it all.
        if parts.iter().all(|parts| describes_object(parts)) {
            self.compare_fields(place, &old, &new);
        }
        let required = self.required(&here.schemas[0]);
        self.spend(required.len());
        for (step, schemas) in old {
            if let Some(new_schemas) = new.remove(&step) {
                self.pending.push_back(Pending {
                    outer: place,
                    step: Some(step),
                    schemas: [schemas, new_schemas],
                    was_required: matches!(step, Step::Field(name) if required.contains(name)),
                });
            }
        }
    }

    fn compare_notes(&mut self, here: &Pending<'a>) {
        let mut changed = |keyword| {
            let [old, new] = here.schemas.each_ref().map(|all| self.notes(all, keyword));
            (!old.keys().eq(new.keys())).then_some((old, new))
        };
        let description = changed("description").map(|_| Edit::Description);
        let deprecated = changed("deprecated").map(|(_, new)| Edit::Deprecated(!new.is_empty()));
        let default = changed("default").map(|(old, new)| Edit::Default {
            old,
            new,
            was_required: here.was_required,
        });
        for edit in [description, deprecated, default].into_iter().flatten() {
            self.add(here.outer, here.step, edit);
        }
    }

    fn compare_fields(&mut self, place: Option<usize>, old: &Members<'a>, new: &Members<'a>) {
        let (gone, added) = (self.fields_only_in(old, new), self.fields_only_in(new, old));
        let renamed = renames(&gone, &added);
        let is_free_form = !new.keys().any(|step| matches!(step, Step::Field(_)));
        for field in gone {
            let edit = match renamed.get(field.name) {
                Some(name) => Edit::Renamed(name),
                None => Edit::Removed { is_free_form },
            };
            self.add(place, Some(Step::Field(field.name)), edit);
        }
        let new_names: BTreeSet<&str> = renamed.into_values().collect();
        for field in added.iter().filter(|it| !new_names.contains(it.name)) {
            self.add(place, Some(Step::Field(field.name)), Edit::Added);
        }
    }

    fn fields_only_in(
        &mut self,
        members: &Members<'a>,
        others: &Members<'a>,
    ) -> Vec<Features<'a, BTreeSet<usize>>> {
        let mut fields = Vec::new();
        for (step, schemas) in members {
            if let Step::Field(name) = step
                && !others.contains_key(step)
            {
                fields.push(Features {
                    name,
                    description: self.notes(schemas, "description").into_keys().collect(),
                    form: self.graph.classes(schemas),
                });
            }
        }
        fields
    }

    /// The outermost values of an annotation, without those that say nothing.
    fn notes(&mut self, schemas: &[&'a Value], keyword: &str) -> Notes<'a> {
        let mut notes = Notes::new();
        for part in self.parts(schemas, Some(keyword)) {
            let key = match &part[keyword] {
                Value::Null => continue,
                Value::Bool(false) if keyword == "deprecated" => continue,
                Value::String(text) if keyword == "description" => prose(text),
                value => identity(value),
            };
            self.spend(key.len() / 256);
            if !key.is_empty() {
                notes.insert(key, &part[keyword]);
            }
        }
        notes
    }

    /// The schemas, and all that describe the same value. One that has `last` hides those in it.
    fn parts(&mut self, schemas: &[&'a Value], last: Option<&str>) -> Vec<&'a Value> {
        let mut parts = schemas.to_vec();
        let mut seen: HashSet<usize> = parts.iter().map(|part| address(part)).collect();
        let mut next = 0;
        while let Some(&part) = parts.get(next) {
            next += 1;
            if last.is_some_and(|keyword| part.get(keyword).is_some()) {
                continue;
            }
            let keywords = entries(part).filter(|(keyword, _)| IN_PLACE.contains(keyword));
            let inner = keywords.flat_map(|(keyword, value)| held(keyword, value));
            let inner = inner.chain(self.graph.target(part));
            parts.extend(inner.filter(|inner| seen.insert(address(inner))));
        }
        self.spend(parts.len());
        parts
    }

    /// The names that the schemas require outright.
    fn required(&self, schemas: &[&'a Value]) -> HashSet<&'a str> {
        let resolved = schemas.iter().map(|schema| self.graph.resolved(schema));
        let names = resolved.flat_map(|schema| items(&schema["required"]));
        names.filter_map(Value::as_str).collect()
    }

    fn add(&mut self, outer: Option<usize>, step: Option<Step<'a>>, edit: Edit<'a>) {
        let mut path = self.trail.path(outer);
        path.extend(step);
        self.spend(path.len());
        self.edits.push((path, edit));
    }

    fn spend(&mut self, cost: usize) {
        self.fuel = self.fuel.saturating_sub(cost);
    }
}

/// A text without the differences that wrapping and indenting make.
pub fn prose(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn members<'a>(parts: &[&'a Value]) -> Members<'a> {
    let mut members = Members::new();
    let mut add = |step, schema: &'a Value| {
        if *schema != false {
            members.entry(step).or_default().push(schema);
        }
    };
    for part in parts {
        for (name, schema) in entries(&part["properties"]) {
            add(Step::Field(name), schema);
        }
        for (pattern, schema) in entries(&part["patternProperties"]) {
            add(Step::Matching(pattern), schema);
        }
        for (index, schema) in items(&part["prefixItems"]).iter().enumerate() {
            add(Step::Position(index), schema);
        }
        for (step, keyword) in [
            (Step::OtherKeys, "additionalProperties"),
            (Step::Items, "items"),
        ] {
            if let Some(schema) = part.get(keyword) {
                add(step, schema);
            }
        }
    }
    members
}

fn describes_object(parts: &[&Value]) -> bool {
    parts.iter().any(|part| {
        let kinds = Kinds::stated(&[part]).unwrap_or_else(|| Kinds::implied(&[part]));
        kinds.has(Kinds::OBJECT)
    })
}
