//! Objects, maps, and a tool's arguments.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde_json::Value;

use super::Lowering;
use super::kinds::Kinds;
use super::terms::{Choice, Flat, Term, is_annotated_only, list};
use crate::lookup::Lookup;
use crate::model::{Extras, Field, Notes, Object, Type, TypeId, distinct};
use crate::schema::{TEXT_UNIT, address};

/// How many schemas' `additionalProperties` apply to the fields that others list. Fewer is only wider.
const CATCH_ALL_LIMIT: usize = 8;

/// The schemas that give one field a type.
#[derive(Default)]
struct Declarations<'a> {
    /// All of these hold.
    certain: Vec<&'a Value>,
    /// One of these does, depending on the value.
    possible: Vec<&'a Value>,
}

impl<'a> Lowering<'a> {
    pub(super) fn arguments(&mut self) -> Option<Object> {
        let mut flat = self.flatten(&[Term::Whole(&self.schema.value)], usize::MAX);
        let can_be_object = |parts: &[&Value]| {
            let is_other_constant = |part: &&Value| {
                part.find("const").is_some_and(|value| !value.is_object())
                    || part
                        .find("enum")
                        .is_some_and(|values| !list(values).iter().any(Value::is_object))
            };
            Kinds::stated(parts).is_none_or(|kinds| kinds.has(Kinds::OBJECT))
                && !parts.iter().any(is_other_constant)
        };
        if !can_be_object(&flat.parts) {
            return None;
        }
        let mut required = required_names(&flat.parts);
        flat.loose.append(&mut flat.choices);
        for choice in flat.loose.clone() {
            let mut branches = Vec::new();
            for branch in choice.branches() {
                let limit = if self.fuel > 0 { usize::MAX } else { 1 };
                branches.push(self.flatten(&[Term::Whole(branch)], limit).parts);
            }
            branches.retain(|parts| can_be_object(parts));
            let mut shared = required_names(branches.first()?);
            for parts in &branches[1..] {
                let also: HashSet<_> = required_names(parts).into_iter().collect();
                shared.retain(|name| also.contains(name));
            }
            required.extend(shared);
            if branches.len() > 1 {
                self.widenings.push((
                    choice.owner,
                    "a function has one signature, so it takes the parameters of every branch",
                ));
            }
        }
        let possible = self.possible(&flat);
        let extras = match self.extras(&flat.parts, &possible) {
            Extras::Unstated if !lists_properties(&flat.parts, &possible, 0) => {
                Extras::Allowed(TypeId::ANY)
            }
            extras => extras,
        };
        Some(Object {
            fields: self.fields(&flat.parts, &possible, &distinct(required)),
            extras,
        })
    }

    pub(super) fn object(&mut self, flat: &Flat<'a>) -> Type {
        let possible = self.possible(flat);
        let extras = self.extras(&flat.parts, &possible);
        match extras {
            _ if lists_properties(&flat.parts, &possible, 1) => Type::Object(Object {
                fields: self.fields(&flat.parts, &possible, &required_names(&flat.parts)),
                extras,
            }),
            Extras::Forbidden => Type::Object(Object {
                fields: Vec::new(),
                extras,
            }),
            Extras::Unstated => Type::Map(TypeId::ANY),
            Extras::Allowed(values) => Type::Map(values),
        }
    }

    /// The schemas that hold for some values only: branches, and what `if` and `dependentSchemas` bring in.
    fn possible(&mut self, flat: &Flat<'a>) -> Vec<&'a Value> {
        let conditional = |part: &'a Value| {
            let dependent = part
                .at("dependentSchemas")
                .as_object()
                .into_iter()
                .flat_map(|schemas| schemas.values());
            ["then", "else", "if"]
                .into_iter()
                .filter_map(|keyword| part.find(keyword))
                .chain(dependent)
        };
        let mut found: Vec<&Value> = flat
            .loose
            .iter()
            .flat_map(|choice| choice.branches())
            .collect();
        found.extend(flat.parts.iter().flat_map(|part| conditional(part)));
        if found.is_empty() {
            return found;
        }
        if let Some(part) = flat
            .parts
            .iter()
            .find(|part| conditional(part).next().is_some())
        {
            self.widenings.push((
                part,
                "a type can't depend on a value, so conditional fields are optional",
            ));
        }
        let mut seen: HashSet<usize> = flat
            .parts
            .iter()
            .chain(&found)
            .map(|part| address(part))
            .collect();
        let mut next = 0;
        while let Some(&part) = found.get(next) {
            next += 1;
            let branches = Choice::all_of(part).flat_map(Choice::branches);
            let inner = self
                .schema
                .target(part)
                .into_iter()
                .chain(list(part.at("allOf")))
                .chain(branches);
            found.extend(
                inner
                    .chain(conditional(part))
                    .filter(|part| seen.insert(address(part))),
            );
        }
        self.burn(found.len());
        found
    }

    fn fields(
        &mut self,
        certain: &[&'a Value],
        possible: &[&'a Value],
        required: &[&'a str],
    ) -> Vec<Field> {
        let mut declared: BTreeMap<&str, Declarations> = BTreeMap::new();
        for (name, schema) in certain.iter().flat_map(|part| properties(part)) {
            declared.entry(name).or_default().certain.push(schema);
        }
        // An `if` tests a field, and says nothing of the values that fail the test.
        let tests: HashSet<usize> = certain
            .iter()
            .chain(possible)
            .filter_map(|part| part.find("if").map(address))
            .collect();
        let mut tested = HashSet::default();
        for part in possible {
            for (name, schema) in properties(part) {
                declared.entry(name).or_default().possible.push(schema);
                tested.extend(tests.contains(&address(part)).then_some(name));
            }
        }
        for name in certain
            .iter()
            .chain(possible)
            .flat_map(|part| mentioned_names(part))
        {
            declared.entry(name).or_default();
        }

        // Without matching patterns, it isn't known whether `additionalProperties` covers a name.
        let catch_alls = certain
            .iter()
            .filter(|part| part.find("patternProperties").is_none());
        let catch_alls: Vec<_> = catch_alls
            .filter_map(|part| Some((*part, part.find("additionalProperties")?)))
            .take(CATCH_ALL_LIMIT)
            .collect();
        let mut order: Vec<_> = required
            .iter()
            .filter_map(|name| declared.remove_entry(name))
            .collect();
        let required_count = order.len();
        order.extend(declared);

        let mut fields = Vec::with_capacity(order.len());
        for (
            name,
            Declarations {
                mut certain,
                possible,
            },
        ) in order
        {
            let notes = Notes::gather(
                self.schema,
                &[certain.as_slice(), &possible[..possible.len().min(1)]].concat(),
            );
            self.burn(1 + notes.description.len() / TEXT_UNIT);
            let is_undescribed = certain.is_empty();
            let unlisted = catch_alls
                .iter()
                .filter(|(part, _)| part.at("properties").get(name).is_none());
            certain.extend(unlisted.map(|(_, schema)| *schema));
            let ty = if is_undescribed && !possible.is_empty() && !tested.contains(name) {
                let members = possible
                    .iter()
                    .map(|schema| self.request_all(certain.iter().copied().chain([*schema])));
                let members = members.collect();
                self.any_of(members)
            } else {
                self.request_all(certain)
            };
            fields.push(Field {
                name: name.to_owned(),
                ty,
                required: fields.len() < required_count,
                notes,
            });
        }
        fields
    }

    fn extras(&mut self, certain: &[&'a Value], possible: &[&'a Value]) -> Extras {
        // `unevaluatedProperties` leaves alone what any schema beside it has evaluated.
        let is_opened = |part: &&Value| {
            part.find("patternProperties").is_some()
                || catch_all(part).is_some_and(|schema| *schema != false)
        };
        let opened = certain
            .iter()
            .chain(possible)
            .filter(|part| is_opened(part))
            .count();
        let binds = |part: &Value| {
            part.find("additionalProperties").is_some() || opened == usize::from(is_opened(&part))
        };
        let mut stated: Vec<&Value> = certain
            .iter()
            .copied()
            .filter(|part| catch_all(part).is_some() && binds(part))
            .collect();
        stated.sort_by_key(|part| is_opened(part));
        if let Some(part) = stated.first() {
            return if is_opened(part) {
                Extras::Allowed(self.extra_values(part))
            } else {
                Extras::Forbidden
            };
        }
        if opened == 0 {
            return Extras::Unstated;
        }
        // With no `additionalProperties`, only a pattern that matches every key gives them all a type.
        let matches_all = |pattern: &str| ["", ".*", "^.*$", "^(.*)$", "^.*"].contains(&pattern);
        let mut all_patterns = certain.iter().flat_map(|part| patterns(part));
        if let Some((_, values)) = all_patterns.find(|(pattern, _)| matches_all(pattern)) {
            return Extras::Allowed(self.request_all([values]));
        }
        if let Some(part) = certain
            .iter()
            .find(|part| patterns(part).any(|(_, values)| !is_annotated_only(values)))
        {
            self.widenings.push((
                part,
                "keys that match no pattern may hold anything, so all values are untyped",
            ));
        }
        Extras::Allowed(TypeId::ANY)
    }

    fn extra_values(&mut self, part: &'a Value) -> TypeId {
        let schemas = patterns(part)
            .map(|(_, values)| values)
            .chain(catch_all(part).filter(|schema| **schema != false));
        let members = schemas.map(|schema| self.request_all([schema])).collect();
        self.any_of(members)
    }
}

fn entries<'a>(
    part: &'a Value,
    keyword: &str,
) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
    part.at(keyword)
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name.as_str(), value))
}

fn properties(part: &Value) -> impl Iterator<Item = (&str, &Value)> {
    entries(part, "properties")
}

fn patterns(part: &Value) -> impl Iterator<Item = (&str, &Value)> {
    entries(part, "patternProperties")
}

fn catch_all(part: &Value) -> Option<&Value> {
    part.find("additionalProperties")
        .or(part.find("unevaluatedProperties"))
}

fn lists_properties(certain: &[&Value], possible: &[&Value], at_least: usize) -> bool {
    certain.iter().chain(possible).any(|part| {
        part.at("properties")
            .as_object()
            .is_some_and(|listed| listed.len() >= at_least)
    })
}

fn required_names<'a>(parts: &[&'a Value]) -> Vec<&'a str> {
    distinct(
        parts
            .iter()
            .flat_map(|part| list(part.at("required")))
            .filter_map(Value::as_str),
    )
}

/// The names that a schema can demand, whether or not it lists them.
fn mentioned_names(part: &Value) -> impl Iterator<Item = &str> {
    let demanded = entries(part, "dependentRequired")
        .flat_map(|(_, names)| list(names))
        .chain(list(part.at("required")));
    let triggers = entries(part, "dependentRequired")
        .chain(entries(part, "dependentSchemas"))
        .map(|(name, _)| name);
    demanded.filter_map(Value::as_str).chain(triggers)
}
