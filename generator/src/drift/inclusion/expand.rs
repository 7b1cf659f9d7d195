//! Multiplies a schema's unions out into shapes.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashSet;
use serde_json::Value;

use super::search::{Bounded, Search, TooComplex};
use super::shape::{Exclusion, Kind, Shape, Unevaluated};
use crate::drift::graph::identity;
use crate::json::items;
use crate::schema::{address, constraints, held};

/// The most shapes of one value.
const SHAPE_LIMIT: usize = 10_000;

/// The keywords whose subschemas may or may not hold, beside a shape's parts.
const CONDITIONAL: [&str; 5] = ["anyOf", "if", "then", "else", "dependentSchemas"];

impl<'a> Search<'a> {
    /// The ways to fit all of these schemas.
    pub fn shapes(&mut self, schemas: &[&'a Value]) -> Bounded<Rc<[Shape<'a>]>> {
        let addresses: Vec<usize> = schemas.iter().map(|schema| address(schema)).collect();
        if let Some(known) = self.shapes.get(&addresses) {
            return Ok(Rc::clone(known));
        }
        let mut shapes = Vec::from(Kind::ALL.map(Shape::any));
        for schema in schemas {
            shapes = self.narrowed(shapes, schema)?;
        }
        let shapes: Rc<[Shape]> = shapes.into();
        self.shapes.insert(addresses, Rc::clone(&shapes));
        Ok(shapes)
    }

    /// The ways to fit one of the shapes and the schema too.
    pub fn narrowed(&mut self, shapes: Vec<Shape<'a>>, by: &'a Value) -> Bounded<Vec<Shape<'a>>> {
        let by = self.graph.resolved(by);
        let mut kept = Vec::new();
        for shape in shapes {
            self.spend(1)?;
            if shape.kind.is_allowed_by(by) {
                kept.extend(self.deeper(|this| this.narrow(shape, by))?);
            }
            if kept.len() > SHAPE_LIMIT {
                return Err(TooComplex);
            }
        }
        Ok(kept)
    }

    fn narrow(&mut self, mut shape: Shape<'a>, by: &'a Value) -> Bounded<Vec<Shape<'a>>> {
        let first_part = shape.parts.len();
        shape.parts.push(by);
        let lists = by.get("const").map(std::slice::from_ref).into_iter();
        for listed in lists.chain(by.get("enum").map(items)) {
            self.keep_only(&mut shape, listed)?;
        }
        let is_empty = shape.values.as_ref().is_some_and(|left| left.is_empty());
        if is_empty
            || by
                .get("not")
                .is_some_and(|not| !self.exclude(&mut shape, not, false))
        {
            return Ok(Vec::new());
        }

        let mut shapes = vec![shape];
        for inner in self.graph.target(by).into_iter().chain(items(&by["allOf"])) {
            shapes = self.narrowed(shapes, inner)?;
        }
        if let Some(branches) = by.get("anyOf") {
            shapes = self.branch(&shapes, items(branches), false)?;
        }
        if let Some(branches) = by.get("oneOf").map(items) {
            self.spend(branches.len())?;
            shapes = self.branch(&shapes, branches, !self.are_distinct_constants(branches))?;
        }
        for shape in &mut shapes {
            self.note_unevaluated(shape, first_part)?;
        }
        Ok(shapes)
    }

    fn keep_only(&mut self, shape: &mut Shape<'a>, listed: &'a [Value]) -> Bounded<()> {
        self.spend(listed.len())?;
        let of_kind = listed.iter().filter(|value| Kind::of(value) == shape.kind);
        let mut kept: BTreeMap<_, _> = of_kind.map(|value| (identity(value), value)).collect();
        self.spend(kept.keys().map(String::len).sum::<usize>() / 64)?;
        if let Some(earlier) = &shape.values {
            kept.retain(|key, _| earlier.contains_key(key));
        }
        shape.values = Some(Rc::new(kept));
        Ok(())
    }

    /// Rules out what fits a schema. Returns whether the shape may have any value left.
    pub fn exclude(&mut self, shape: &mut Shape<'a>, schema: &'a Value, is_branch: bool) -> bool {
        if !shape.kind.is_allowed_by(self.graph.resolved(schema)) {
            return true;
        }
        shape.excluded.push(Exclusion { schema, is_branch });
        let takes_whole_kind = |it: &Shape| it.kind == shape.kind && it.is_whole_kind();
        let excluded = self.shapes(&[schema]);
        !excluded.is_ok_and(|shapes| shapes.iter().any(takes_whole_kind))
    }

    fn branch(
        &mut self,
        shapes: &[Shape<'a>],
        branches: &'a [Value],
        is_exclusive: bool,
    ) -> Bounded<Vec<Shape<'a>>> {
        let mut all = Vec::new();
        for branch in branches {
            self.spend(shapes.iter().map(Shape::weight).sum::<usize>() + 1)?;
            for mut shape in self.narrowed(shapes.to_vec(), branch)? {
                if is_exclusive {
                    self.spend(branches.len() / 2)?;
                    let mut others = branches.iter().filter(|it| address(it) != address(branch));
                    if !others.all(|other| self.exclude(&mut shape, other, true)) {
                        continue;
                    }
                }
                all.push(shape);
            }
            if all.len() > SHAPE_LIMIT {
                return Err(TooComplex);
            }
        }
        Ok(all)
    }

    /// Whether a `oneOf` is an enum with a description for each value, which can be very long.
    fn are_distinct_constants(&self, branches: &'a [Value]) -> bool {
        let mut seen = HashSet::default();
        branches.iter().all(|branch| {
            let constant = self.graph.resolved(branch).get("const");
            constant.is_some_and(|value| seen.insert(identity(value)))
        })
    }

    /// The parts from `first_part` on are one schema and those that it brought in.
    fn note_unevaluated(&mut self, shape: &mut Shape<'a>, first_part: usize) -> Bounded<()> {
        let keyword = match shape.kind {
            Kind::Object => "unevaluatedProperties",
            Kind::Array => "unevaluatedItems",
            _ => return Ok(()),
        };
        let certain = &shape.parts[first_part..];
        if certain[0].get(keyword).is_none_or(|rest| *rest == true) {
            return Ok(());
        }
        let mut possible: Vec<&Value> = Vec::new();
        for part in certain {
            for (keyword, value) in constraints(part).filter(|(it, _)| CONDITIONAL.contains(it)) {
                possible.extend(held(keyword, value));
            }
        }
        let mut seen = HashSet::default();
        let mut next = 0;
        while let Some(&part) = possible.get(next) {
            next += 1;
            self.spend(1)?;
            if seen.insert(address(part)) {
                let links = self.graph.links(part);
                self.spend(links.len())?;
                let in_place = links.iter().filter(|((it, _), _)| applies_in_place(it));
                possible.extend(in_place.map(|(_, inner)| *inner));
            }
        }
        shape.unevaluated.push(Rc::new(Unevaluated {
            owner: certain[0],
            keyword,
            certain: certain.to_vec(),
            possible,
        }));
        Ok(())
    }
}

/// Whether a keyword's subschemas can evaluate members of the value itself.
pub fn applies_in_place(keyword: &str) -> bool {
    CONDITIONAL.contains(&keyword) || matches!(keyword, "$ref" | "allOf" | "oneOf")
}
