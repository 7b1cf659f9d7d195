//! Whether a given value fits a shape, and whether any does.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::members::Member;
use super::search::{Bounded, Search};
use super::shape::{Kind, Shape};
use crate::drift::graph::identity;
use crate::drift::number::{Bound, End, Number};
use crate::json::{entries, items};

/// How many levels of required members are searched for one that nothing fits.
const REACH: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// It hangs on a format, or on a pattern that we can't match.
    Maybe,
    Yes,
}

impl Fit {
    fn opposite(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Maybe => Self::Maybe,
            Self::Yes => Self::No,
        }
    }

    /// The fit where it isn't known which of two applies.
    fn either(self, other: Self) -> Self {
        if self == other { self } else { Self::Maybe }
    }
}

impl From<bool> for Fit {
    fn from(fits: bool) -> Self {
        if fits { Self::Yes } else { Self::No }
    }
}

impl From<Option<bool>> for Fit {
    fn from(fits: Option<bool>) -> Self {
        fits.map_or(Self::Maybe, Self::from)
    }
}

impl<'a> Search<'a> {
    /// How a value fits all of these schemas.
    pub fn fit(&mut self, value: &Value, schemas: &[&'a Value]) -> Bounded<Fit> {
        let mut best = Fit::No;
        for shape in self.shapes(schemas)?.iter() {
            best = best.max(self.deeper(|this| this.fit_shape(value, shape, None))?);
        }
        Ok(best)
    }

    /// `known` is a shape that the value is taken to fit, so its patterns and formats hold.
    pub fn fit_shape(
        &mut self,
        value: &Value,
        shape: &Shape<'a>,
        known: Option<&Shape<'a>>,
    ) -> Bounded<Fit> {
        if Kind::of(value) != shape.kind {
            return Ok(Fit::No);
        }
        let key = identity(value);
        self.spend(shape.weight() + key.len() / 16)?;
        if shape
            .values
            .as_ref()
            .is_some_and(|all| !all.contains_key(&key))
        {
            return Ok(Fit::No);
        }
        let unknown = |keyword| {
            let known = known.map(|known| known.texts(keyword)).unwrap_or_default();
            &shape.texts(keyword) - &known
        };
        let mut fit = match value {
            Value::Object(fields) => self.fit_object(value, fields, shape)?,
            Value::Array(listed) => self.fit_array(listed, shape)?,
            Value::String(text) => self.fit_string(text, shape, &unknown("pattern"))?,
            _ => Number::of(value).map_or(Fit::Yes, |number| fit_number(number, shape)),
        };
        if matches!(shape.kind, Kind::String | Kind::Number) && !unknown("format").is_empty() {
            fit = fit.min(Fit::Maybe);
        }
        for exclusion in &shape.excluded {
            fit = fit.min(self.fit(value, &[exclusion.schema])?.opposite());
        }
        for part in &shape.parts {
            let Some(test) = part.get("if") else { continue };
            let then = self.fit(value, part.get("then").as_slice())?;
            let otherwise = self.fit(value, part.get("else").as_slice())?;
            fit = fit.min(match self.fit(value, &[test])? {
                Fit::Yes => then,
                Fit::No => otherwise,
                Fit::Maybe => then.either(otherwise),
            });
        }
        Ok(fit)
    }

    fn fit_string(
        &mut self,
        text: &str,
        shape: &Shape,
        patterns: &BTreeSet<&'a str>,
    ) -> Bounded<Fit> {
        let mut fit = fit_size(text.chars().count(), shape);
        for pattern in patterns {
            self.spend(8 + text.len())?;
            fit = fit.min(self.patterns.matches(pattern, text).into());
        }
        Ok(fit)
    }

    fn fit_array(&mut self, listed: &[Value], shape: &Shape<'a>) -> Bounded<Fit> {
        let mut fit = fit_size(listed.len(), shape);
        if shape.is_unique() {
            let distinct: BTreeSet<String> = listed.iter().map(identity).collect();
            fit = fit.min((distinct.len() == listed.len()).into());
        }
        for (index, item) in listed.iter().enumerate() {
            fit = fit.min(self.fit_member(item, shape, &Member::Item(index))?);
        }
        for (wanted, min, max) in shape.parts.iter().filter_map(|part| contains(part)) {
            let (mut surely, mut at_most) = (0, 0);
            for item in listed {
                let item_fit = self.fit(item, &[wanted])?;
                surely += u64::from(item_fit == Fit::Yes);
                at_most += u64::from(item_fit != Fit::No);
            }
            if at_most < min || surely > max {
                fit = Fit::No;
            } else if surely < min || at_most > max {
                fit = fit.min(Fit::Maybe);
            }
        }
        Ok(fit)
    }

    fn fit_object(
        &mut self,
        whole: &Value,
        fields: &Map<String, Value>,
        shape: &Shape<'a>,
    ) -> Bounded<Fit> {
        let triggered = |keyword| {
            let rules = shape.stated(keyword).flat_map(entries);
            rules.filter_map(|(trigger, rule)| fields.contains_key(trigger).then_some(rule))
        };
        let demanded = triggered("dependentRequired").flat_map(items);
        let mut required = shape.required();
        required.extend(demanded.filter_map(Value::as_str));
        self.spend(required.len())?;
        let has_required = required.iter().all(|name| fields.contains_key(*name));

        let mut fit = fit_size(fields.len(), shape).min(has_required.into());
        for schema in triggered("dependentSchemas") {
            fit = fit.min(self.fit(whole, &[schema])?);
        }
        let names: Vec<&Value> = shape.stated("propertyNames").collect();
        let patterns = shape.keys_of("patternProperties");
        for (name, field) in fields {
            fit = fit.min(self.fit(&name.as_str().into(), &names)?);
            let mut fits = Vec::new();
            for key in self.keys(Some(name), &patterns)? {
                fits.push(self.fit_member(field, shape, &key)?);
            }
            fit = fit.min(fits.into_iter().reduce(Fit::either).unwrap_or(Fit::Maybe));
        }
        Ok(fit)
    }

    fn fit_member(&mut self, value: &Value, shape: &Shape<'a>, member: &Member) -> Bounded<Fit> {
        let inside = self.inside(shape, member)?;
        let mut fit = self.fit(value, &inside.certain)?;
        for (_, schema) in inside.possible {
            fit = fit.min(self.fit(value, &[schema])?.max(Fit::Maybe));
        }
        Ok(fit)
    }

    /// The shapes that may have a value.
    pub fn inhabited<'s>(&mut self, shapes: &'s [Shape<'a>]) -> Bounded<Vec<&'s Shape<'a>>> {
        let mut kept = Vec::new();
        for shape in shapes {
            if !self.is_empty(shape, REACH)? {
                kept.push(shape);
            }
        }
        Ok(kept)
    }

    /// Whether it is plain that an object can't have a key, or with `None`, any that isn't named.
    pub fn forbids_key(&mut self, shape: &Shape<'a>, name: Option<&str>) -> Bounded<bool> {
        self.forbids_key_within(shape, name, REACH)
    }

    /// Whether it is plain that an array can't have an item at this position.
    pub fn forbids_item(&mut self, shape: &Shape<'a>, index: usize) -> Bounded<bool> {
        self.forbids(shape, &Member::Item(index), REACH)
    }

    fn is_empty(&mut self, shape: &Shape<'a>, reach: usize) -> Bounded<bool> {
        self.spend(shape.weight())?;
        if let Some(values) = &shape.values {
            for value in values.values() {
                if self.fit_shape(value, shape, None)? != Fit::No {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        if shape.max_size().is_some_and(|max| max < shape.min_size()) {
            return Ok(true);
        }
        match shape.kind {
            Kind::Number => Ok(has_empty_range(shape)),
            Kind::Array if reach > 0 && shape.min_size() > 0 => {
                self.forbids(shape, &Member::Item(0), reach - 1)
            }
            Kind::Object if reach > 0 => {
                for name in shape.required() {
                    if self.forbids_key_within(shape, Some(name), reach - 1)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            _ => Ok(false),
        }
    }

    fn forbids_key_within(
        &mut self,
        shape: &Shape<'a>,
        name: Option<&str>,
        reach: usize,
    ) -> Bounded<bool> {
        for key in self.keys(name, &shape.keys_of("patternProperties"))? {
            if !self.forbids(shape, &key, reach)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn forbids(&mut self, shape: &Shape<'a>, member: &Member, reach: usize) -> Bounded<bool> {
        let schemas = self.inside(shape, member)?.certain;
        let question = (self.graph.classes(&schemas), reach);
        if let Some(&answer) = self.emptiness.get(&question) {
            return Ok(answer);
        }
        // A member that is too complex to expand may be the same on both sides, and need no more.
        let mut is_empty = false;
        if let Ok(shapes) = self.shapes(&schemas) {
            is_empty = true;
            for shape in shapes.iter() {
                is_empty = is_empty && self.is_empty(shape, reach)?;
            }
        }
        self.emptiness.insert(question, is_empty);
        Ok(is_empty)
    }
}

/// A schema's `contains`, with how many items must fit it at least and at most.
pub fn contains(schema: &Value) -> Option<(&Value, u64, u64)> {
    let min = schema["minContains"].as_u64().unwrap_or(1);
    let max = schema["maxContains"].as_u64().unwrap_or(u64::MAX);
    Some((schema.get("contains")?, min, max))
}

fn fit_size(size: usize, shape: &Shape) -> Fit {
    let allowed = shape.min_size()..=shape.max_size().unwrap_or(u64::MAX);
    allowed.contains(&(size as u64)).into()
}

fn fit_number(number: Number, shape: &Shape) -> Fit {
    let is_inside = |end| Some(Bound::at(end, number)) >= shape.stated_bound(end);
    let is_plainly_right =
        End::BOTH.into_iter().all(is_inside) && (number.is_whole() || !shape.is_integer());
    let steps = shape.steps().map(|step| number.is_multiple_of(step).into());
    steps.fold(is_plainly_right.into(), Fit::min)
}

fn has_empty_range(shape: &Shape) -> bool {
    let (Some(lower), Some(upper)) = (shape.bound(End::Lower), shape.bound(End::Upper)) else {
        return false;
    };
    let is_open = lower.is_exclusive || upper.is_exclusive;
    lower.inward > -upper.inward || (is_open && lower.inward == -upper.inward)
}
