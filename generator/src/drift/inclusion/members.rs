//! The schemas that a shape has for one key or one position.

use std::collections::BTreeSet;

use serde_json::Value;

use super::gap::Schemas;
use super::patterns::{exclude_each_other, matches_everything};
use super::search::{Bounded, Search, TooComplex};
use super::shape::{Shape, Unevaluated};
use crate::drift::graph::NOTHING;
use crate::json::items;
use crate::schema::address;

/// The most sets of patterns that one key is tried with.
const MATCHING_LIMIT: usize = 256;

/// What is inside an object or an array.
pub enum Member<'m> {
    Key {
        /// `None` stands for any key that no schema names.
        name: Option<&'m str>,
        /// The patterns that it matches.
        matched: Vec<&'m str>,
    },
    Item(usize),
}

/// The schemas of a member.
pub struct Inside<'a> {
    pub certain: Schemas<'a>,
    /// The `unevaluated` keywords that apply to it for some values only: each one's owner, and its schema.
    pub possible: Vec<(&'a Value, &'a Value)>,
}

impl Member<'_> {
    /// What a schema has for this member by name, pattern or position.
    fn listed_in<'a>(&self, schema: &'a Value) -> Schemas<'a> {
        match self {
            Self::Key { name, matched } => {
                let by_name = name.and_then(|name| schema["properties"].get(name));
                let patterns = &schema["patternProperties"];
                let by_pattern = matched.iter().filter_map(|pattern| patterns.get(pattern));
                by_name.into_iter().chain(by_pattern).collect()
            }
            Self::Item(index) => Vec::from_iter(items(&schema["prefixItems"]).get(*index)),
        }
    }

    /// The same, or else what it has for all other members.
    fn schemas_in<'a>(&self, schema: &'a Value) -> Schemas<'a> {
        let listed = self.listed_in(schema);
        match self {
            _ if !listed.is_empty() => listed,
            Self::Key { .. } => Vec::from_iter(schema.get("additionalProperties")),
            Self::Item(_) => Vec::from_iter(schema.get("items")),
        }
    }

    fn is_evaluated_by(&self, schema: &Value, rest: &Unevaluated) -> bool {
        let takes_the_rest =
            address(schema) != address(rest.owner) && schema.get(rest.keyword).is_some();
        takes_the_rest || !self.schemas_in(schema).is_empty()
    }
}

impl<'a> Search<'a> {
    pub fn inside(&mut self, shape: &Shape<'a>, member: &Member) -> Bounded<Inside<'a>> {
        self.spend(shape.weight())?;
        let mut certain = Schemas::new();
        let mut possible = Vec::new();
        if let (Some(declared), Member::Key { name, .. }) = (shape.declared, member)
            && !name.is_some_and(|name| declared.contains(name))
        {
            certain.push(&NOTHING);
        }
        certain.extend(shape.parts.iter().flat_map(|part| member.schemas_in(part)));
        for rest in &shape.unevaluated {
            self.spend(rest.certain.len() + rest.possible.len())?;
            let evaluates = |schema: &&Value| member.is_evaluated_by(schema, rest);
            if rest.certain.iter().any(evaluates) {
                continue;
            }
            let mut all = rest.certain.iter().chain(&rest.possible);
            let may_be_contained =
                matches!(member, Member::Item(_)) && all.any(|it| it.get("contains").is_some());
            if may_be_contained || rest.possible.iter().any(evaluates) {
                possible.push((rest.owner, &rest.owner[rest.keyword]));
            } else {
                certain.push(&rest.owner[rest.keyword]);
            }
        }
        let mut seen = BTreeSet::new();
        certain.retain(|schema| *schema != true && seen.insert(self.graph.class(schema)));
        Ok(Inside { certain, possible })
    }

    /// A key, once for each set of these patterns that it may match.
    pub fn keys<'m>(
        &mut self,
        name: Option<&'m str>,
        patterns: &BTreeSet<&'a str>,
    ) -> Bounded<Vec<Member<'m>>>
    where
        'a: 'm,
    {
        let mut sets: Vec<Vec<&str>> = vec![Vec::new()];
        for &pattern in patterns {
            self.spend(8 + sets.iter().map(|set| 1 + set.len()).sum::<usize>())?;
            let is_match = match name {
                Some(name) => self.patterns.matches(pattern, name),
                None => matches_everything(pattern).then_some(true),
            };
            match is_match {
                Some(false) => {}
                Some(true) => sets.iter_mut().for_each(|set| set.push(pattern)),
                None => {
                    let mut more = sets.clone();
                    more.retain(|set| !set.iter().any(|it| exclude_each_other(it, pattern)));
                    more.iter_mut().for_each(|set| set.push(pattern));
                    sets.append(&mut more);
                }
            }
            if sets.len() > MATCHING_LIMIT {
                return Err(TooComplex);
            }
        }
        let key = |matched| Member::Key { name, matched };
        Ok(sets.into_iter().map(key).collect())
    }
}
