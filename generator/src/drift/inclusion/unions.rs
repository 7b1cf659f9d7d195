//! Compares two sets of shapes: it finds each of one a counterpart in the other.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use foldhash::HashMap;
use serde_json::Value;

use super::gap::{Doubt, Findings, Loss};
use super::scalars::{compare_numbers, compare_strings};
use super::search::{Bounded, Search};
use super::shape::{Kind, Shape};
use super::values::Fit;
use crate::diagnostic::quoted;
use crate::drift::graph::identity;
use crate::drift::literal::{literal, literals};
use crate::drift::number::{End, Number};
use crate::json::{entries, items};
use crate::lists::{distinct, only};

/// The widest range of integers that is tried one by one.
const RANGE_LIMIT: i128 = 64;

const UNMATCHED: Doubt = Some("it depends on a pattern or a format");

/// A shape, with what tells it from the others in a union.
struct Candidate<'s, 'a> {
    shape: &'s Shape<'a>,
    names: BTreeSet<&'a str>,
    /// The properties that have one value, with its identity.
    tags: BTreeMap<&'a str, (String, &'a Value)>,
}

impl<'a> Search<'a> {
    /// What `to` may refuse of `from`, in the value itself.
    pub fn compare(&mut self, from: &[Shape<'a>], to: &[Shape<'a>]) -> Bounded<Findings<'a>> {
        let (from, to) = (self.inhabited(from)?, self.inhabited(to)?);
        let mut found = Findings::default();
        if to.is_empty() && !from.is_empty() {
            found.add(Loss::Forbidden, None);
            return Ok(found);
        }
        let kinds: BTreeSet<Kind> = to.iter().map(|shape| shape.kind).collect();
        let takes_fractions = to
            .iter()
            .any(|it| it.kind == Kind::Number && !it.is_integer());
        let (kept, lost): (Vec<&Shape>, Vec<&Shape>) = from.iter().partition(|shape| {
            kinds.contains(&shape.kind) && (takes_fractions || shape.type_name() != "number")
        });
        if !lost.is_empty() {
            let loss = Loss::Type {
                from: type_names(&from),
                to: type_names(&to),
            };
            found.add(loss, None);
            if is_anything(&from) {
                return Ok(found);
            }
        }
        for kind in kinds {
            let [from, to] = [&kept, &to].map(|shapes| {
                let of_kind = shapes.iter().filter(|shape| shape.kind == kind);
                of_kind.copied().collect::<Vec<_>>()
            });
            self.compare_kind(&from, &to, &mut found)?;
        }
        Ok(found)
    }

    fn compare_kind(
        &mut self,
        from: &[&Shape<'a>],
        to: &[&Shape<'a>],
        found: &mut Findings<'a>,
    ) -> Bounded<()> {
        let mut candidates = Vec::new();
        for shape in to.iter().filter(|shape| shape.values.is_none()) {
            candidates.push(self.candidate(shape)?);
        }
        let is_one_to_one = from.len() == 1 && to.len() == 1 && candidates.len() == 1;
        let mut listed = Vec::new();
        for &shape in from {
            let range = small_range(shape).filter(|_| to.len() > 1 || candidates.is_empty());
            if let Some(values) = &shape.values {
                self.spend(values.len())?;
                listed.extend(values.values().map(|&value| (value.clone(), shape)));
            } else if let Some(range) = range {
                listed.extend(range.into_iter().map(|value| (value, shape)));
            } else if candidates.is_empty() {
                let lists = to.iter().filter_map(|shape| shape.values.as_deref());
                let values: Vec<&Value> = lists.flat_map(BTreeMap::values).copied().collect();
                self.spend(values.len())?;
                let has_pattern = shape.stated("pattern").next().is_some();
                let loss = Loss::Unlisted(literals(values));
                found.add(loss, UNMATCHED.filter(|_| has_pattern));
            } else if is_one_to_one {
                self.compare_shapes(shape, to[0], found)?;
            } else {
                self.compare_with_nearest(shape, &candidates, found)?;
            }
        }
        self.compare_values(&listed, to, found)
    }

    /// Tries each value, which comes with the shape that lists it.
    fn compare_values(
        &mut self,
        listed: &[(Value, &Shape<'a>)],
        to: &[&Shape<'a>],
        found: &mut Findings<'a>,
    ) -> Bounded<()> {
        let mut listing: HashMap<&str, Vec<&Shape>> = HashMap::default();
        let mut open = Vec::new();
        for &shape in to {
            let Some(values) = &shape.values else {
                open.push(shape);
                continue;
            };
            self.spend(values.len())?;
            for key in values.keys() {
                listing.entry(key).or_default().push(shape);
            }
        }
        let (mut refused, mut doubted) = (BTreeMap::new(), BTreeMap::new());
        for (value, owner) in listed {
            let key = identity(value);
            let mut best = Fit::No;
            for shape in listing.get(key.as_str()).into_iter().flatten().chain(&open) {
                if best != Fit::Yes {
                    best = best.max(self.fit_listed(value, owner, shape)?);
                }
            }
            if best == Fit::Yes || self.fit_shape(value, owner, None)? == Fit::No {
                continue;
            }
            match best {
                Fit::No => refused.insert(key, value),
                _ => doubted.insert(key, value),
            };
        }
        for (values, doubt) in [(refused, None), (doubted, UNMATCHED)] {
            if !values.is_empty() {
                found.add(Loss::Values(literals(values.into_values())), doubt);
            }
        }
        Ok(())
    }

    /// How a value of `from` fits `to`.
    fn fit_listed(&mut self, value: &Value, from: &Shape<'a>, to: &Shape<'a>) -> Bounded<Fit> {
        let fit = self.fit_shape(value, to, Some(from))?;
        if fit != Fit::Maybe {
            return Ok(fit);
        }
        // What can't be checked still holds if `from` asks the same of every value.
        let [from, to] = [from, to].map(|shape| Shape {
            values: None,
            ..shape.clone()
        });
        Ok(fit.max(self.includes(&[from], &[to])?.into()))
    }

    /// Finds nothing if one candidate takes all of `from`, and else what the likest refuses.
    fn compare_with_nearest(
        &mut self,
        from: &Shape<'a>,
        candidates: &[Candidate<'_, 'a>],
        found: &mut Findings<'a>,
    ) -> Bounded<()> {
        let own = self.candidate(from)?;
        self.spend(candidates.len() * (1 + own.tags.len()) / 4)?;
        let mut near: Vec<&Candidate> = candidates.iter().collect();
        near.retain(|it| {
            let lacks_fractions = it.shape.is_integer() && !from.is_integer();
            !lacks_fractions && own.other_tag(it).is_none()
        });
        self.spend(near.len() * (from.weight() + own.names.len()))?;
        let classes = self.graph.classes(&from.parts);
        near.sort_by_cached_key(|it| {
            let same_parts = (&classes & &self.graph.classes(&it.shape.parts)).len();
            let other_names = own.names.symmetric_difference(&it.names).count();
            (other_names, Reverse(same_parts))
        });
        let Some(nearest) = near.first() else {
            let name = match candidates.iter().find_map(|it| own.other_tag(it)) {
                Some((tag, value)) => {
                    format!("an object whose {} is {}", quoted(tag), literal(value))
                }
                None => "a fraction".to_owned(),
            };
            found.add(Loss::Alternative(name), None);
            return Ok(());
        };
        if near.len() == 1 {
            return self.compare_shapes(from, nearest.shape, found);
        }

        for candidate in &near {
            if self.includes(slice::from_ref(from), slice::from_ref(candidate.shape))? {
                return Ok(());
            }
        }
        let mut doubt = None;
        for other in &near[1..] {
            if doubt.is_none() && self.may_overlap(from, other.shape)? {
                doubt = Some("another member of the union may take those values");
            }
        }
        let mut inner = Findings::default();
        self.compare_shapes(from, nearest.shape, &mut inner)?;
        found.merge(inner, doubt);
        Ok(())
    }

    fn may_overlap(&mut self, one: &Shape<'a>, other: &Shape<'a>) -> Bounded<bool> {
        let mut both = one.clone();
        both.parts.extend(&other.parts);
        Ok(!self.inhabited(&[both])?.is_empty())
    }

    fn compare_shapes(
        &mut self,
        from: &Shape<'a>,
        to: &Shape<'a>,
        found: &mut Findings<'a>,
    ) -> Bounded<()> {
        self.spend(from.weight() + to.weight())?;
        match from.kind {
            Kind::Object => self.compare_objects(from, to, found)?,
            Kind::Array => self.compare_arrays(from, to, found)?,
            Kind::String => compare_strings(from, to, found),
            Kind::Number => compare_numbers(from, to, found),
            Kind::Boolean | Kind::Null => {}
        }
        self.compare_conditions(from, to, found)
    }

    fn candidate<'s>(&mut self, shape: &'s Shape<'a>) -> Bounded<Candidate<'s, 'a>> {
        let mut tags = BTreeMap::new();
        let properties = shape.stated("properties").flat_map(entries);
        for (name, schema) in properties.filter(|_| shape.kind == Kind::Object) {
            self.spend(1)?;
            let schema = self.graph.resolved(schema);
            if let Some(value) = schema.get("const").or(only(items(&schema["enum"]).iter())) {
                tags.insert(name, (identity(value), value));
            }
        }
        let names = &shape.names() | &shape.required();
        Ok(Candidate { shape, names, tags })
    }
}

impl<'a> Candidate<'_, 'a> {
    /// One of its tags, with its value, for which the other has another value.
    fn other_tag(&self, other: &Self) -> Option<(&'a str, &'a Value)> {
        self.tags.iter().find_map(|(name, (own, value))| {
            let (theirs, _) = other.tags.get(name)?;
            (own != theirs).then_some((*name, *value))
        })
    }
}

/// The integers between a shape's bounds, if it allows no others and they are few.
fn small_range(shape: &Shape) -> Option<Vec<Value>> {
    let ends = (
        shape.bound(End::Lower)?.inward,
        -shape.bound(End::Upper)?.inward,
    );
    match ends {
        (Number::Whole(min), Number::Whole(max))
            if shape.is_integer() && max - min < RANGE_LIMIT =>
        {
            let as_value = |whole| i64::try_from(whole).ok().map(Value::from);
            (min..=max).map(as_value).collect()
        }
        _ => None,
    }
}

/// Whether every value fits one of the shapes.
fn is_anything(shapes: &[&Shape]) -> bool {
    let is_whole = |kind| {
        shapes
            .iter()
            .any(|it| it.kind == kind && it.is_whole_kind())
    };
    Kind::ALL.into_iter().all(is_whole)
}

fn type_names(shapes: &[&Shape]) -> String {
    let mut names: Vec<_> = shapes.iter().map(|it| (it.kind, it.type_name())).collect();
    names.sort_unstable();
    if names.contains(&(Kind::Number, "number")) {
        names.retain(|(_, name)| *name != "integer");
    }
    let names = distinct(names.into_iter().map(|(_, name)| name));
    if names.len() == Kind::ALL.len() && names.contains(&"number") {
        "any type".to_owned()
    } else {
        names.join(" or ")
    }
}
